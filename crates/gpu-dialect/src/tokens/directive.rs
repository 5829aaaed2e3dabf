//! Preprocessor directives, and the header names in them.

use std::ops::Range;

use super::Tokens;
use super::lexer::Lexer;

/// One line that starts with `#`, together with the lines that backslashes join to it.
///
/// ```
/// let source = b"// #include <old.h>\n#  include <new.h>\nint x;";
/// let directive = gpu_dialect::directives(source).next().unwrap();
/// assert_eq!(directive.name(), b"include");
/// assert_eq!(directive.operands.header_name(0), Some("new.h"));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Directive<'a> {
    /// Its bytes in the source, from the `#` to the end of its last token.
    pub span: Range<usize>,
    /// How many tokens of code come before it.
    pub position: usize,
    /// The tokens after its name.
    pub operands: Tokens<'a>,
    name: &'a [u8],
}

impl<'a> Directive<'a> {
    /// The token after the `#`, such as `include`, or the line number of a line marker.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// The header names that it reads or, through `__has_include`, asks about. `None` stands for
    /// one that a macro spells.
    pub fn header_names(&self) -> impl Iterator<Item = Option<&'a str>> {
        let operands = &self.operands;
        let is_include = matches!(self.name, b"include" | b"include_next" | b"embed");
        let questions = (0..operands.len()).filter(|&at| {
            operands.is_any(at, &["__has_include", "__has_include_next", "__has_embed"])
                && operands.is(at + 1, "(")
        });
        let places = is_include.then_some(0).into_iter().chain(questions.map(|at| at + 2));
        places.map(|at| operands.header_name(at))
    }
}

/// The directives of a source, in order. No condition is evaluated, so those of every branch come.
pub fn directives(source: &[u8]) -> impl Iterator<Item = Directive<'_>> {
    scan(source, |_| ())
}

/// Gives the directives, and hands every other token to `code` on the way.
pub(super) fn scan(
    source: &[u8],
    mut code: impl FnMut(Range<usize>),
) -> impl Iterator<Item = Directive<'_>> {
    let (mut lexer, mut position) = (Lexer::new(source).peekable(), 0);
    std::iter::from_fn(move || {
        let hash = loop {
            let token = lexer.next()?;
            if token.starts_line && source[token.span.clone()] == *b"#" {
                break token.span;
            }
            code(token.span);
            position += 1;
        };
        let mut line = std::iter::from_fn(|| Some(lexer.next_if(|next| !next.starts_line)?.span));
        let name = line.next().unwrap_or(hash.end..hash.end);
        let spans: Vec<_> = line.collect();
        let span = hash.start..spans.last().unwrap_or(&name).end;
        Some(Directive { span, position, operands: Tokens { source, spans }, name: &source[name] })
    })
}
