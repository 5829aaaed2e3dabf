//! Reads text as editors save it, a line at a time.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use streamexec_command_kit::text::{unmarked_utf16, utf8_or_latin1};

/// The bytes of a line that are kept. The tokens that count come long before this limit.
const MAX_LINE: usize = 1 << 20;
/// The bytes that are examined to recognize UTF-16 that has no byte-order mark.
const SAMPLE: u64 = 4096;

/// An iterator over the lines of UTF-8, UTF-16 or Latin-1 text, with any line ends.
///
/// A line is cut off after 1 MiB, and blanks that follow a space are dropped. A line with a NUL is
/// an error.
///
/// ```
/// let lines = gpu_embed::Lines::new(&b"caf\xe9\r\n\r\ntea"[..])?;
/// assert_eq!(lines.collect::<Result<Vec<_>, _>>()?, ["café", "", "tea"]);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Lines<'a> {
    bytes: io::Bytes<Box<dyn BufRead + Send + 'a>>,
    is_after_return: bool,
    number: usize,
}

impl<'a> Lines<'a> {
    /// Wraps a file, a pipe or any other reader.
    ///
    /// # Errors
    /// If the start of the input cannot be read.
    pub fn new(mut input: impl Read + Send + 'a) -> io::Result<Self> {
        let mut start = Vec::new();
        input.by_ref().take(SAMPLE).read_to_end(&mut start)?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(unmarked_utf16(&start))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(start).chain(input));
        let reader: Box<dyn BufRead + Send> = Box::new(BufReader::new(decoded));
        Ok(Self { bytes: reader.bytes(), is_after_return: false, number: 0 })
    }

    fn read(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        self.number += 1;
        let has_end = loop {
            let Some(byte) = self.bytes.next().transpose()? else { break false };
            match (byte, std::mem::replace(&mut self.is_after_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\n' | b'\r', _) => break true,
                // Repeated blanks produce no tokens, so they must not count towards `MAX_LINE`.
                (b' ' | b'\t', _) if line.last() == Some(&b' ') => {}
                _ => line.extend((line.len() < MAX_LINE).then_some(byte)),
            }
        };
        // DOS editors end a file with Ctrl-Z, and programs that write C strings with a NUL.
        while !has_end && line.pop_if(|byte| matches!(byte, 0 | 0x1a)).is_some() {}
        if line.contains(&0) {
            return Err(io::Error::other(format!(
                "line {} holds a NUL, so it is not UTF-8, UTF-16 or Latin-1 text",
                self.number
            )));
        }
        Ok((has_end || !line.is_empty()).then(|| utf8_or_latin1(&line)))
    }
}

impl Iterator for Lines<'_> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl std::fmt::Debug for Lines<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Lines(after {})", self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: &[u8]) -> io::Result<Vec<String>> {
        Lines::new(bytes)?.collect()
    }

    #[test]
    fn every_encoding_and_line_end_gives_the_same_lines() {
        let clean = ["a café here", "", "last one"];
        for (end, last) in [("\n", "\n"), ("\r\n", "\r\n"), ("\r", ""), ("\n", "\n\x1a")] {
            let plain = clean.join(end) + last;
            let mut files: Vec<Vec<u8>> = vec![plain.chars().map(|c| c as u8).collect()];
            for text in [format!("\u{feff}{plain}"), plain] {
                files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
                files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
                files.push(text.into());
            }
            files.iter().for_each(|file| assert_eq!(lines(file).unwrap(), clean, "{file:?}"));
        }
    }

    #[test]
    fn an_overlong_line_is_cut_and_the_next_is_whole() {
        let text = format!("{}first {}\nnext", " ".repeat(2 * MAX_LINE), "x".repeat(2 * MAX_LINE));
        let lines = lines(text.as_bytes()).unwrap();
        assert!(
            lines[0].starts_with(" first x") && lines[0].len() == MAX_LINE && lines[1] == "next"
        );
    }

    #[test]
    fn an_empty_file_has_no_line_and_binary_data_is_refused() {
        assert!(lines(b"").unwrap().is_empty() && lines(b"\xef\xbb\xbf").unwrap().is_empty());
        assert!(lines(b"ok\nPK\x03\x04\0\x01").unwrap_err().to_string().contains("line 2"));
        let utf32 = lines(b"\xff\xfe\0\0a\0\0\0").unwrap_err();
        assert!(utf32.to_string().contains("not UTF-8, UTF-16 or Latin-1"));
    }
}
