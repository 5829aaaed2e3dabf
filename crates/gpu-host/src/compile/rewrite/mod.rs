//! Rewrites the CUDA keywords of preprocessed source as plain C++.
//!
//! Macros are expanded by then, so a kernel that a macro makes is like any other. No line moves.
//! What the rewrite cannot make out is left for the compiler to report.

mod casts;
mod indices;
mod kernel;
mod markers;
mod shared;
mod stride;
mod unused;

use std::ops::Range;

use gpu_dialect::Tokens;
use markers::Markers;
pub(super) use markers::opened_files;

/// Words that are followed by parentheses without being a function's name.
const SPECIFIERS: &[&str] =
    &["__attribute__", "__launch_bounds__", "alignas", "decltype", "__typeof__", "__declspec"];

struct Rewriter<'a> {
    tokens: Tokens<'a>,
    markers: Markers<'a>,
    /// Bytes to replace, and what with.
    edits: Vec<(Range<usize>, String)>,
    /// For each open brace of a namespace or of `extern "C"`, what it adds to a full name.
    namespaces: Vec<String>,
    /// How many other braces are open.
    depth: usize,
    /// The first token of the current declaration or statement.
    start: usize,
    /// The brace that opens the current function or class.
    body: usize,
    is_checked: bool,
    /// Whether the built-in headers have declared what casts are rewritten to.
    rewrites_casts: bool,
    uses_volatile: bool,
}

pub(super) struct Rewritten {
    pub(super) text: Vec<u8>,
    /// Whether the user's own code has the word, so that it may make `volatile` accesses.
    pub(super) uses_volatile: bool,
}

/// Fails with a message in the compiler's form.
pub(super) fn rewrite(source: &[u8], is_checked: bool) -> Result<Rewritten, String> {
    let (tokens, directives) = Tokens::split(source);
    let markers = Markers::new(source, &directives);
    let (edits, namespaces) = Default::default();
    let mut rewriter = Rewriter {
        tokens,
        markers,
        edits,
        namespaces,
        depth: 0,
        start: 0,
        body: 0,
        is_checked,
        rewrites_casts: false,
        uses_volatile: false,
    };
    for at in 0..rewriter.tokens.len() {
        let visited = rewriter.visit(at);
        visited.map_err(|problem| {
            let place = rewriter.markers.location(at, rewriter.tokens.span(at).start);
            format!("{place}: error: {problem}")
        })?;
    }
    for function in unused::unused_functions(&rewriter.tokens, &rewriter.markers) {
        let [first, last] = [function.start, function.end - 1].map(|at| rewriter.tokens.span(at));
        rewriter
            .edits
            .push((first.start..last.end, unused::lines_of(&source[first.start..last.end])));
    }
    if !is_checked {
        rewriter.indices();
    }
    rewriter.edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut output, mut from) = (Vec::with_capacity(source.len()), 0);
    for (span, text) in rewriter.edits {
        if span.start >= from {
            output.extend_from_slice(&source[from..span.start]);
            output.extend_from_slice(text.as_bytes());
            from = span.end;
        }
    }
    output.extend_from_slice(&source[from..]);
    Ok(Rewritten { text: output, uses_volatile: rewriter.uses_volatile })
}

