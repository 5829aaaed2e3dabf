//! Cuts a file into its declarations, and finds what each declares. It knows brackets and a few
//! keywords, and no types.

use std::collections::HashSet;
use std::ops::Range;

use super::Word;
use super::macros::Macros;
use crate::Tokens;

/// Words that are followed by parentheses without being a function's name.
const SPECIFIERS: &[&str] = &[
    "__attribute__",
    "__launch_bounds__",
    "__align__",
    "__maxnreg__",
    "__cluster_dims__",
    "alignas",
    "decltype",
    "__typeof__",
    "__declspec",
    "noexcept",
    "throw",
    "requires",
    "explicit",
    "_Pragma",
];

const CLASS_KEYS: &[&str] = &["struct", "class", "union", "enum"];

/// Deeper classes are kept whole, which bounds the recursion.
const MAX_NESTING: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    /// An operator, constructor or destructor, which code calls without naming it.
    Operator,
    Variable,
    /// A class, a union or an enumeration.
    Class,
    /// `typedef`, `using` or a namespace's alias.
    Alias,
    UsingNamespace,
    Assertion,
    /// A macro that stands for declarations, or text that is not understood.
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub(super) struct Declaration<'a> {
    pub file: usize,
    pub bytes: Range<usize>,
    /// A class's body, whose members are declarations of their own.
    pub members: Range<usize>,
    pub kind: Kind,
    pub names: Vec<Word<'a>>,
    /// The index of the class that it stands in.
    pub parent: Option<usize>,
    /// The `Owner` of `Owner::name`.
    pub owner: Option<Word<'a>>,
    pub has_body: bool,
    /// Whether it says `__device__` or the like, directly or through a macro.
    pub is_device: bool,
    /// Whether it says `__host__`.
    pub is_host: bool,
    pub is_const: bool,
    pub is_constexpr: bool,
    pub is_virtual: bool,
}

pub(super) struct Parser<'p, 'd, 'a> {
    pub tokens: &'p Tokens<'a>,
    pub macros: &'p Macros<'d, 'a>,
    pub file: usize,
    pub declarations: &'p mut Vec<Declaration<'a>>,
    pub namespaces: &'p mut HashSet<Word<'a>>,
}

/// What has been seen of one declaration.
#[derive(Default)]
struct Head {
    class_key: Option<usize>,
    class_body: Option<Range<usize>>,
    /// The last two words outside brackets, the latest first.
    words: [Option<usize>; 2],
    has_parameters: bool,
    has_parentheses: bool,
    is_operator: bool,
    is_alias: bool,
    in_member_initializers: bool,
}

impl<'a> Parser<'_, '_, 'a> {
    /// Adds the declarations in a range of tokens. Namespaces are looked into, and stay as they are.
    pub fn parse(&mut self, range: Range<usize>, parent: Option<usize>, nesting: usize) {
        let (tokens, mut at) = (self.tokens, range.start);
        while at < range.end {
            if let Some(inside) = self.scope(at) {
                let names = (at..inside).filter(|&at| tokens.is_word(at));
                self.namespaces.extend(names.map(|at| tokens.text(at)));
                at = inside;
            } else if tokens.is_any(at, &[";", "}", "public", "private", "protected", ":"]) {
                at += 1;
            } else {
                let mut found = Declaration { file: self.file, parent, ..Declaration::default() };
                let (end, body) = match self.macros.invocation(tokens, at) {
                    Some(end) => (end, None),
                    None => self.declaration(at..range.end, &mut found),
                };
                let end = end.clamp(at + 1, range.end);
                found.bytes = tokens.span(at).start..tokens.span(end - 1).end;
                let body = body.filter(|body| nesting < MAX_NESTING && body.start < body.end);
                if let Some(body) = &body {
                    found.members = tokens.span(body.start).start..tokens.span(body.end - 1).end;
                }
                self.declarations.push(found);
                if let Some(body) = body {
                    self.parse(body, Some(self.declarations.len() - 1), nesting + 1);
                }
                at = end;
            }
        }
    }

