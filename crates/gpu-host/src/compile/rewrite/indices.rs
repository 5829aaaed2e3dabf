//! Turns `threadIdx.x` and its kin into the scalars of `waiting.h`, which compile to faster code.
//!
//! The structs hold the same values, so a use that is left as it is stays right.

use super::Rewriter;

const NAMES: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

/// The ways to write a thread's place in the grid. Each name stands for its `.x`.
const GLOBAL_INDEX: &[&[&str]] = &[
    &["blockIdx", "*", "blockDim", "+", "threadIdx"],
    &["blockDim", "*", "blockIdx", "+", "threadIdx"],
    &["threadIdx", "+", "blockIdx", "*", "blockDim"],
    &["threadIdx", "+", "blockDim", "*", "blockIdx"],
    &["(", "blockIdx", "*", "blockDim", ")", "+", "threadIdx"],
    &["(", "blockDim", "*", "blockIdx", ")", "+", "threadIdx"],
    &["threadIdx", "+", "(", "blockIdx", "*", "blockDim", ")"],
    &["threadIdx", "+", "(", "blockDim", "*", "blockIdx", ")"],
];
/// Between one of these and one of those, a sum is a whole operand, so it can be replaced as one.
const BEFORE_SUM: &[&str] = &["=", "(", "[", ",", "{", "return"];
const AFTER_SUM: &[&str] = &[";", ")", "]", ",", "}", "+", "-", "<", ">"];

/// For each of [`NAMES`], whether it is certain to mean the built-in variable.
type Builtin = [bool; 4];

impl Rewriter<'_> {
    pub(super) fn indices(&mut self) {
        let names = (0..self.tokens.len()).filter(|&at| self.tokens.is_any(at, &NAMES));
        let is_member = |at: usize| self.tokens.is_any(at.wrapping_sub(1), &[".", "->", "::"]);
        let (system, user): (Vec<_>, Vec<_>) =
            names.filter(|&at| !is_member(at)).partition(|&at| self.markers.is_system(at));
        // A name can be hidden only by a declaration, in which no `.x` follows it. The built-in
        // headers have one declaration of each.
        for (uses, declarations) in [(system, 1), (user, 0)] {
            let builtin = NAMES.map(|name| {
                let is_bare = |&&at: &&usize| self.tokens.is(at, name) && !self.has_axis(at);
                uses.iter().filter(is_bare).count() <= declarations
            });
            let mut done = 0;
            for at in uses {
                if at >= done {
                    done =
                        self.global_index(at, builtin).unwrap_or_else(|| self.index(at, builtin));
                }
            }
        }
    }

    fn has_axis(&self, at: usize) -> bool {
        self.tokens.is(at + 1, ".") && self.tokens.is_any(at + 2, &["x", "y", "z"])
    }

    fn is_builtin(&self, at: usize, builtin: Builtin) -> bool {
        let position = NAMES.iter().position(|name| self.tokens.is(at, name));
        position.is_some_and(|name| builtin[name]) && self.has_axis(at)
    }

    /// Replaces one use, and returns the index of the token after its name.
    fn index(&mut self, at: usize, builtin: Builtin) -> usize {
        let tokens = &self.tokens;
        let may_take_address = tokens.is(at.wrapping_sub(1), "&")
            && (tokens.is_any(at.wrapping_sub(2), BEFORE_SUM)
                || tokens.is(at.wrapping_sub(2), ")"));
        if self.is_builtin(at, builtin) && !may_take_address {
            let call = if tokens.is(at, "threadIdx") { "()" } else { "" };
            let (name, axis) = (tokens.spell(at..at + 1), tokens.spell(at + 2..at + 3));
            self.replace(at, format!(" ::__se::{name}_{axis}{call}"));
            self.erase(at + 1..at + 3);
        }
        at + 1
    }

    /// Replaces one of [`GLOBAL_INDEX`] whose first name is at `at`, and returns the index after it.
    fn global_index(&mut self, at: usize, builtin: Builtin) -> Option<usize> {
        let range = GLOBAL_INDEX.iter().find_map(|form| {
            let start = at.checked_sub(usize::from(form[0] == "("))?;
            let end = form.iter().try_fold(start, |at, &word| match NAMES.contains(&word) {
                _ if !self.tokens.is(at, word) => None,
                true => {
                    (self.is_builtin(at, builtin) && self.tokens.is(at + 2, "x")).then_some(at + 3)
                }
                false => Some(at + 1),
            })?;
            let is_whole = self.tokens.is_any(start.wrapping_sub(1), BEFORE_SUM)
                && self.tokens.is_any(end, AFTER_SUM);
            is_whole.then_some(start..end)
        })?;
        // Both have one value. The one whose type the variable has makes the faster loop.
        let before = |count: usize| range.start.wrapping_sub(count);
        let is_unsigned = self.tokens.is(before(1), "=")
            && (self.tokens.is_any(before(3), &["unsigned", "uint", "uint32_t", "auto"])
                || self.tokens.is(before(4), "unsigned"));
        let sign = if is_unsigned { "unsigned_" } else { "" };
        self.replace(range.start, format!(" ::__se::{sign}global_x()"));
        self.erase(range.start + 1..range.end);
        Some(range.end)
    }
}
