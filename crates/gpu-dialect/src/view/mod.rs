//! The device view of a source: its kernels and what they need, without the host code beside them.
//!
//! The pass reads text that has not been preprocessed, and takes every branch of every conditional
//! to count. It only blanks text, so lines and columns stay where they were, and a declaration that
//! it removes by mistake shows as a compile error.

mod declarations;
mod host_names;
mod macros;
mod outside;
mod reach;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use declarations::{Declaration, Kind, Parser};
pub(crate) use host_names::is_host_header;
use macros::Macros;
use reach::{HostCode, Mention, Program, Reached};

use crate::conditionals::conditionals;
use crate::{Directive, Sources, Tokens};

type Word<'a> = &'a [u8];

/// The namespaces of the built-in headers, which `using namespace` may name.
const NAMESPACES: [&str; 8] =
    ["std", "cooperative_groups", "nvcuda", "wmma", "experimental", "cub", "hipcub", "cuda"];

/// A source without the code that its kernels do not need. [`Sources::device_view`] makes it.
///
/// ```
/// use gpu_dialect::{Search, Sources};
///
/// let source = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }";
/// let view = Sources::load(source, Search::default(), |_| None).device_view(&[]).unwrap();
/// assert!(view.had_host_code);
/// let text = view.sources.inline("view", |path| path.display().to_string()).source;
/// assert_eq!(text.trim_end(), "__global__ void k() {}");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceView {
    /// What is left.
    pub sources: Sources,
    /// Whether host code was found. If not, only device functions that no kernel calls were removed.
    pub had_host_code: bool,
    /// The lines to put before the source. They include what nvcc and the removed headers would have.
    pub prologue: String,
}

/// One file's tokens.
struct Unit<'a> {
    code: Tokens<'a>,
    directives: Vec<Directive<'a>>,
}

impl Sources {
    /// Keeps the kernels, the device's variables, and the declarations that those or the
    /// `instantiations` reach by name. Host-only headers are left empty.
    ///
    /// Gives `None` if there is no kernel, or nothing to remove.
    #[doc(hidden)]
    pub fn device_view(&self, instantiations: &[String]) -> Option<DeviceView> {
        if !self.is_complete() {
            return None;
        }
        let split = |text| Tokens::split(str::as_bytes(text));
        let units: Vec<_> =
            self.texts().map(split).map(|(code, directives)| Unit { code, directives }).collect();
        let lines = units.iter().enumerate();
        let macros = Macros::new(
            lines.flat_map(|(file, unit)| unit.directives.iter().map(move |line| (file, line))),
        );

        let mut namespaces = NAMESPACES.map(str::as_bytes).into();
        let (declarations, fragments) = self.declarations(&units, &macros, &mut namespaces);
        let mut program = program(&units, &declarations, &macros, namespaces);
        if !program.is_kernel.contains(&true) {
            return None;
        }
        let host = program.host_code();
        let mut removed = remove_launchers_from_macros(&macros, &host, &mut program);
        let had_host_code = host.is_host.contains(&true)
            || !removed.is_empty()
            || self.other_headers().any(is_host_header);

        let named: Vec<_> = instantiations.iter().map(|name| split(name).0).collect();
        // As in `#pragma unroll STEPS`.
        let pragmas =
            units.iter().flat_map(|unit| &unit.directives).filter(|line| line.name() == b"pragma");
        let roots = (named.iter().chain(pragmas.map(|line| &line.operands)))
            .chain(fragments.iter().map(|&file| &units[file].code));
        let roots: Vec<_> = roots.flat_map(|tokens| mentions(tokens, 0..tokens.len())).collect();
        let reached = program.reach(&roots, had_host_code.then_some(&host));
        for (it, _) in declarations.iter().zip(&reached.is_kept).filter(|(_, is_kept)| !**is_kept) {
            removed.extend(units[it.file].text_to_blank(&it.bytes).map(|span| (it.file, span)));
        }

        let mut sources = self.blanked(removed.iter().cloned());
        let has_replaced = had_host_code && sources.replace_host_headers(&reached);
        let prologue = if had_host_code {
            host_names::prologue(|word| reached.has(word.as_bytes()))
        } else {
            String::new()
        };
        (has_replaced || !removed.is_empty()).then_some(DeviceView {
            sources,
            had_host_code,
            prologue,
        })
    }

