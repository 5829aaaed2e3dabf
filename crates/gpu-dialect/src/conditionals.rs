//! The `#if` ... `#endif` groups of a file.

use crate::Directive;

/// The lines of one group: `#if`, each `#elif`, any `#else`, and `#endif`.
pub(crate) struct Conditional<'d, 'a> {
    pub lines: Vec<&'d Directive<'a>>,
}

impl<'d, 'a> Conditional<'d, 'a> {
    /// Each branch, as the line that opens it and the line that ends it.
    pub fn branches(&self) -> impl Iterator<Item = (&'d Directive<'a>, &'d Directive<'a>)> {
        self.lines.windows(2).map(|pair| (pair[0], pair[1]))
    }
}

/// Every complete group. A group comes before the one that encloses it.
pub(crate) fn conditionals<'d, 'a>(directives: &'d [Directive<'a>]) -> Vec<Conditional<'d, 'a>> {
    let (mut open, mut closed) = (Vec::<Conditional<'_, '_>>::new(), Vec::new());
    for line in directives {
        match (line.name(), open.last_mut()) {
            (b"if" | b"ifdef" | b"ifndef", _) => open.push(Conditional { lines: vec![line] }),
            (b"elif" | b"elifdef" | b"elifndef" | b"else", Some(group)) => group.lines.push(line),
            (b"endif", Some(group)) => {
                group.lines.push(line);
                closed.extend(open.pop());
            }
            _ => {}
        }
    }
    closed
}
