//! Reads text as editors save it, a line at a time.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// What is kept of a line. Its first tokens lie far before that.
const LONGEST: usize = 1 << 20;
/// How much of a file is looked at to tell its encoding.
const SAMPLE: u64 = 4096;

/// The lines of UTF-8, UTF-16 or Latin-1 text, with any line ends.
pub struct Lines<'a> {
    bytes: io::Bytes<Box<dyn BufRead + Send + 'a>>,
    is_after_return: bool,
    number: usize,
}

impl<'a> Lines<'a> {
    /// Reads the start of the text, to tell its encoding.
    pub fn new(mut input: impl Read + Send + 'a) -> io::Result<Self> {
        let mut sample = Vec::new();
        input.by_ref().take(SAMPLE).read_to_end(&mut sample)?;
        // With no byte-order mark, UTF-16 shows in the zero half of each space and line end.
        let count = |zero: usize| {
            let is_blank = |unit: &&[u8; 2]| unit[zero] == 0 && b" \n\r".contains(&unit[1 - zero]);
            sample.as_chunks().0.iter().filter(is_blank).count()
        };
        let wide = match (&sample[..], count(1), count(0)) {
            ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], ..) => {
                return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
            }
            ([0xff, 0xfe, ..], ..) => Some(UTF_16LE),
            ([0xfe, 0xff, ..], ..) => Some(UTF_16BE),
            (_, little, big) if little.max(big) > 1 => {
                Some(if little > big { UTF_16LE } else { UTF_16BE })
            }
            _ => None,
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        let decoded = decoder
            .encoding(wide)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(sample).chain(input));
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
                // Runs of blanks give no tokens, so they must not use up what is kept.
                (b' ' | b'\t', _) if line.last() == Some(&b' ') => {}
                _ => line.extend((line.len() < LONGEST).then_some(byte)),
            }
        };
        // DOS editors end a file with Ctrl-Z, and programs that write C strings with a NUL.
        while !has_end && line.pop_if(|byte| matches!(byte, 0 | 0x1a)).is_some() {}
        if line.contains(&0) {
            return Err(io::Error::other(format!(
                "line {} holds a NUL, so it is not text",
                self.number
            )));
        }
        // A file that several people edited can hold both, so each stray byte is decoded by itself.
        let latin = |bytes| WINDOWS_1252.decode_without_bom_handling(bytes).0;
        let parts =
            line.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), latin(chunk.invalid())]);
        Ok((has_end || !line.is_empty()).then(|| parts.collect()))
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
        let text = format!("{}first {}\nnext", " ".repeat(2 * LONGEST), "x".repeat(2 * LONGEST));
        let lines = lines(text.as_bytes()).unwrap();
        assert!(
            lines[0].starts_with(" first x") && lines[0].len() == LONGEST && lines[1] == "next"
        );
    }

    #[test]
    fn an_empty_file_has_no_line_and_binary_data_is_refused() {
        assert!(lines(b"").unwrap().is_empty() && lines(b"\xef\xbb\xbf").unwrap().is_empty());
        assert!(lines(b"ok\nPK\x03\x04\0\x01").unwrap_err().to_string().contains("line 2"));
    }
}
