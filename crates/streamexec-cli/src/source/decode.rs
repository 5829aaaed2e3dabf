//! Source text as editors save it, turned into UTF-8 with `\n` line ends.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes a source file. `None` means that it is not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = match bytes {
        [0xff, 0xfe, 0, 0, rest @ ..] => utf32(rest, u32::from_le_bytes)?,
        [0, 0, 0xfe, 0xff, rest @ ..] => utf32(rest, u32::from_be_bytes)?,
        _ => match utf16_order(bytes) {
            Some(order) => order.decode_without_bom_handling(bytes).0.into_owned(),
            None => utf8_or_latin1(bytes),
        },
    };
    // DOS editors end a file with Ctrl-Z, and programs that write C strings with a NUL.
    let text = text.trim_end_matches(['\x1a', '\0']);
    if text.contains('\0') {
        return None;
    }
    // Joining files leaves byte-order marks at the start of later lines too.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Some(text.replace("\n\u{feff}", "\n"))
}

/// Without a byte-order mark, UTF-16 shows in the zero half of each ASCII character.
fn utf16_order(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [0xff, 0xfe, ..] => return Some(UTF_16LE),
        [0xfe, 0xff, ..] => return Some(UTF_16BE),
        _ => {}
    }
    let (units, _) = bytes.as_chunks::<2>();
    // Letters are no guide: read in the wrong order, some are common Chinese characters.
    let sign = |byte: &u8| b" \t\n\r#;(".contains(byte);
    let little = units.iter().filter(|[low, high]| sign(low) && *high == 0).count();
    let big = units.iter().filter(|[high, low]| sign(low) && *high == 0).count();
    // One such pair can be the NUL after narrow text.
    (little.max(big) > 1).then_some(if little > big { UTF_16LE } else { UTF_16BE })
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    bytes.as_chunks().0.iter().map(|&bytes| char::from_u32(unit(bytes))).collect()
}

/// A file that several people edited can hold both, so each stray byte is decoded by itself.
fn utf8_or_latin1(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text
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