impl Rewriter<'_> {
    fn visit(&mut self, at: usize) -> Result<(), &'static str> {
        let tokens = &self.tokens;
        match tokens.text(at) {
            b"{" => self.open_brace(at),
            b"}" => self.close_brace(at),
            b";" => self.start = at + 1,
            b"__global__" => self.kernel(at),
            b"__shared__" => self.shared(at),
            b"__device__" | b"__constant__" | b"__managed__" => {
                // The host may read or write a variable that no kernel does.
                let is_global = self.depth == 0 && self.declares_variable();
                self.replace(at, if is_global { "__attribute__((used))" } else { "" });
            }
            b"for" if !self.is_checked && self.depth > 0 => self.stride_loop(at),
            b"volatile" if !tokens.is_any(at.wrapping_sub(1), &["asm", "__asm", "__asm__"]) => {
                self.uses_volatile |= !self.markers.is_system(at);
            }
            b"__launch_bounds__" => self.erase(at..tokens.skip(at + 1)),
            b"__forceinline__" => {
                let is_inline = self.specifier(&["inline", "__inline__", "__inline"]).is_some();
                self.replace(at, if is_inline { "" } else { "inline" });
            }
            // Within an attribute it is the compiler's own word.
            b"__noinline__" if !tokens.is_any(at.wrapping_sub(1), &["(", ",", "::"]) => {
                self.replace(at, self.attributes("noinline", "flatten"));
            }
            b"asm" | b"__asm" | b"__asm__" if !self.markers.is_system(at) => self.assembly(at)?,
            b"<<<" if !tokens.is(at.wrapping_sub(1), "operator") => {
                return Err("a launch with <<<...>>> cannot be part of kernel source");
            }
            b"Cast" if self.markers.is_system(at) => self.rewrites_casts = true,
            _ if self.rewrites_casts => self.cast(at),
            _ => {}
        }
        Ok(())
    }

    fn open_brace(&mut self, at: usize) {
        let tokens = &self.tokens;
        let keyword = self.start + usize::from(tokens.is(self.start, "inline"));
        if self.depth == 0 && tokens.is(keyword, "namespace") {
            let parts = tokens.outermost(keyword + 1..at);
            let parts = parts.filter(|&at| tokens.is_word(at) && !tokens.is_any(at, SPECIFIERS));
            self.namespaces.push(parts.map(|at| tokens.spell(at..at + 1) + "::").collect());
        } else if self.depth == 0 && tokens.is(self.start, "extern") && at == self.start + 2 {
            self.namespaces.push(String::new());
        } else {
            self.body = if self.depth == 0 { at } else { self.body };
            self.depth += 1;
        }
        self.start = at + 1;
    }

    fn close_brace(&mut self, at: usize) {
        match self.depth.checked_sub(1) {
            Some(depth) => self.depth = depth,
            None => drop(self.namespaces.pop()),
        }
        self.start = at + 1;
    }

    /// The outermost tokens of the current declaration, up to its initialiser, body or end.
    fn head(&self) -> impl Iterator<Item = usize> {
        let all = self.tokens.outermost(self.start..self.tokens.len());
        all.take_while(|&at| !self.tokens.is_any(at, &["=", ";", "{", "}"]))
    }

    fn specifier(&self, words: &[&str]) -> Option<usize> {
        self.head().find(|&at| self.tokens.is_any(at, words))
    }

    /// The parenthesis that opens the parameters, if a function is being declared.
    fn parameters(&self) -> Option<usize> {
        let tokens = &self.tokens;
        self.head().find(|&at| tokens.is(at, "(") && !tokens.is_any(at.wrapping_sub(1), SPECIFIERS))
    }

    fn declares_variable(&self) -> bool {
        self.parameters().is_none()
            && self.specifier(&["operator", "extern", "template", "__shared__"]).is_none()
    }

    /// Inline PTX becomes a call that is an error only if a kernel can reach it.
    fn assembly(&mut self, at: usize) -> Result<(), &'static str> {
        let open = (at + 1..).find(|&next| !self.tokens.is_word(next)).unwrap_or(at);
        if self.depth == 0 {
            return Err("inline PTX or assembly cannot run on the host");
        }
        // With no instructions, it only holds the compiler back.
        let is_empty =
            self.tokens.is(open + 1, "\"\"") && self.tokens.is_any(open + 2, &[":", "::", ")"]);
        self.replace(at, if is_empty { "__threadfence_block()" } else { "::__se::inline_ptx()" });
        self.erase(at + 1..self.tokens.skip(open));
        Ok(())
    }

    /// Checked code has the built-in functions inlined, so that a fault in one has its caller's line.
    fn attributes(&self, always: &str, if_checked: &str) -> String {
        match self.is_checked {
            true => format!("__attribute__(({always}, {if_checked}))"),
            false => format!("__attribute__(({always}))"),
        }
    }

    fn replace(&mut self, at: usize, text: impl Into<String>) {
        let span = self.tokens.span(at);
        // Padding keeps later columns right where it can.
        let text = format!("{:len$}", text.into(), len = span.len());
        self.edits.push((span, text));
    }

    fn erase(&mut self, range: Range<usize>) {
        range.for_each(|at| self.replace(at, ""));
    }

    fn insert_after(&mut self, at: usize, text: impl Into<String>) {
        let end = self.tokens.span(at).end;
        self.edits.push((end..end, text.into()));
    }
}
