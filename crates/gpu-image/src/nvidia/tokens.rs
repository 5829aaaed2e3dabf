//! Splits PTX into words, strings and punctuation, and skips comments.

use crate::error::{ReadError, Result};

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    source: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        Self { source, at: 0 }
    }

    /// How many bytes have been consumed.
    pub(super) fn offset(&self) -> usize {
        self.at
    }

    /// An error that names the current line.
    pub(super) fn error(&self, reason: &str) -> ReadError {
        let line = 1 + self.source[..self.at].iter().filter(|&&byte| byte == b'\n').count();
        ReadError::Damaged(format!("line {line}: {reason}"))
    }

    /// The next token, or `None` at the end.
    pub(super) fn advance(&mut self) -> Result<Option<&'a [u8]>> {
        loop {
            let rest = &self.source[self.at..];
            let run = |more: fn(u8) -> bool| 1 + rest[1..].iter().take_while(|&&b| more(b)).count();
            let (len, is_token) = match rest {
                [] => return Ok(None),
                [b'/', b'/', ..] | [b'#', ..] | [b'@', b'@', ..] => (run(|b| b != b'\n'), false),
                [b'/', b'*', body @ ..] => match body.windows(2).position(|pair| pair == b"*/") {
                    Some(len) => (len + 4, false),
                    None => return Err(self.error("a comment does not end")),
                },
                [b'"', body @ ..] => match string_len(body) {
                    Some(len) => (len + 2, true),
                    None => return Err(self.error("a string does not end")),
                },
                [b'0'..=b'9', ..] => (run(|b| is_word(b) || b == b'.'), true),
                [first, ..] if first.is_ascii_whitespace() => (1, false),
                // A dot starts a new word, since `.ptr.global` and `.ptr .global` mean the same.
                [first, ..] if is_word(*first) || b".%".contains(first) => (run(is_word), true),
                _ => (1, true),
            };
            self.at += len;
            if is_token {
                return Ok(Some(&rest[..len]));
            }
        }
    }

    /// The next token, which must exist because the statement is not complete yet.
    pub(super) fn require(&mut self) -> Result<&'a [u8]> {
        self.advance()?.ok_or_else(|| self.error("the text ends inside a statement"))
    }

    /// Consumes the next token if it equals `token`, and returns whether it did.
    pub(super) fn accept(&mut self, token: &[u8]) -> Result<bool> {
        let mut ahead = self.clone();
        let found = ahead.advance()? == Some(token);
        if found {
            *self = ahead;
        }
        Ok(found)
    }

    pub(super) fn number(&mut self) -> Result<u64> {
        let token = self.require()?;
        let (digits, radix) = match token.strip_suffix(b"U").unwrap_or(token) {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        let number = str::from_utf8(digits).ok().and_then(|s| u64::from_str_radix(s, radix).ok());
        number.ok_or_else(|| self.error("expected a number"))
    }

    /// Skips to the bracket that closes the `open` just consumed. Returns the number of
    /// comma-separated items directly inside.
    pub(super) fn close(&mut self, open: u8, close: u8) -> Result<u64> {
        let (mut depth, mut items) = (1usize, 1);
        while depth > 0 {
            match *self.require()? {
                [mark] if mark == open => depth += 1,
                [mark] if mark == close => depth -= 1,
                [b','] if depth == 1 => items += 1,
                _ => {}
            }
        }
        Ok(items)
    }
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

fn string_len(body: &[u8]) -> Option<usize> {
    let mut escaped = false;
    body.iter().position(|&byte| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    })
}
