//! NumPy's `.npy` format, versions 1 to 3.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use super::npy_header::Header;
use super::{Array, Class, Element, Format, Layout};
use crate::report::count;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Far above any header of a supported type, which is at most about 1,500 bytes.
const MAX_HEADER: usize = 1 << 20;

const CLASSES: [(char, Class); 4] =
    [('i', Class::Signed), ('u', Class::Unsigned), ('f', Class::Float), ('b', Class::Bool)];

/// How a file orders its elements and their bytes. The default is C order, little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    fortran: bool,
    big_endian: bool,
}

pub fn decode(mut bytes: Vec<u8>) -> Result<Array> {
    let (header, start) = read_header(&bytes)?;
    let (element, big_endian) = parse_type(&header.descr)?;
    let order = Order { fortran: header.fortran_order, big_endian };
    let layout = Layout::new(element, header.shape)?;
    let (needed, held) = (layout.bytes(), bytes.len() - start);
    ensure!(
        needed <= held,
        "it is truncated: its header describes {layout}, which is {}, but it holds {held}",
        count(needed, "byte")
    );
    let ignored =
        (held > needed).then(|| format!("{} after its array", count(held - needed, "byte")));

    bytes.truncate(start + needed);
    bytes.drain(..start);
    layout.convert_byte_order(&mut bytes, big_endian);
    if element.class() == Class::Bool {
        // NumPy takes any byte but 0 as true, and C++ allows only 1.
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    let data = if order.fortran { layout.fortran_to_c(bytes)? } else { bytes };
    Ok(Array { layout, data, format: Format::Npy(order), ignored })
}

/// The header, and the offset of the data.
fn read_header(bytes: &[u8]) -> Result<(Header, usize)> {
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
    ensure!(len <= MAX_HEADER, "its header is damaged: it is {len} bytes long");
    // Left unnoticed, this would shift every value by a byte.
    ensure!(
        !(text.ends_with(b"\r") && data.starts_with(b"\n")),
        "it is damaged: its line ends were converted, as if it were text"
    );
    Ok((Header::parse(&String::from_utf8_lossy(text))?, bytes.len() - data.len()))
}

/// The element type of a string such as `>f4`, and whether it is big-endian.
fn parse_type(descr: &str) -> Result<(Element, bool)> {
    let big_endian =
        descr.starts_with('>') || cfg!(target_endian = "big") && !descr.starts_with('<');
    let code = match descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr) {
        "?" => "b1",
        code => code,
    };
    let element = CLASSES
        .into_iter()
        .find_map(|(letter, class)| Element::new(class, code.strip_prefix(letter)?.parse().ok()?));
    let Some(element) = element else {
        let what = match code.chars().next() {
            Some('c') => "complex numbers",
            Some('O') => "Python objects",
            Some('S' | 'U') => "strings",
            Some('M' | 'm') => "times",
            _ => "values",
        };
        bail!(
            "it holds {what} of NumPy type {descr:?}, which is not supported\n  \
             help: convert it with `astype` or `view`; the types are {}",
            Element::NAMES
        );
    };
    Ok((element, big_endian))
}

