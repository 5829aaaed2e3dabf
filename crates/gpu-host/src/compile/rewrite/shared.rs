//! `__shared__`: a system thread runs one block at a time, so a block's memory is thread-local.

use super::{Rewriter, SPECIFIERS};

impl Rewriter<'_> {
    pub(super) fn shared(&mut self, at: usize) {
        if let Some(keyword) = self.specifier(&["extern"]) {
            return self.dynamic_shared(at, keyword);
        }
        let storage = if self.specifier(&["static"]).is_some() { "" } else { "static" };
        // Kernels read arrays through wider types, which a GPU's layout happens to allow.
        let attributes = self.attributes("aligned(64)", "used");
        self.replace(at, format!("{attributes} {storage} thread_local"));
    }

    /// Turns `extern __shared__ T name[]` into `T (&name)[] = ...`.
    fn dynamic_shared(&mut self, at: usize, keyword: usize) {
        let tokens = &self.tokens;
        let end = self.head().last().map_or(at, |last| tokens.skip_nested(last));
        let declarators: Vec<_> = (tokens.items(self.start..end).into_iter())
            .filter_map(|item| {
                let is_name = |&at: &usize| tokens.is_word(at) && !tokens.is_any(at, SPECIFIERS);
                Some((tokens.outermost(item.clone()).filter(is_name).last()?, item.end - 1))
            })
            .collect();
        for (name, last) in declarators {
            self.replace(name, format!("(&{})", self.tokens.spell(name..name + 1)));
            self.insert_after(last, " = ::__se::DynamicShared()");
        }
        self.erase(keyword..keyword + 1 + usize::from(self.tokens.is(keyword + 1, "\"C\"")));
        let storage = match (self.depth, self.is_checked) {
            // The checks take what lies in `.tbss` for shared memory, and a reference is none.
            (0, true) => "__attribute__((section(\".tdata\"))) static thread_local",
            (0, false) => "static thread_local",
            _ => "",
        };
        self.replace(at, storage);
    }
}
