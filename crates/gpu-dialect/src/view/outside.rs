//! Whether a header that cannot be found might change a device view through its macros.

use std::collections::HashSet;

use super::Word;
use super::reach::Reached;
use crate::conditionals::{Conditional, conditionals};
use crate::{Directive, Sources, Tokens};

impl Sources {
    /// Whether a conditional that bears on the kernels tests a macro that the sources leave open.
    /// The host code has been blanked already.
    pub(super) fn depends_on_outside_macros(&self, reached: &Reached<'_>) -> bool {
        let files: Vec<_> = self.texts().map(|text| Tokens::split(text.as_bytes()).1).collect();
        let groups: Vec<_> = files.iter().map(|lines| (lines, conditionals(lines))).collect();
        let all_groups = || {
            groups
                .iter()
                .flat_map(|(lines, groups)| groups.iter().map(move |group| (*lines, group)))
        };
        let tested: HashSet<_> = all_groups().flat_map(|(_, group)| tested_macros(group)).collect();
        let definitions = || files.iter().flatten().filter(|line| line.name() == b"define");

        all_groups().any(|(lines, group)| {
            let (first, last) = (group.lines[0], group.lines[group.lines.len() - 1]);
            let inside: Vec<_> = lines
                .iter()
                .filter(|line| (first.span.end..last.span.start).contains(&line.span.start))
                .collect();
            let is_guard = inside.first().is_some_and(|line| {
                line.name() == b"define"
                    && line.operands.len() == 1
                    && first.operands.words().any(|word| word == line.operands.text(0))
            });
            let is_open = |name: Word<'_>| {
                !definitions().any(|line| {
                    line.operands.text(0) == name
                        && !inside.iter().any(|it| std::ptr::eq(*it, line))
                })
            };
            let matters = |line: &&Directive<'_>| match line.name() {
                b"define" | b"undef" => {
                    reached.has(line.operands.text(0)) || tested.contains(line.operands.text(0))
                }
                b"include" => line.operands.text(0).starts_with(b"\""),
                _ => false,
            };
            !is_guard
                && (first.position < last.position || inside.iter().any(matters))
                && tested_macros(group).any(is_open)
        })
    }
}

/// The macros in a group's conditions, but for those of compilers and systems.
fn tested_macros<'a>(group: &Conditional<'_, 'a>) -> impl Iterator<Item = Word<'a>> {
    let is_users = |word: &Word<'_>| {
        !word.starts_with(b"_")
            && !matches!(
                *word,
                b"defined" | b"CUDA_VERSION" | b"CUDART_VERSION" | b"WIN32" | b"WIN64"
            )
    };
    group.lines.iter().flat_map(|line| line.operands.words()).filter(is_users)
}
