//! `__CUDA_ARCH__` on devices that are not NVIDIA's.
//!
//! Sources test the macro for two reasons: to ask for a feature, which the built-in headers supply,
//! and to choose inline PTX, which only NVIDIA runs. These passes let one file do both.

use std::ops::Range;

use crate::conditionals::{Conditional, conditionals};
use crate::headers::is_built_in;
use crate::{Directive, Sources, Tokens};

const ARCH: &str = "__CUDA_ARCH__";

const ASM: [&str; 3] = ["asm", "__asm", "__asm__"];

/// The values that a source is offered, in order. Each of the later ones lacks a family of
/// instructions that sources use through PTX: bulk copies, fp8 products, asynchronous copies, matrix
/// products, and `dp4a`.
const ARCHITECTURES: [u32; 6] = [900, 890, 800, 750, 610, 600];

impl Sources {
    /// Whether the source mentions a macro, or includes a header that could not be read and might.
    #[doc(hidden)]
    pub fn may_mention(&self, name: &str) -> bool {
        let is_unread = |header| !is_built_in(header) && !crate::view::is_host_header(header);
        !self.is_complete()
            || self.other_headers().any(is_unread)
            || self.mentions(|word| word == name.as_bytes())
    }

    /// The values of `__CUDA_ARCH__` that are worth trying, the newest first. An older one is left
    /// out if no number in a directive tells it from the one before, or if the source has neither
    /// inline PTX nor clusters for it to avoid.
    #[doc(hidden)]
    pub fn architectures(&self) -> Vec<u32> {
        let is_nvidias =
            |word: &[u8]| ASM.iter().any(|it| it.as_bytes() == word) || word.ends_with(b"_cluster");
        if !self.mentions(is_nvidias) {
            return vec![ARCHITECTURES[0]];
        }
        let mut numbers = Vec::<u32>::new();
        for line in self.texts().flat_map(|text| crate::directives(text.as_bytes())) {
            let texts = (0..line.operands.len()).map(|at| line.operands.text(at));
            numbers.extend(texts.filter_map(|text| str::from_utf8(text).ok()?.parse::<u32>().ok()));
        }
        let differs = |pair: &&[u32]| numbers.iter().any(|&n| pair[1] < n && n <= pair[0]);
        let older = ARCHITECTURES.windows(2).filter(differs).map(|pair| pair[1]);
        [ARCHITECTURES[0]].into_iter().chain(older).collect()
    }

    /// Hides `__CUDA_ARCH__` and `__CUDACC__` from each conditional that has a later branch for the
    /// device's own compiler, so that this branch is taken. `is_own` tells that compiler's macros.
    /// Returns whether anything changed.
    #[doc(hidden)]
    pub fn prefer_own_branches(&mut self, is_own: impl Fn(&[u8]) -> bool) -> bool {
        self.hide(&[ARCH, "__CUDACC__"], |_, _, groups| {
            let asks = |line: &&Directive<'_>| line.operands.words().any(&is_own);
            groups.iter().map(|group| group.lines[1..].iter().any(asks)).collect()
        })
    }

    /// Hides `__CUDA_ARCH__` from each conditional that chooses between inline PTX and other code,
    /// so that the other code is taken. Returns whether anything changed.
    #[doc(hidden)]
    pub fn avoid_guarded_ptx(&mut self) -> bool {
        self.hide(&[ARCH], |code, directives, groups| {
            let lines = directives.iter().map(|line| &line.operands);
            let mut assembly: Vec<usize> = lines.chain([code]).flat_map(assembly_offsets).collect();
            let is_choice = |group: &Conditional<'_, '_>| {
                let has_other_code = group.branches().any(|(open, close)| {
                    let inside = open.span.end..close.span.start;
                    let has_lines = directives.iter().any(|line| inside.contains(&line.span.start));
                    (open.position < close.position || has_lines)
                        && !assembly.iter().any(|offset| inside.contains(offset))
                });
                let whole = group.lines[0].span.start..group.lines[group.lines.len() - 1].span.end;
                let is_choice = has_other_code
                    && group.lines.iter().any(|line| tests(line, &[ARCH]).next().is_some())
                    && assembly.iter().any(|offset| whole.contains(offset));
                // An enclosing group is not to blame for the PTX that this one avoids.
                assembly.retain(|offset| !is_choice || !whole.contains(offset));
                is_choice
            };
            groups.iter().map(is_choice).collect()
        })
    }

    /// Renames `macros` in the conditions of the groups that `choose` marks.
    fn hide(
        &mut self,
        macros: &[&str],
        choose: impl Fn(&Tokens<'_>, &[Directive<'_>], &[Conditional<'_, '_>]) -> Vec<bool>,
    ) -> bool {
        let mut has_changed = false;
        for file in &mut self.files {
            let (code, directives) = Tokens::split(file.text.as_bytes());
            let groups = conditionals(&directives);
            let chosen = groups.iter().zip(choose(&code, &directives, &groups)).filter(|it| it.1);
            let lines = chosen.flat_map(|(group, _)| &group.lines);
            let spans: Vec<_> = lines.flat_map(|line| tests(line, macros)).collect();
            for span in spans {
                // `__CUDA_ARCH__` becomes `__NOT__ARCH__`, which nothing defines. No offset moves.
                file.text.replace_range(span.start + 2..span.start + 6, "NOT_");
                has_changed = true;
            }
        }
        has_changed
    }
}

/// Where a directive names one of `macros`.
fn tests(line: &Directive<'_>, macros: &[&str]) -> impl Iterator<Item = Range<usize>> {
    let operands = &line.operands;
    (0..operands.len()).filter(|&at| operands.is_any(at, macros)).map(|at| operands.span(at))
}

fn assembly_offsets(tokens: &Tokens<'_>) -> impl Iterator<Item = usize> {
    let keywords = (0..tokens.len()).filter(|&at| tokens.is_any(at, &ASM));
    keywords.map(|at| tokens.span(at).start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Search;

    fn load(source: &str) -> Sources {
        Sources::load(source, Search::default(), |_| None)
    }

    #[test]
    fn only_architectures_that_the_source_tells_apart_are_tried() {
        assert_eq!(load("#ifdef __CUDA_ARCH__\nasm(800);\n#endif").architectures(), [900]);
        let source = "#define AMPERE 800\n#if __CUDA_ARCH__ >= 700\nasm();\n#endif";
        assert_eq!(load(source).architectures(), [900, 750, 610]);
    }

    #[test]
    fn the_macro_is_hidden_only_from_the_innermost_choice_of_ptx() {
        let source = |inner| {
            format!(
                "#if __CUDA_ARCH__ >= 700\n#ifdef {inner}\nasm(\"a\");\n#else\nb();\n#endif\n#else\nc();\n\
                 #endif\n#if __CUDA_ARCH__ >= 800\nasm(\"no other code\");\n#endif"
            )
        };
        let mut sources = load(&source(ARCH));
        assert!(sources.avoid_guarded_ptx());
        assert_eq!(sources.files[0].text, source("__NOT__ARCH__"));
    }
}