    /// The declarations of every file, and the files that are included in the middle of one. Those
    /// are fragments, such as a table's rows, and stay whole.
    fn declarations<'a>(
        &self,
        units: &[Unit<'a>],
        macros: &Macros<'_, 'a>,
        namespaces: &mut HashSet<Word<'a>>,
    ) -> (Vec<Declaration<'a>>, HashSet<usize>) {
        let (mut declarations, mut fragments) = (Vec::new(), HashSet::new());
        for (file, text) in self.files.iter().enumerate() {
            let (first, is_fragment) = (declarations.len(), fragments.contains(&file));
            if !is_fragment {
                let tokens = &units[file].balanced_code();
                let mut parser =
                    Parser { tokens, macros, file, declarations: &mut declarations, namespaces };
                parser.parse(0..tokens.len(), None, 0);
            }
            let is_inside =
                |at| is_fragment || declarations[first..].iter().any(|it| it.bytes.contains(&at));
            let inside = text.includes.iter().filter(|include| is_inside(include.span.start));
            fragments.extend(inside.filter_map(|include| include.file));
        }
        (declarations, fragments)
    }

    fn blanked(&self, spans: impl Iterator<Item = (usize, Range<usize>)>) -> Self {
        let mut texts: Vec<_> = self.texts().map(|text| text.as_bytes().to_vec()).collect();
        for (file, span) in spans {
            texts[file][span]
                .iter_mut()
                .filter(|byte| !b"\r\n".contains(byte))
                .for_each(|byte| *byte = b' ');
        }
        let mut sources = self.clone();
        for (file, text) in sources.files.iter_mut().zip(texts) {
            file.includes.retain(|include| text[include.span.start] != b' ');
            file.text = String::from_utf8_lossy(&text).into_owned();
        }
        sources
    }

    /// Returns whether any header was replaced.
    fn replace_host_headers(&mut self, reached: &Reached<'_>) -> bool {
        let is_used = |name: &str| {
            let name = name.as_bytes();
            reached
                .qualified
                .iter()
                .any(|&(scope, word)| scope == name || scope == b"std" && word == name)
        };
        // A header that is unknown might define a macro, and so choose other code. It can be done
        // without only if no conditional would notice.
        let may_skip_unknown = !self.depends_on_outside_macros(reached);
        let includes = self.files.iter_mut().flat_map(|file| &mut file.includes);
        let mut has_replaced = false;
        for include in
            includes.filter(|it| it.file.is_none() && !crate::headers::is_built_in(&it.name))
        {
            let stand_in = host_names::stand_in(&include.name, is_used);
            let is_unknown = !is_host_header(&include.name);
            let optional =
                || format!("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", include.name);
            include.stand_in =
                stand_in.map(Into::into).or((is_unknown && may_skip_unknown).then(optional));
            has_replaced |= include.stand_in.is_some();
        }
        has_replaced
    }
}

impl<'a> Unit<'a> {
    /// The code in which brackets match. Where the branches of a conditional each open a bracket, or
    /// each close one, only the first counts. `#if 0` is left out, as it may hold anything.
    fn balanced_code(&self) -> Tokens<'a> {
        let mut is_hidden = vec![false; self.code.len()];
        for group in conditionals(&self.directives) {
            let mut first_excess = 0;
            for (open, close) in group.branches() {
                let branch = open.position..close.position;
                let count = |brackets| {
                    branch
                        .clone()
                        .filter(|&at| !is_hidden[at] && self.code.is_any(at, brackets))
                        .count() as isize
                };
                let excess = count(&["(", "{"]) - count(&[")", "}"]);
                if open.operands.len() == 1 && open.operands.is(0, "0")
                    || excess != 0 && first_excess != 0
                {
                    is_hidden[branch].fill(true);
                } else if excess != 0 {
                    first_excess = excess;
                }
            }
        }
        self.code.filtered(|at| !is_hidden[at])
    }

    /// The tokens in a range of bytes, and the directives there that need them. Conditionals and
    /// macros' definitions stay.
    fn text_to_blank(&self, bytes: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.directives.partition_point(|line| line.span.start < bytes.start);
        let lines = self.directives[first..].iter().take_while(|line| line.span.start < bytes.end);
        let lines = lines.filter(|line| matches!(line.name(), b"pragma" | b"include"));
        self.code
            .within(bytes)
            .map(|at| self.code.span(at))
            .chain(lines.map(|line| line.span.clone()))
    }
}