    /// If a namespace or `extern "C" {` opens here, the index after its brace.
    fn scope(&self, at: usize) -> Option<usize> {
        let tokens = self.tokens;
        if tokens.is(at, "extern") && tokens.text(at + 1).starts_with(b"\"") {
            return tokens.is(at + 2, "{").then_some(at + 3);
        }
        let keyword = at + usize::from(tokens.is(at, "inline"));
        let mut rest = keyword..if tokens.is(keyword, "namespace") { tokens.len() } else { 0 };
        let end = rest.find(|&at| tokens.is_any(at, &["{", "=", ";"]))?;
        tokens.is(end, "{").then_some(end + 1)
    }

    /// Reads one declaration. Gives the index after it, and the tokens of a class's members.
    fn declaration(
        &mut self,
        range: Range<usize>,
        found: &mut Declaration<'a>,
    ) -> (usize, Option<Range<usize>>) {
        let (tokens, mut head, mut at) = (self.tokens, Head::default(), range.start);
        while at < range.end
            && !tokens.is(at, "}")
            && (at == range.start || self.scope(at).is_none())
        {
            let mut next = tokens.skip_nested(at);
            match tokens.text(at) {
                b";" | b"," | b"=" | b"[" if !head.has_parameters => {
                    self.name_last_word(&head, at, found);
                    if tokens.is(at, "=") {
                        next = self.skip_initializer(at..range.end, found);
                    }
                }
                b"(" => self.parentheses(at, &mut head, found),
                b":" => head.in_member_initializers = head.has_parameters,
                b"{" if head.in_member_initializers
                    && !tokens.is_any(at - 1, &[")", "}", "..."]) => {}
                b"{" if head.has_parameters || head.has_parentheses && head.class_key.is_none() => {
                    (found.has_body, at) = (true, next);
                    break;
                }
                b"{" if head.class_key.is_some() && head.class_body.is_none() => {
                    head.class_body = Some(at + 1..next - 1);
                }
                b"{" => self.name_last_word(&head, at, found),
                b"operator" => {
                    (head.is_operator, head.has_parameters) = (true, true);
                    found.owner = self.owner(at, head.words[0]);
                    next = (at + 2..range.end)
                        .find(|&at| tokens.is_any(at, &["(", ";"]))
                        .unwrap_or(next);
                }
                _ if tokens.is_word(at) => self.word(at, &mut head, found),
                _ => {}
            }
            let is_last = tokens.is(at, ";");
            at = next;
            if is_last {
                break;
            }
        }
        found.kind = self.kind(range.start, &head, found);
        let is_enum = head.class_key.is_some_and(|key| tokens.is(key, "enum"));
        if found.kind == Kind::Class {
            found.names.extend(head.class_key.and_then(|key| self.class_name(key)));
        }
        if let Some(body) = head.class_body.clone().filter(|_| is_enum) {
            let starts = body.filter(|&at| tokens.is_any(at - 1, &["{", ","]));
            found.names.extend(starts.map(|at| tokens.text(at)));
        }
        (at, head.class_body.filter(|_| !is_enum))
    }

    fn word(&self, at: usize, head: &mut Head, found: &mut Declaration<'a>) {
        let (tokens, word) = (self.tokens, self.tokens.text(at));
        found.is_device |= self.macros.device.contains(word);
        found.is_constexpr |= self.macros.constexpr.contains(word);
        found.is_host |= word == b"__host__";
        found.is_const |= word == b"const";
        found.is_virtual |= matches!(word, b"virtual" | b"override");
        head.is_alias |= matches!(word, b"typedef" | b"using" | b"namespace");
        if tokens.is_any(at, CLASS_KEYS) && head.class_key.is_none() && !head.has_parameters {
            head.class_key = Some(at);
        }
        head.words = [Some(at), head.words[0]];
    }

