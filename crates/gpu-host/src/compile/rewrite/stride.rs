//! Has the threads of a grid-stride loop take turns.
//!
//! A thread that ran such a loop to its end would use one element of each cache line, and its
//! neighbours would fetch every line again. Letting other threads run is right anywhere, so a loop that
//! is mistaken for one, or missed, only runs more slowly.

use std::ops::Range;

use super::Rewriter;

impl Rewriter<'_> {
    /// Looks at the `for` at `at`.
    pub(super) fn stride_loop(&mut self, at: usize) {
        let tokens = &self.tokens;
        let close = tokens.skip(at + 1) - 1;
        if !tokens.is(at + 1, "(") || !tokens.is(close, ")") {
            return;
        }
        let Some(last) = (at + 2..close).rfind(|&at| tokens.is(at, ";")) else { return };
        let step = last + 1..close;
        let mut words = step.clone().filter(|&at| tokens.is_word(at)).skip(1);
        if self.mentions_grid(step) || words.any(|word| self.is_grid_size(word, last + 1)) {
            self.replace(close, ", ::__se::strided())");
        }
    }

    fn mentions_grid(&self, mut range: Range<usize>) -> bool {
        range.any(|at| self.tokens.is(at, "gridDim"))
    }

    /// Whether a word other than the loop's `counter` was last set, in this function, from `gridDim`.
    fn is_grid_size(&self, word: usize, counter: usize) -> bool {
        let (tokens, name) = (&self.tokens, self.tokens.text(word));
        let is_set = |&at: &usize| tokens.text(at) == name && tokens.is(at + 1, "=");
        name != tokens.text(counter)
            && (self.body..word).rfind(is_set).is_some_and(|at| {
                let end = (at..word).find(|&at| tokens.is(at, ";")).unwrap_or(word);
                self.mentions_grid(at..end)
            })
    }
}
