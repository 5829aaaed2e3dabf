//! NumPy's `.npy` format, versions 1 to 3.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, TypeChar};

use super::{Array, Class, Element, Format, Layout, npy_header};
use crate::report::count;

pub const MAGIC: &[u8] = b"\x93NUMPY";

const CLASSES: [(TypeChar, Class); 4] = [
    (TypeChar::Int, Class::Signed),
    (TypeChar::Uint, Class::Unsigned),
    (TypeChar::Float, Class::Float),
    (TypeChar::Bool, Class::Bool),
];

/// How a file orders its elements and their bytes. The default is C order, little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    fortran: bool,
    big_endian: bool,
}

pub fn decode(mut bytes: Vec<u8>) -> Result<Array> {
    let (header, start) = npy_header::read(&bytes)?;
    let (element, big_endian) = element_of(&header.dtype())?;
    let order = Order { fortran: header.order() == npyz::Order::Fortran, big_endian };
    let shape = header.shape().iter().map(|&len| len.try_into().unwrap_or(usize::MAX));
    let layout = Layout::new(element, shape.collect())?;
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

/// The element type, and whether it is big-endian.
fn element_of(dtype: &DType) -> Result<(Element, bool)> {
    let DType::Plain(descr) = dtype else { bail!("it holds a structured array") };
    let class = CLASSES.into_iter().find(|(letter, _)| *letter == descr.type_char());
    let Some(element) = class.and_then(|(_, class)| Element::new(class, descr.num_bytes()?)) else {
        let what = match descr.type_char() {
            TypeChar::Complex => "complex numbers",
            TypeChar::Object => "Python objects",
            TypeChar::ByteStr | TypeChar::UnicodeStr => "strings",
            TypeChar::DateTime | TypeChar::TimeDelta => "times",
            _ => "values",
        };
        bail!(
            "it holds {what} of NumPy type \"{descr}\", which is not supported\n  \
             help: convert it with `astype` or `view`; the types are {}",
            Element::NAMES
        );
    };
    Ok((element, descr.endianness() == Endianness::Big))
}

/// Writes version 1, with the header spelled as NumPy spells it. npyz's writer spells the shape
/// differently, and takes the data one typed element at a time.
pub fn encode(to: &mut dyn Write, layout: &Layout, data: Vec<u8>, order: Order) -> Result<()> {
    let element = layout.element();
    let mark = match (element.size(), order.big_endian) {
        (1, _) => '|',
        (_, true) => '>',
        (_, false) => '<',
    };
    let (letter, _) =
        CLASSES.iter().find(|entry| entry.1 == element.class()).context("no type code")?;
    let descr = format!("{mark}{}{}", letter.to_str(), element.size());
    let lengths: Vec<_> = layout.shape().iter().map(usize::to_string).collect();
    let shape = lengths.join(", ") + if lengths.len() == 1 { "," } else { "" };
    let fortran = if order.fortran { "True" } else { "False" };
    let text = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}");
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
    fn a_shape_whose_product_overflows_is_refused() {
        let huge = "(4294967296, 4294967296, 2)";
        assert!(refusal(file(1, "<f4", "False", huge, &[])).contains("larger than any memory"));
    }

    #[test]
    fn every_true_is_one() {
        for descr in ["|b1", "?"] {
            let array = decode(file(1, descr, "False", "(3,)", &[0, 1, 255])).unwrap();
            assert_eq!(array.data, [0, 1, 1]);
        }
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
