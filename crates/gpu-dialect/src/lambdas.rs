//! `[=] __device__ (int i) {...}`, which nvcc takes and NVRTC refuses.

use crate::{Sources, Tokens};

impl Sources {
    /// Blanks `__device__` and `__host__` on lambdas, where they say nothing to a compiler that has
    /// only device code. Returns whether anything changed.
    ///
    /// ```
    /// use gpu_dialect::{Search, Sources};
    ///
    /// let source = "[[nodiscard]] __device__ int f() { return [] __device__ { return 1; }(); }";
    /// let mut sources = Sources::load(source, Search::default(), |_| None);
    /// assert!(sources.unmark_lambdas());
    /// assert_eq!(sources.inline("plain", |_| String::new()).source.matches("__device__").count(), 1);
    /// ```
    #[doc(hidden)]
    pub fn unmark_lambdas(&mut self) -> bool {
        let mut has_changed = false;
        for file in &mut self.files {
            let (code, directives) = Tokens::split(file.text.as_bytes());
            let mut marks = Vec::new();
            for tokens in directives.iter().map(|line| &line.operands).chain([&code]) {
                // Two brackets end an attribute.
                let ends_captures =
                    |&at: &usize| tokens.is(at, "]") && !tokens.is(at.wrapping_sub(1), "]");
                for end in (0..tokens.len()).filter(ends_captures) {
                    let words = (end + 1..)
                        .take_while(|&at| tokens.is_any(at, &["__device__", "__host__"]));
                    marks.extend(words.map(|at| tokens.span(at)));
                }
            }
            has_changed |= !marks.is_empty();
            for span in marks {
                file.text.replace_range(span.clone(), &" ".repeat(span.len()));
            }
        }
        has_changed
    }
}