    /// Parentheses hold a function's parameters, an attribute's arguments, or a declarator.
    fn parentheses(&self, at: usize, head: &mut Head, found: &mut Declaration<'a>) {
        let tokens = self.tokens;
        let before = head.words[0].filter(|&word| {
            word + 1 == at || tokens.skip_nested(word + 1) == at && tokens.is(word + 1, "<")
        });
        if head.has_parameters {
            return;
        }
        if tokens.is_any(at + 1, &["*", "&"]) {
            let inside = (at..tokens.skip(at)).filter(|&at| tokens.is_word(at));
            found.names.extend(inside.map(|at| tokens.text(at)));
            head.has_parentheses = true;
        } else if let Some(name) = before {
            let is_attribute =
                tokens.is_any(name, SPECIFIERS) || head.class_key == Some(name.wrapping_sub(1));
            if is_attribute || head.is_alias || self.macros.takes_arguments(tokens.text(name)) {
                // It may also stand after the name, as in `int x __attribute__((aligned(8)))`.
                let earlier = head.words[1]
                    .filter(|_| is_attribute && tokens.is_any(tokens.skip(at), &[";", "=", ","]));
                found
                    .names
                    .extend(earlier.or(head.is_alias.then_some(name)).map(|at| tokens.text(at)));
                head.has_parentheses |= !is_attribute;
                return;
            }
            let is_destructor = tokens.is(name.wrapping_sub(1), "~");
            found.names.push(tokens.text(name));
            found.owner = self.owner(name - usize::from(is_destructor), head.words[1]);
            let class = found.parent.map(|parent| &self.declarations[parent].names);
            head.is_operator = found.owner == Some(tokens.text(name))
                || class.is_some_and(|names| names.contains(&tokens.text(name)));
            head.has_parameters = true;
        }
    }

    fn owner(&self, name: usize, word_before: Option<usize>) -> Option<Word<'a>> {
        word_before
            .filter(|_| self.tokens.is(name.wrapping_sub(1), "::"))
            .map(|at| self.tokens.text(at))
    }

    /// Takes the word before `at` for a declared name.
    fn name_last_word(&self, head: &Head, at: usize, found: &mut Declaration<'a>) {
        let tokens = self.tokens;
        let is_adjacent =
            |&word: &usize| word + 1 == at || tokens.is(at - 1, ">") && tokens.is(word + 1, "<");
        if let Some(name) = head.words[0].filter(is_adjacent) {
            found.names.push(tokens.text(name));
            found.owner = self.owner(name, head.words[1]).filter(|_| !head.is_alias);
        }
    }

    /// The index of the semicolon after an initializer. Further declarators are noted on the way.
    fn skip_initializer(&self, range: Range<usize>, found: &mut Declaration<'a>) -> usize {
        let tokens = self.tokens;
        for at in tokens.outermost(range.clone()) {
            if tokens.is_any(at, &[";", "}"]) {
                return at;
            }
            if tokens.is(at, ",") {
                found.names.extend(
                    (at..range.end).find(|&at| tokens.is_word(at)).map(|at| tokens.text(at)),
                );
            }
        }
        range.end
    }

    /// The last word before a class's bases, template arguments or body.
    fn class_name(&self, key: usize) -> Option<Word<'a>> {
        let tokens = self.tokens;
        let head = tokens
            .outermost(key + 1..tokens.len())
            .take_while(|&at| !tokens.is_any(at, &["{", ":", ";", "final"]));
        head.filter(|&at| tokens.is_word(at) && !tokens.is(at + 1, "("))
            .last()
            .map(|at| tokens.text(at))
    }

    fn kind(&mut self, start: usize, head: &Head, found: &Declaration<'a>) -> Kind {
        let tokens = self.tokens;
        // `struct Name;` declares a class, and `struct Name object;` a variable.
        let names_class = head.class_key.is_some()
            && head.words[1].is_some_and(|at| tokens.is_any(at, CLASS_KEYS));
        match () {
            () if tokens.is(start, "static_assert") => Kind::Assertion,
            () if tokens.is(start, "using") && tokens.is(start + 1, "namespace") => {
                Kind::UsingNamespace
            }
            () if head.is_operator => Kind::Operator,
            () if head.has_parameters => Kind::Function,
            () if head.class_body.is_some() || names_class => Kind::Class,
            () if found.names.is_empty() => Kind::Other,
            () if head.is_alias => {
                self.namespaces
                    .extend(tokens.is(start, "namespace").then(|| tokens.text(start + 1)));
                Kind::Alias
            }
            () => Kind::Variable,
        }
    }
}