fn mentions<'a>(tokens: &Tokens<'a>, range: Range<usize>) -> impl Iterator<Item = Mention<'a>> {
    range.filter_map(|at| Mention::at(tokens, at))
}

fn program<'p, 'a>(
    units: &[Unit<'a>],
    declarations: &'p [Declaration<'a>],
    macros: &Macros<'_, 'a>,
    namespaces: HashSet<Word<'a>>,
) -> Program<'p, 'a> {
    let of_declaration = |it: &Declaration<'a>| -> Vec<_> {
        let code = &units[it.file].code;
        let own = code.within(&it.bytes).filter(|&at| !it.members.contains(&code.span(at).start));
        own.filter_map(|at| Mention::at(code, at)).collect()
    };
    let of_macro = |it: &macros::Macro<'_, 'a>| -> Vec<_> {
        mentions(it.tokens, it.body.clone())
            .filter(|mention| !it.is_parameter(mention.word))
            .collect()
    };
    let mentions: Vec<_> = declarations.iter().map(of_declaration).collect();
    let uses = |sets: &[&HashSet<Word<'a>>]| {
        let is_among = |it: &Mention<'a>| sets.iter().any(|set| set.contains(it.word));
        mentions.iter().map(|all| all.iter().any(is_among)).collect::<Vec<_>>()
    };
    let (mut is_kernel, mut has_device_code) =
        (uses(&[&macros.kernel]), uses(&[&macros.kernel, &macros.device]));
    for (index, it) in declarations.iter().enumerate() {
        // A launcher may define a `__device__` lambda, and is host code all the same.
        if matches!(it.kind, Kind::Function | Kind::Operator) {
            has_device_code[index] = it.is_device || is_kernel[index];
        }
        // A class may have a kernel as its friend.
        is_kernel[index] &= it.parent.is_none();
    }
    let macros: HashMap<_, _> = macros
        .by_name
        .iter()
        .map(|(&name, all)| (name, all.iter().map(of_macro).collect()))
        .collect();
    Program { declarations, mentions, macros, namespaces, is_kernel, has_device_code }
}

/// One macro often defines both a kernel and its launcher. Gives the launchers' tokens, each with
/// its file, and takes their words out of what the macro mentions.
fn remove_launchers_from_macros<'a>(
    macros: &Macros<'_, 'a>,
    host: &HostCode<'a>,
    program: &mut Program<'_, 'a>,
) -> Vec<(usize, Range<usize>)> {
    let mut removed = Vec::new();
    for (name, definitions) in
        macros.by_name.iter().filter(|(name, _)| macros.kernel.contains(*name))
    {
        for (definition, mentioned) in
            definitions.iter().zip(program.macros.entry(name).or_default())
        {
            let (tokens, file, mut parts) = (definition.tokens, definition.file, Vec::new());
            let mut parser = Parser {
                tokens,
                macros,
                file,
                declarations: &mut parts,
                namespaces: &mut HashSet::new(),
            };
            parser.parse(definition.body.clone(), None, 0);
            let mut gone = HashSet::new();
            for part in parts.iter().filter(|part| part.parent.is_none() && !part.is_device) {
                let words: Vec<_> = mentions(tokens, tokens.within(&part.bytes)).collect();
                if host.is_used_by(&words)
                    && !words.iter().any(|it| macros.kernel.contains(it.word))
                {
                    gone.extend(tokens.within(&part.bytes));
                }
            }
            let left = definition.body.clone().filter(|at| !gone.contains(at));
            *mentioned = left
                .filter_map(|at| Mention::at(tokens, at))
                .filter(|it| !definition.is_parameter(it.word))
                .collect();
            removed.extend(gone.iter().map(|&at| (file, tokens.span(at))));
        }
    }
    removed
}
