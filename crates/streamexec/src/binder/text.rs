//! The names and comments in a source's text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use gpu_core::CompileOptions;
use gpu_core::typed::CType;
use gpu_dialect::Tokens;

/// What can stand between `__global__` and a kernel's name, with parentheses of its own.
const ATTRIBUTES: [&str; 5] =
    ["__launch_bounds__", "__attribute__", "__cluster_dims__", "__maxnreg__", "__block_size__"];
const TYPE_WORDS: [&str; 11] = [
    "bool",
    "char",
    "short",
    "int",
    "long",
    "unsigned",
    "signed",
    "float",
    "double",
    "const",
    "__restrict__",
];

/// A parameter, a field or an enumerator.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Variable {
    /// It is empty if it is not known.
    pub(super) name: String,
    is_size: bool,
}

impl Variable {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), is_size: false }
    }

    fn read(tokens: &Tokens<'_>, range: Range<usize>) -> Self {
        let outer =
            tokens.outermost(range.clone()).take_while(|&at| !tokens.is_any(at, &["[", "{", ":"]));
        let name = outer.last().filter(|&at| tokens.is_word(at) && !tokens.is_any(at, &TYPE_WORDS));
        let is_size = range.into_iter().any(|at| tokens.is(at, "size_t") && Some(at) != name);
        Self { name: name.map(|at| word(tokens, at)).unwrap_or_default(), is_size }
    }

    /// Has a 64-bit integer that is spelled `size_t` become `usize`, which has the same bits.
    pub(super) fn refine(&self, of: CType) -> CType {
        match of {
            CType::Unsigned(8) if self.is_size => CType::Named(super::rust::SIZE.into()),
            CType::Pointer { to, is_const } => {
                CType::Pointer { to: Box::new(self.refine(*to)), is_const }
            }
            CType::Array(element, len) => CType::Array(Box::new(self.refine(*element)), len),
            other => other,
        }
    }
}

struct Declared {
    /// The pieces of its name, of which there are several if a macro pastes them.
    name: Vec<String>,
    namespaces: String,
    in_macro: Option<String>,
    comment: String,
    params: Vec<Variable>,
}

#[derive(Default)]
pub(super) struct Declarations {
    kernels: Vec<Declared>,
    /// The members of each struct and enumeration, by its name without namespaces.
    members: HashMap<String, Vec<Variable>>,
    /// The words in each macro's text.
    macros: HashMap<String, HashSet<String>>,
    /// For each word among the arguments of a call at the top level, the name that is called.
    passed_to: HashMap<String, String>,
}

fn word(tokens: &Tokens<'_>, at: usize) -> String {
    String::from_utf8_lossy(tokens.text(at)).into_owned()
}

/// A name without its namespaces, its template arguments and its parameters.
fn base(name: &str) -> &str {
    name.split(['<', '('])
        .next()
        .and_then(|path| path.rsplit("::").next())
        .unwrap_or_default()
        .trim()
}

impl Declarations {
    pub(super) fn read(source: &str, options: &CompileOptions) -> Self {
        let includes = options.includes(source);
        let files = includes.files().filter_map(|file| std::fs::read(file).ok());
        let given = options.headers.iter().map(|(_, text)| text.clone().into_bytes());
        let mut all = Self::default();
        for text in [source.as_bytes().to_vec()].into_iter().chain(given).chain(files) {
            let (code, directives) = Tokens::split(&text);
            all.scan(&text, &code, None);
            for line in directives.iter().filter(|line| line.name() == b"define") {
                let (body, name) = (&line.operands, word(&line.operands, 0));
                all.macros
                    .entry(name.clone())
                    .or_default()
                    .extend((1..body.len()).map(|at| word(body, at)));
                all.scan(&text, body, Some(name));
            }
        }
        all
    }