pub fn encode(to: &mut dyn Write, layout: &Layout, data: Vec<u8>, order: Order) -> Result<()> {
    let element = layout.element();
    let mark = match (element.size(), order.big_endian) {
        (1, _) => '|',
        (_, true) => '>',
        (_, false) => '<',
    };
    let (letter, _) =
        CLASSES.iter().find(|entry| entry.1 == element.class()).context("no type code")?;
    let descr = format!("{mark}{letter}{}", element.size());
    let text =
        Header { descr, fortran_order: order.fortran, shape: layout.shape().to_vec() }.to_text();
    // Spaces and a line end pad the header, so that the data starts at a multiple of 64.
    let before = MAGIC.len() + 4;
    let len = (before + text.len() + 1).next_multiple_of(64) - before;

    let mut data = if order.fortran { layout.c_to_fortran(data)? } else { data };
    layout.convert_byte_order(&mut data, order.big_endian);
    to.write_all(MAGIC)?;
    to.write_all(&[1, 0])?;
    to.write_all(&u16::try_from(len)?.to_le_bytes())?;
    writeln!(to, "{text:width$}", width = len - 1)?;
    Ok(to.write_all(&data)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text =
            format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}}}\n");
        let len = (text.len() as u32).to_le_bytes();
        [MAGIC, &[version, 0], &len[..if version == 1 { 2 } else { 4 }], text.as_bytes(), data]
            .concat()
    }

    fn refusal(bytes: Vec<u8>) -> String {
        decode(bytes).unwrap_err().to_string()
    }

    #[test]
    fn big_endian_fortran_files_of_every_version_become_native_c_order() {
        let stored = [1u16, 4, 2, 5, 3, 6].map(u16::to_be_bytes).concat();
        for version in 1..=3 {
            let array = decode(file(version, ">u2", "True", "(2, 3)", &stored)).unwrap();
            assert_eq!(array.layout.to_string(), "u16:2x3");
            assert_eq!(array.data, [1u16, 2, 3, 4, 5, 6].map(u16::to_ne_bytes).concat());
        }
    }

    #[test]
    fn arrays_with_no_axes_or_no_elements_are_read() {
        assert_eq!(decode(file(1, "|i1", "False", "()", &[7])).unwrap().data, [7]);
        assert_eq!(decode(file(1, "<f8", "True", "(3, 0, 2)", &[])).unwrap().data, [0u8; 0]);
    }

    #[test]
    fn every_true_is_one() {
        assert_eq!(decode(file(1, "|b1", "False", "(3,)", &[0, 1, 255])).unwrap().data, [0, 1, 1]);
    }

    #[test]
    fn data_after_the_array_is_left_out_and_reported() {
        let array = decode(file(1, "|u1", "False", "(1,)", &[1, 2, 3])).unwrap();
        assert_eq!(
            (array.data, array.ignored.unwrap()),
            (vec![1], "2 bytes after its array".into())
        );
    }

    #[test]
    fn a_header_that_claims_more_than_the_file_holds_is_refused() {
        assert!(
            refusal(file(1, "<f8", "True", "(9000000, 9000000)", &[0; 8])).contains("truncated")
        );
        assert!(refusal([MAGIC, b"\x02\0\xff\xff\xff\xff{"].concat()).contains("truncated"));
        let whole = file(2, "<f4", "False", "(2,)", &[0; 8]);
        for len in MAGIC.len()..whole.len() {
            assert!(refusal(whole[..len].to_vec()).contains("truncated"), "{len}");
        }
    }

    #[test]
    fn unsupported_types_and_versions_are_named() {
        assert!(refusal(file(1, "<c8", "False", "()", &[0; 8])).contains("complex"));
        assert!(refusal(file(1, "<f16", "False", "()", &[0; 16])).contains("\"<f16\""));
        assert!(refusal(file(1, "|O", "False", "()", &[0; 8])).contains("objects"));
        assert!(refusal(file(4, "<f4", "False", "()", &[0; 4])).contains("version 4.0"));
    }

    #[test]
    fn converted_line_ends_are_noticed() {
        let mut bytes = file(1, "|u1", "False", "(2,)", &[1, 2]);
        bytes.insert(bytes.len() - 3, b'\r');
        assert!(refusal(bytes).contains("line ends"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_written_is_read_back(
            element in prop::sample::select(Element::all().collect::<Vec<_>>()),
            shape in prop::collection::vec(0..5usize, 0..5),
            (fortran, big_endian) in any::<(bool, bool)>(),
        ) {
            let layout = Layout::new(element, shape).unwrap();
            let limit = if element.class() == Class::Bool { 2 } else { 251 };
            let data: Vec<u8> = (0..layout.bytes()).map(|i| (i % limit) as u8).collect();
            let mut bytes = Vec::new();
            encode(&mut bytes, &layout, data.clone(), Order { fortran, big_endian }).unwrap();
            prop_assert_eq!((bytes.len() - data.len()) % 64, 0);
            let array = decode(bytes).unwrap();
            prop_assert_eq!((array.layout, array.data), (layout, data));
        }

        #[test]
        fn a_damaged_byte_gives_an_error_or_a_whole_array(at: prop::sample::Index, byte: u8) {
            let mut bytes = file(1, ">i2", "True", "(2, 3)", &[1; 12]);
            *at.get_mut(&mut bytes) = byte;
            if let Ok(array) = decode(bytes) {
                prop_assert_eq!(array.data.len(), array.layout.bytes());
            }
        }
    }
}
