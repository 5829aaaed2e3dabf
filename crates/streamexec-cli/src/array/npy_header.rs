//! Reads the header of an `.npy` file, with npyz.
//!
//! npyz allocates whatever length a header claims, and parses only the spelling that NumPy writes
//! today. So the length is checked here first, and older spellings are brought up to date.

use anyhow::{Context, Result, bail, ensure};
use npyz::NpyHeader;

use super::npy::MAGIC;

/// NumPy's own limit, which here does not count the padding.
const MAX_TEXT: usize = 10_000;

/// Returns the header, and the offset of the data.
pub fn read(bytes: &[u8]) -> Result<(NpyHeader, usize)> {
    const SHORT: &str = "it is truncated: it ends inside its header";
    let (len, rest) = match bytes.get(MAGIC.len()..).context(SHORT)? {
        [1, _, a, b, rest @ ..] => (usize::from(u16::from_le_bytes([*a, *b])), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest),
        [major @ (0 | 4..), minor, ..] => {
            bail!("it has .npy version {major}.{minor}, and only versions 1 to 3 are known")
        }
        _ => bail!(SHORT),
    };
    let (text, data) = rest.split_at_checked(len).context(SHORT)?;
    // Left unnoticed, this would shift every value by a byte.
    ensure!(
        !(text.ends_with(b"\r") && data.starts_with(b"\n")),
        "it is damaged: its line ends were converted, as if it were text"
    );
    Ok((parse(text)?, bytes.len() - data.len()))
}

fn parse(text: &[u8]) -> Result<NpyHeader> {
    // Some writers pad with NULs, or with text after the dictionary.
    let end = text.iter().rposition(|&byte| byte == b'}').map_or(text.len(), |at| at + 1);
    let text = text[..end].trim_ascii();
    let count = |wanted: &[u8]| text.iter().filter(|byte| wanted.contains(byte)).count();
    ensure!(
        count(b"[") == 0,
        "it holds a structured array, which is not supported\n  \
         help: save each field as an array of its own"
    );
    ensure!(text.len() <= MAX_TEXT, "its header is damaged: it is {} bytes long", text.len());
    // A plain array's header has one dictionary and one tuple. Parsing nested ones takes npyz
    // exponential time.
    ensure!(count(b"{(") <= 2, "its header is damaged: it has nested values");

    let text = modernize(&String::from_utf8_lossy(text));
    let file = [MAGIC, &[2, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    NpyHeader::from_reader(&file[..]).context("its header is damaged")
}

/// Rewrites what NumPy reads but npyz does not: Python 2's `3L` and `u'text'`, line breaks, and
/// types with no explicit byte order.
fn modernize(text: &str) -> String {
    let native = npyz::Endianness::of_machine().to_str();
    let mut parts: Vec<String> = Vec::new();
    for (index, part) in text.split(['\'', '"']).enumerate() {
        let is_quoted = index % 2 == 1;
        parts.push(if !is_quoted {
            part.trim_end_matches('u').replace(['L', '\r', '\n'], " ")
        } else if index >= 2 && parts[index - 2] == "descr" && !part.starts_with(['<', '>']) {
            format!("{native}{}", part.trim_start_matches(['|', '=']))
        } else {
            part.into()
        });
    }
    parts.join("'").replace("?'", "b1'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_header_means_the_same() {
        for text in [
            "{'descr': '<f4', 'fortran_order': True, 'shape': (3, 4), }   \n",
            "{'descr': '<f4', 'fortran_order': True, 'shape': (3L, 4L), }\0\0",
            "{u'descr': u'=f4', u'fortran_order': True, u'shape': (3, 4,)}",
            " {\"shape\":(3,4),\n\t\"fortran_order\" : True,\"descr\":\"f4\"}",
        ] {
            let header = parse(text.as_bytes()).unwrap();
            let found = (header.dtype().descr(), header.order(), header.shape());
            assert_eq!(found, ("'<f4'".into(), npyz::Order::Fortran, &[3, 4][..]), "{text}");
        }
    }

    #[test]
    fn a_bad_header_is_refused_with_its_cause() {
        let shaped =
            |shape: &str| format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}");
        for (text, cause) in [
            ("{'descr': '<f4', 'shape': (3,)}", "'fortran_order'"),
            ("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (3,)}", "structured"),
            (&shaped("(-3,)"), "negative"),
            (&shaped("(99999999999999999999999,)"), "larger than"),
            (&shaped("(3 4)"), "could not parse"),
            (&shaped(&"(".repeat(100)), "nested"),
            (&shaped(&"1".repeat(20_000)), "bytes long"),
            ("{'fortran_order': 1}", "not a bool"),
            ("{'descr': '<f4", "could not parse"),
        ] {
            let error = format!("{:#}", parse(text.as_bytes()).err().unwrap());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
