//! Splits preprocessed C++ into tokens, as finely as the rewrite needs.

use std::ops::Range;
use std::path::PathBuf;

pub(super) struct Token {
    pub(super) span: Range<usize>,
    /// Whether it comes from a system header.
    pub(super) is_system: bool,
}

/// Every method takes token numbers, and reads one past the end as an empty token.
pub(super) struct Tokens<'a> {
    source: &'a [u8],
    list: Vec<Token>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        let (mut list, mut at, mut is_system, mut starts_line) = (Vec::new(), 0, false, true);
        while let Some(&byte) = source.get(at) {
            let rest = &source[at..];
            if byte == b'#' && starts_line {
                let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
                is_system = Marker::parse(line).map_or(is_system, |marker| marker.is_system);
                at += line.len();
            } else if byte.is_ascii_whitespace() {
                starts_line |= byte == b'\n';
                at += 1;
            } else {
                let end = at + token_len(rest);
                list.push(Token { span: at..end, is_system });
                (at, starts_line) = (end, false);
            }
        }
        Self { source, list }
    }

    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    pub(super) fn text(&self, index: usize) -> &'a [u8] {
        &self.source[self.span(index)]
    }

    pub(super) fn span(&self, index: usize) -> Range<usize> {
        self.list
            .get(index)
            .map_or(self.source.len()..self.source.len(), |token| token.span.clone())
    }

    pub(super) fn is(&self, index: usize, text: &str) -> bool {
        self.text(index) == text.as_bytes()
    }

    pub(super) fn is_any(&self, index: usize, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(index, text))
    }

    pub(super) fn is_word(&self, index: usize) -> bool {
        let text = self.text(index);
        text.first().is_some_and(|byte| !byte.is_ascii_digit())
            && text.iter().all(|&b| is_word_byte(b))
    }

    pub(super) fn is_system(&self, index: usize) -> bool {
        self.list.get(index).is_some_and(|token| token.is_system)
    }

    /// The token after this one, or after the brackets that it opens.
    pub(super) fn skip(&self, index: usize) -> usize {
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
    pub(super) fn skip_nested(&self, index: usize) -> usize {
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
        // It was a comparison.
        index + 1
    }

    fn opens_angle(&self, index: usize) -> bool {
        self.is(index, "<") && self.is_word(index.wrapping_sub(1))
    }

    /// The tokens of a range that are in no brackets, and those that open brackets.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.skip_nested(at)))
            .take_while(move |&at| at < range.end)
    }

    /// The items of a list with commas, each without its `= default`.
    pub(super) fn items(&self, list: Range<usize>) -> Vec<Range<usize>> {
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

    /// The text of a range, on one line.
    pub(super) fn spell(&self, range: Range<usize>) -> String {
        let mut text = Vec::new();
        for at in range {
            if self.span(at.wrapping_sub(1)).end != self.span(at).start {
                text.push(b' ');
            }
            text.extend_from_slice(self.text(at));
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The `file:line` that a token came from.
    pub(super) fn location(&self, index: usize) -> String {
        let lines = self.source[..self.span(index).start].rsplit(|&byte| byte == b'\n').skip(1);
        let mut markers =
            lines.enumerate().filter_map(|(up, line)| Some((up, Marker::parse(line)?)));
        markers.next().map_or_else(String::new, |(up, marker)| {
            let file = String::from_utf8_lossy(marker.file).replace("\\\"", "\"");
            format!("{}:{}", file.replace("\\\\", "\\"), marker.line + up)
        })
    }
}

/// The system's files that went into preprocessed source.
pub(in crate::compile) fn system_headers(source: &[u8]) -> impl Iterator<Item = PathBuf> {
    let markers = source.split(|&byte| byte == b'\n').filter_map(Marker::parse);
    let theirs = markers.filter(|marker| marker.is_system && marker.file.starts_with(b"/"));
    theirs.map(|marker| String::from_utf8_lossy(marker.file).into_owned().into())
}

/// A line such as `# 12 "file.h" 1 3`.
struct Marker<'a> {
    line: usize,
    file: &'a [u8],
    is_system: bool,
}

impl<'a> Marker<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let text = text.strip_prefix(b"# ")?;
        let (open, close) = (memchr::memchr(b'"', text)?, memchr::memrchr(b'"', text)?);
        let line = str::from_utf8(&text[..open]).ok()?.trim().parse().ok()?;
        Some(Self {
            line,
            file: text.get(open + 1..close)?,
            is_system: text[close..].contains(&b'3'),
        })
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

fn token_len(text: &[u8]) -> usize {
    let run = |is_part: fn(u8) -> bool| text.iter().take_while(|&&byte| is_part(byte)).count();
    match text {
        [b'"' | b'\'', ..] => quoted_len(text),
        [b'0'..=b'9', ..] => run(|byte| is_word_byte(byte) || matches!(byte, b'.' | b'\'')),
        &[first, ..] if is_word_byte(first) => {
            let len = run(is_word_byte);
            let is_raw = matches!(&text[..len], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            len + if is_raw && text.get(len) == Some(&b'"') { raw_len(&text[len..]) } else { 0 }
        }
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'<', ..] => 3,
        // `>>` stays two tokens, as it can close two lists.
        [b':', b':', ..] | [b'<', b'<', ..] | [b'-', b'>', ..] => 2,
        [b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        _ => 1,
    }
}

fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at.min(text.len())
}

fn raw_len(text: &[u8]) -> usize {
    let open = memchr::memchr(b'(', text).unwrap_or(text.len());
    let close = [b")", &text[1..open], b"\""].concat();
    memchr::memmem::find(text, &close).map_or(text.len(), |at| at + close.len())
}