    fn scan(&mut self, text: &[u8], tokens: &Tokens<'_>, in_macro: Option<String>) {
        // Each open namespace, with the token after its end.
        let mut namespaces = Vec::<(String, usize)>::new();
        for at in 0..tokens.len() {
            namespaces.retain(|(_, end)| at < *end);
            let head = || {
                tokens
                    .outermost(at + 1..tokens.len())
                    .take_while(|&it| !tokens.is_any(it, &[";", "}"]))
            };
            let body = || {
                head()
                    .find(|&it| tokens.is_any(it, &["{", ",", "=", ")", ">"]))
                    .filter(|&it| tokens.is(it, "{"))
            };
            if tokens.is(at, "namespace") && !tokens.is(at + 1, "{") {
                namespaces.extend(body().map(|open| {
                    (tokens.spell(at + 1..open).trim().to_owned() + "::", tokens.skip(open))
                }));
            } else if tokens.is(at, "__global__") {
                let Some(open) =
                    head().find(|&it| tokens.is(it, "(") && !tokens.is_any(it - 1, &ATTRIBUTES))
                else {
                    continue;
                };
                let pasted = |&it: &usize| {
                    [2, 3]
                        .into_iter()
                        .find(|&n| tokens.spell(it.saturating_sub(n - 1)..it).trim() == "##")
                        .map(|n| it - n)
                };
                let list = tokens.items(open + 1..tokens.skip(open) - 1).into_iter();
                let list = list.filter(|it| it.len() > 1 || !tokens.is(it.start, "void"));
                self.kernels.push(Declared {
                    name: std::iter::successors(Some(open - 1), pasted)
                        .map(|it| word(tokens, it))
                        .collect(),
                    namespaces: namespaces.iter().map(|(name, _)| &**name).collect(),
                    in_macro: in_macro.clone(),
                    comment: if in_macro.is_some() {
                        String::new()
                    } else {
                        comment_above(text, tokens, at)
                    },
                    params: list
                        .map(|it| {
                            if it.len() > 1 {
                                Variable::read(tokens, it)
                            } else {
                                Variable::default()
                            }
                        })
                        .collect(),
                });
            } else if tokens.is_any(at, &["struct", "class", "enum"])
                && !tokens.is(at.wrapping_sub(1), "enum")
            {
                let Some(open) = body() else { continue };
                let (end, before_bases) =
                    (tokens.skip(open), head().take_while(|&it| it < open && !tokens.is(it, ":")));
                let own = before_bases
                    .filter(|&it| {
                        tokens.is_word(it) && !tokens.is(it + 1, "(") && !tokens.is(it, "final")
                    })
                    .last();
                let alias = Some(end).filter(|_| tokens.is(at.wrapping_sub(1), "typedef"));
                let members = members(tokens, open + 1..end - 1, tokens.is(at, "enum"));
                for name in own.into_iter().chain(alias) {
                    self.members.entry(word(tokens, name)).or_insert_with(|| members.clone());
                }
            } else if in_macro.is_none()
                && tokens.is(at + 1, "(")
                && tokens.is_word(at)
                && tokens.text(at).iter().all(|it| !it.is_ascii_lowercase())
            {
                let arguments = (at + 2..tokens.skip(at + 1)).filter(|&it| tokens.is_word(it));
                self.passed_to.extend(arguments.map(|it| (word(tokens, it), word(tokens, at))));
            }
        }
    }

    /// How C++ names an `extern "C"` kernel, whose symbol leaves its namespaces out.
    pub(super) fn path_of(&self, symbol: &str) -> String {
        let declared = self.kernels.iter().find(|it| it.name == [symbol]);
        format!("{}{symbol}", declared.map_or("", |it| &it.namespaces))
    }

    /// The comment and the parameters of a kernel that has `count` of them.
    pub(super) fn kernel(&self, name: &str, count: usize) -> (String, Vec<Variable>) {
        let (name, fitting) =
            (base(name), self.kernels.iter().filter(|it| it.params.len() == count));
        let plain: Vec<_> = fitting.clone().filter(|it| it.name == [name]).collect();
        let expanded = self.expansion(self.passed_to.get(name));
        let is_possible = |it: &&Declared| match &it.in_macro {
            Some(within) if !expanded.is_empty() => expanded.contains(within),
            Some(_) => it.name.iter().any(|piece| name.contains(piece)),
            None => false,
        };
        let found = if plain.is_empty() { fitting.filter(is_possible).collect() } else { plain };
        // Where several declarations may be the one, a name counts only if they agree on it.
        let param = |index: usize| {
            let mut named =
                found.iter().map(|it| &it.params[index]).filter(|it| !it.name.is_empty());
            named.next().filter(|first| named.all(|it| it == *first)).cloned().unwrap_or_default()
        };
        let comment = found.iter().map(|it| &it.comment).find(|it| !it.is_empty());
        (comment.cloned().unwrap_or_default(), (0..count).map(param).collect())
    }

