//! Splits C++ text into preprocessing tokens.

use std::ops::Range;

/// Where one token lies in the text.
pub(super) struct Lexeme {
    pub span: Range<usize>,
    /// Whether it is the first on its line, after backslashes have joined lines.
    pub starts_line: bool,
}

/// The tokens of a text, without its comments and white space. It accepts any bytes, and takes time
/// in proportion to their number.
pub(super) struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
    /// The last two tokens, the latest first. They tell whether `<` opens a header's name.
    previous: [&'a [u8]; 2],
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        let at = if source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Self { source, at, previous: [b""; 2] }
    }

    fn expects_header_name(&self) -> bool {
        matches!(
            self.previous,
            [b"include" | b"include_next" | b"embed", b"#"]
                | [b"(", b"__has_include" | b"__has_include_next" | b"__has_embed"]
        )
    }
}

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    fn next(&mut self) -> Option<Lexeme> {
        let mut starts_line = self.previous[0].is_empty();
        loop {
            let rest = &self.source[self.at..];
            self.at += match rest {
                [] => return None,
                [b'\n' | b'\r', ..] => {
                    starts_line = true;
                    1
                }
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => 1,
                [b'/', b'/', ..] => line_len(rest),
                [b'/', b'*', inside @ ..] => find(inside, b"*/").map_or(rest.len(), |at| at + 4),
                [b'\\', ..] if splice_len(rest) > 0 => splice_len(rest),
                _ => {
                    let name = self.expects_header_name().then(|| header_name_len(rest)).flatten();
                    let span = self.at..self.at + name.unwrap_or_else(|| token_len(rest));
                    self.at = span.end;
                    self.previous = [&self.source[span.clone()], self.previous[0]];
                    return Some(Lexeme { span, starts_line });
                }
            };
        }
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn find(text: &[u8], wanted: &[u8]) -> Option<usize> {
    text.windows(wanted.len()).position(|window| window == wanted)
}

/// The length of the backslash and line end that `text` starts with, or 0. Compilers allow spaces
/// between the two.
fn splice_len(text: &[u8]) -> usize {
    let Some(rest) = text.strip_prefix(b"\\") else { return 0 };
    let spaces = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest[spaces..] {
        [b'\r', b'\n', ..] => spaces + 3,
        [b'\n' | b'\r', ..] => spaces + 2,
        _ => 0,
    }
}

/// The distance to the first line end that no backslash continues.
fn line_len(text: &[u8]) -> usize {
    let mut at = 0;
    while at < text.len() && !matches!(text[at], b'\n' | b'\r') {
        at += if text[at] == b'\\' { splice_len(&text[at..]).max(1) } else { 1 };
    }
    at
}

/// In `"name"` and `<name>`, backslashes, apostrophes and `//` are ordinary characters.
fn header_name_len(text: &[u8]) -> Option<usize> {
    let close = match text[0] {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    let end = 1 + text[1..].iter().position(|byte| [close, text[0], b'\n'].contains(byte))?;
    (text[end] == close).then_some(end + 1)
}

fn token_len(text: &[u8]) -> usize {
    match text {
        [b'"' | b'\'', ..] => quoted_len(text),
        [b'0'..=b'9', ..] => {
            text.iter().take_while(|&&byte| is_word_byte(byte) || b".'".contains(&byte)).count()
        }
        [b'\\', b'u' | b'U', ..] => word_len(text),
        &[first, ..] if is_word_byte(first) => {
            let len = word_len(text);
            let is_raw = matches!(&text[..len], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            len + if is_raw { raw_len(&text[len..]) } else { 0 }
        }
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'<', ..] => 3,
        // `>>` stays two tokens, because it can close two lists of template arguments.
        [b':', b':', ..] | [b'<', b'<', ..] | [b'-', b'>', ..] | [b'#', b'#', ..] => 2,
        [b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        _ => 1,
    }
}

/// A preprocessor writes the letters beyond ASCII as `\u00e9`.
fn word_len(text: &[u8]) -> usize {
    let is_part =
        |at: usize| is_word_byte(text[at]) || matches!(text[at..], [b'\\', b'u' | b'U', ..]);
    (0..text.len()).find(|&at| !is_part(at)).unwrap_or(text.len())
}

/// A literal with no closing quote ends with its line, as the apostrophe in `#error don't` needs.
fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|byte| !matches!(byte, b'\n' | b'\r')) {
        at += if byte == b'\\' { splice_len(&text[at..]).max(2) } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at.min(text.len())
}

/// The length of `"delimiter(...)delimiter"`, or 0 if `text` does not start that way.
fn raw_len(text: &[u8]) -> usize {
    const LONGEST_OPENING: usize = 18;
    let open = text.iter().take(LONGEST_OPENING).position(|&byte| byte == b'(');
    let Some(open) = open.filter(|_| text[0] == b'"') else { return 0 };
    let close = [b")", &text[1..open], b"\""].concat();
    find(text, &close).map_or(text.len(), |at| at + close.len())
}
