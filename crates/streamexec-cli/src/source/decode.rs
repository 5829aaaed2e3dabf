//! Source text as editors save it, turned into UTF-8 with `\n` line ends.

use encoding_rs::UTF_8;
use streamexec_command_kit::text::{unmarked_utf16, utf8_or_latin1};

/// Decodes a source file. `None` means that it is not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = match UTF_8.decode(bytes) {
        (text, _, false) if !text.trim_end_matches('\0').contains('\0') => text.into_owned(),
        _ => other_encodings(bytes)?,
    };
    // DOS editors end a file with Ctrl-Z, and programs that write C strings with a NUL. Joining files
    // leaves byte-order marks at the start of later lines.
    let text = text.trim_end_matches(['\x1a', '\0']).trim_start_matches('\u{feff}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    (!text.contains('\0')).then_some(text)
}

/// What the manual promises beyond that call: UTF-32, UTF-16 with no mark, and Latin-1.
fn other_encodings(bytes: &[u8]) -> Option<String> {
    let utf32 = |unit: fn([u8; 4]) -> u32| {
        bytes.as_chunks().0.iter().map(move |&it| char::from_u32(unit(it)))
    };
    match (bytes, unmarked_utf16(bytes)) {
        ([0xff, 0xfe, 0, 0, ..], _) => utf32(u32::from_le_bytes).collect(),
        ([0, 0, 0xfe, 0xff, ..], _) => utf32(u32::from_be_bytes).collect(),
        (_, Some(utf16)) => Some(utf16.decode(bytes).0.into()),
        (_, None) => Some(utf8_or_latin1(bytes)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "// café\n#define A \\\n  1\n";

    #[test]
    fn every_encoding_and_line_end_gives_the_clean_text() {
        for end in ["\n", "\r\n", "\r"] {
            let plain = CLEAN.replace('\n', end);
            let marked = format!("\u{feff}{plain}");
            let mut files: Vec<Vec<u8>> = vec![
                plain.chars().map(|c| c as u8).collect(),
                format!("{plain}\x1a").into(),
                format!("{plain}\0").into(),
                marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
                marked.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
            ];
            for text in [&plain, &marked] {
                files.push(text.clone().into());
                files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
                files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
            }
            for file in files {
                assert_eq!(decode(&file).as_deref(), Some(CLEAN), "{file:?}");
            }
        }
    }

    #[test]
    fn unmarked_utf16_is_recognised_under_a_long_chinese_comment() {
        let text = format!("//{}\nint x;\n", "一个核函数".repeat(200));
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(decode(&bytes).unwrap() == text);
    }

    #[test]
    fn utf8_survives_beside_latin1() {
        assert_eq!(decode(b"\"\xc3\xa9\" // \xe9").unwrap(), "\"é\" // é");
    }

    #[test]
    fn binary_data_is_not_text() {
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0"), None);
    }
}