    /// A macro, and all those that it uses.
    fn expansion<'a>(&'a self, first: Option<&'a String>) -> HashSet<&'a String> {
        let (mut seen, mut unvisited) = (HashSet::new(), Vec::from_iter(first));
        while let Some(name) = unvisited.pop() {
            unvisited
                .extend(self.macros.get(name).filter(|_| seen.insert(name)).into_iter().flatten());
        }
        seen
    }

    pub(super) fn members(&self, name: &str) -> Option<&[Variable]> {
        self.members.get(base(name)).map(Vec::as_slice)
    }
}

/// The enumerators or the fields in a body.
fn members(tokens: &Tokens<'_>, body: Range<usize>, is_enum: bool) -> Vec<Variable> {
    if is_enum {
        let items = tokens.items(body).into_iter().filter(|it| !it.is_empty());
        return items.map(|it| Variable::named(&word(tokens, it.start))).collect();
    }
    let (mut fields, mut start, mut is_field) = (Vec::new(), body.start, true);
    for at in tokens.outermost(body) {
        let is_call = tokens.is(at, "(")
            && !tokens.is_any(at - 1, &["alignas", "__align__", "__attribute__"]);
        let has_value = || (start..at).any(|it| tokens.is(it, "="));
        is_field &= !(is_call && !has_value()
            || tokens
                .is_any(at, &["static", "typedef", "using", "friend", "template", "operator"]));
        if tokens.is(at, ";") && is_field && !tokens.is_any(start, &["enum", "class"]) {
            let declared = tokens
                .items(start..at)
                .into_iter()
                .map(|it| Variable::read(tokens, it))
                .collect::<Vec<_>>();
            let is_size = declared.first().is_some_and(|first| first.is_size);
            let is_nested_type = tokens.is(start, "struct") && tokens.is(at - 1, "}");
            fields.extend(
                declared
                    .into_iter()
                    .filter(|it| !it.name.is_empty() && !is_nested_type)
                    .map(|it| Variable { is_size, ..it }),
            );
        }
        let is_label =
            tokens.is(at, ":") && tokens.is_any(at - 1, &["public", "private", "protected"]);
        if tokens.is(at, ";") || is_label || tokens.is(at, "{") && !is_field {
            (start, is_field) = (tokens.skip(at), true);
        }
    }
    fields
}

/// The comment that ends on the line before a declaration, without its slashes and stars.
fn comment_above(text: &[u8], tokens: &Tokens<'_>, within: usize) -> String {
    let is_outside = |&at: &usize| tokens.is_any(at, &[";", "{", "}"]);
    let first = (0..within).rev().find(is_outside).map_or(0, |at| at + 1);
    let start = first.checked_sub(1).map_or(0, |at| tokens.span(at).end);
    let between =
        String::from_utf8_lossy(&text[start..tokens.span(first).start]).replace("\r\n", "\n");
    // What follows the last token on its own line is about that token.
    let above = between
        .split(['\n', '\r'])
        .skip(usize::from(first > 0))
        .map(|it| it.trim_start_matches('\u{feff}').trim());
    let mut lines: Vec<_> = above.collect();
    lines.pop_if(|last| last.is_empty());
    let mut is_in_block = false;
    let is_comment = |line: &&&str| {
        let is_part = is_in_block || line.starts_with("//") || line.ends_with("*/");
        is_in_block = (is_in_block || line.ends_with("*/") && !line.starts_with("//"))
            && !line.contains("/*");
        is_part
    };
    let count = lines.iter().rev().take_while(is_comment).count();
    let bare = lines[lines.len() - count..]
        .iter()
        .map(|line| line.trim_end_matches("*/").trim_start_matches(['/', '*', '!']).trim());
    bare.collect::<Vec<_>>().join("\n").trim().into()
}
