//! What the macros of a source may expand to. Nothing is expanded: a name stands for all of its
//! definitions at once.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::Word;
use crate::{Directive, Tokens};

/// One `#define`.
pub(super) struct Macro<'d, 'a> {
    pub file: usize,
    /// The name, any parameters, and the body.
    pub tokens: &'d Tokens<'a>,
    pub body: Range<usize>,
}

impl Macro<'_, '_> {
    fn takes_arguments(&self) -> bool {
        self.body.start > 1
    }

    pub fn is_parameter(&self, word: Word<'_>) -> bool {
        (2..self.body.start).any(|at| self.tokens.text(at) == word)
    }
}

pub(super) struct Macros<'d, 'a> {
    pub by_name: HashMap<Word<'a>, Vec<Macro<'d, 'a>>>,
    /// `__global__`, and the macros that may expand to it.
    pub kernel: HashSet<Word<'a>>,
    /// The same for the keywords that put a function or variable on the device.
    pub device: HashSet<Word<'a>>,
    /// The same for `constexpr`.
    pub constexpr: HashSet<Word<'a>>,
    /// The macros that may expand to whole declarations, so that no semicolon has to follow.
    complete: HashSet<Word<'a>>,
}

impl<'d, 'a> Macros<'d, 'a> {
    /// Takes each directive with the index of its file.
    pub fn new(directives: impl Iterator<Item = (usize, &'d Directive<'a>)>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (file, line) in directives.filter(|(_, line)| line.name() == b"define") {
            let tokens = &line.operands;
            let takes_arguments = tokens.is(1, "(") && tokens.span(0).end == tokens.span(1).start;
            let body = if takes_arguments { tokens.skip(1) } else { 1 }..tokens.len();
            by_name.entry(tokens.text(0)).or_default().push(Macro { file, tokens, body });
        }
        let closure = |seeds: &[&'static str], links: fn(&Macro<'d, 'a>) -> Vec<Word<'a>>| {
            let mut users = HashMap::<_, Vec<_>>::new();
            for (&name, definitions) in &by_name {
                for word in definitions.iter().flat_map(links) {
                    users.entry(word).or_default().push(name);
                }
            }
            let mut pending: Vec<Word<'a>> = seeds.iter().map(|seed| seed.as_bytes()).collect();
            let mut found = HashSet::new();
            while let Some(word) = pending.pop() {
                found.insert(word);
                pending.extend(users.remove(word).unwrap_or_default());
            }
            found
        };
        let words = |it: &Macro<'d, 'a>| it.body.clone().map(|at| it.tokens.text(at)).collect();
        // The last token, or the name before the last parentheses.
        let ending = |it: &Macro<'d, 'a>| {
            let Some(last) = it.tokens.outermost(it.body.clone()).last() else { return Vec::new() };
            vec![it.tokens.text(last - usize::from(it.tokens.is(last, "(")))]
        };
        Self {
            kernel: closure(&["__global__"], words),
            device: closure(&["__device__", "__constant__", "__managed__", "__shared__"], words),
            constexpr: closure(&["constexpr"], words),
            complete: closure(&[";", "{", "}", "_Pragma"], ending),
            by_name,
        }
    }

    pub fn takes_arguments(&self, word: Word<'_>) -> bool {
        self.by_name.get(word).is_some_and(|all| all.iter().any(Macro::takes_arguments))
    }

    /// If the tokens from `at` use a macro that stands for whole declarations, the index after them.
    pub fn invocation(&self, tokens: &Tokens<'_>, at: usize) -> Option<usize> {
        let word = tokens.text(at);
        let has_arguments =
            tokens.is(at + 1, "(") && (self.takes_arguments(word) || word == b"_Pragma");
        let end = if has_arguments { tokens.skip(at + 1) } else { at + 1 };
        let is_whole =
            self.complete.contains(word) || self.by_name.contains_key(word) && tokens.is(end, ";");
        (tokens.is_word(at) && is_whole).then_some(end)
    }
}
