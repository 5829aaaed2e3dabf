//! The C++ tokenizer, and ways to step through its tokens.

mod directive;
mod lexer;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use directive::{Directive, directives};

/// A sequence of C++ tokens, with no comments or white space.
///
/// The methods take a token's index, and treat an index past the end as an empty token. So a caller
/// can look ahead, or behind with `wrapping_sub`, without checking bounds.
///
/// ```
/// use gpu_dialect::Tokens;
///
/// let (code, directives) = Tokens::split(b"#define N 4\nf(pair<int, int> a, /* b, */ int c = N)");
/// assert_eq!(directives.len(), 1);
/// let parameters = code.items(2..code.skip(1) - 1);
/// let parameters: Vec<_> = parameters.into_iter().map(|item| code.spell(item)).collect();
/// assert_eq!(parameters, ["pair<int, int> a", " int c"]);
/// ```
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    source: &'a [u8],
    spans: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    /// Splits a source, preprocessed or not, into the tokens of its code and its directives.
    pub fn split(source: &'a [u8]) -> (Self, Vec<Directive<'a>>) {
        let mut spans = Vec::new();
        let directives = directive::scan(source, |span| spans.push(span)).collect();
        (Self { source, spans }, directives)
    }

    /// The number of tokens.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are no tokens.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// A token's bytes.
    pub fn text(&self, index: usize) -> &'a [u8] {
        &self.source[self.span(index)]
    }

    /// Where a token lies in the source.
    pub fn span(&self, index: usize) -> Range<usize> {
        self.spans.get(index).cloned().unwrap_or(self.source.len()..self.source.len())
    }

    /// The indices of the tokens that start in a range of bytes.
    pub(crate) fn within(&self, bytes: &Range<usize>) -> Range<usize> {
        let index = |offset| self.spans.partition_point(|span| span.start < offset);
        index(bytes.start)..index(bytes.end)
    }

    /// The tokens whose indices `keep` accepts.
    pub(crate) fn filtered(&self, keep: impl Fn(usize) -> bool) -> Self {
        let spans = (0..self.len()).filter(|&at| keep(at)).map(|at| self.span(at)).collect();
        Self { source: self.source, spans }
    }

    /// Whether a token is `text`.
    pub fn is(&self, index: usize, text: &str) -> bool {
        self.text(index) == text.as_bytes()
    }

    /// Whether a token is one of `texts`.
    pub fn is_any(&self, index: usize, texts: &[&str]) -> bool {
        let token = self.text(index);
        texts.iter().any(|text| token == text.as_bytes())
    }

    /// Whether a token is an identifier or a keyword.
    pub fn is_word(&self, index: usize) -> bool {
        let text = self.text(index);
        text.first().is_some_and(|byte| !byte.is_ascii_digit())
            && text.iter().all(|&byte| lexer::is_word_byte(byte) || byte == b'\\')
    }

    /// Every identifier and keyword, in order.
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).filter(|&at| self.is_word(at)).map(|at| self.text(at))
    }

    /// The name in a token of the form `"name"` or `<name>`.
    pub fn header_name(&self, index: usize) -> Option<&'a str> {
        match self.text(index) {
            [b'"', name @ .., b'"'] | [b'<', name @ .., b'>'] => str::from_utf8(name).ok(),
            _ => None,
        }
    }

    /// The index after a token, or after the closing bracket if the token is `(`, `[` or `{`.
    pub fn skip(&self, index: usize) -> usize {
        let mut depth = 0;
        for at in index..self.len() {
            match self.text(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return at + 1;
            }
        }
        self.len().max(index + 1)
    }

    /// Like [`skip`](Self::skip), and a list of template arguments counts as brackets too.
    pub fn skip_nested(&self, index: usize) -> usize {
        if !self.opens_angle(index) {
            return self.skip(index);
        }
        let (mut depth, mut at) = (0, index);
        while at < self.len() && !self.is_any(at, &[";", ")", "]", "}"]) {
            depth += i32::from(self.opens_angle(at)) - i32::from(self.is(at, ">"));
            if depth == 0 {
                return at + 1;
            }
            at = self.skip(at);
        }
        // Nothing closes it, so it is a comparison.
        index + 1
    }

    fn opens_angle(&self, index: usize) -> bool {
        let before = index.wrapping_sub(1);
        self.is(index, "<") && self.is_word(before) && !self.is(before, "operator")
    }

    /// The tokens of a range that are in no brackets, and those that open brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.skip_nested(at)))
            .take_while(move |&at| at < range.end)
    }

    /// The items of a comma-separated list, each without its `= default`.
    pub fn items(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start) = (Vec::new(), list.start);
        let commas = self.outermost(list.clone()).filter(|&at| self.is(at, ","));
        for end in commas.chain((!list.is_empty()).then_some(list.end)) {
            items.push(
                start..self.outermost(start..end).find(|&at| self.is(at, "=")).unwrap_or(end),
            );
            start = end + 1;
        }
        items
    }

    /// The text of a range on one line, with a space wherever the source has a gap before a token.
    pub fn spell(&self, range: Range<usize>) -> String {
        let mut text = Vec::new();
        for at in range {
            if self.span(at.wrapping_sub(1)).end != self.span(at).start {
                text.push(b' ');
            }
            text.extend_from_slice(self.text(at));
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}
