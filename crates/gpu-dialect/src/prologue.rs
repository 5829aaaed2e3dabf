//! Puts a statement at the start of every kernel.

use crate::{Sources, Tokens};

impl Sources {
    /// Whether the source may place the wait or the trigger of a dependent launch by itself.
    #[doc(hidden)]
    pub fn orders_grids(&self) -> bool {
        let names = ["griddepcontrol", "cudaGridDependencySynchronize", "cudaTriggerProgrammatic"];
        self.texts().any(|text| names.iter().any(|name| text.contains(name)))
    }

    /// Inserts one line of code after the opening brace of each `__global__` function, in macros
    /// too. A kernel whose brace and `__global__` come from different macros is left as it is.
    /// Returns whether anything changed.
    ///
    /// ```
    /// use gpu_dialect::{Search, Sources};
    ///
    /// let source = "__global__ void a(); int f() {}\n#define B __global__ void b(P p = {}) {}";
    /// let mut sources = Sources::load(source, Search::default(), |_| None);
    /// assert!(sources.start_kernels_with("wait();"));
    /// let edited = sources.inline("plain", |_| String::new()).source;
    /// assert_eq!(edited, source.replace("= {}) {", "= {}) {wait();"));
    /// ```
    #[doc(hidden)]
    pub fn start_kernels_with(&mut self, statement: &str) -> bool {
        let mut has_changed = false;
        for file in &mut self.files {
            let (code, directives) = Tokens::split(file.text.as_bytes());
            let all = directives.iter().map(|line| &line.operands).chain([&code]);
            let mut starts: Vec<_> = all.flat_map(body_starts).collect();
            starts.sort_unstable();
            starts.dedup();
            has_changed |= !starts.is_empty();
            for include in &mut file.includes {
                let shift =
                    starts.partition_point(|&at| at <= include.span.start) * statement.len();
                include.span = include.span.start + shift..include.span.end + shift;
            }
            let bounds: Vec<_> = [0].into_iter().chain(starts).chain([file.text.len()]).collect();
            let pieces: Vec<_> = bounds.windows(2).map(|it| &file.text[it[0]..it[1]]).collect();
            file.text = pieces.join(statement);
        }
        has_changed
    }
}

/// The offset just inside each kernel's body.
fn body_starts(tokens: &Tokens<'_>) -> impl Iterator<Item = usize> {
    let body = |marker: usize| {
        let ends =
            |&at: &usize| tokens.is_any(at, &["{", ";", ")", "}", "__global__", "__device__"]);
        let end = tokens.outermost(marker + 1..tokens.len()).find(ends)?;
        (tokens.is(end, "{") && tokens.is(end - 1, ")")).then(|| tokens.span(end).end)
    };
    (0..tokens.len()).filter(|&at| tokens.is(at, "__global__")).filter_map(body)
}
