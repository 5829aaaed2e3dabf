//! What the manual promises beyond `encoding_rs`, which reads UTF-8 and whatever has a byte-order mark.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Recognizes UTF-16 that has no byte-order mark, by the zero half of ASCII's spaces and signs.
pub fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let [little, big] = [0, 1].map(|low| {
        let is_sign = |pair: &&[u8; 2]| b" \t\n\r#;(".contains(&pair[low]) && pair[1 - low] == 0;
        bytes.as_chunks().0.iter().filter(is_sign).count()
    });
    (little.max(big) > 1).then_some(if little > big { UTF_16LE } else { UTF_16BE })
}

/// Reads UTF-8, and takes each byte that is not valid there as Latin-1.
pub fn utf8_or_latin1(bytes: &[u8]) -> String {
    let latin1 = |bytes| WINDOWS_1252.decode_without_bom_handling(bytes).0;
    bytes.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), latin1(chunk.invalid())]).collect()
}
