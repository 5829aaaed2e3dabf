//! PNG pictures as arrays of height, width and channels.

use std::io::{self, Cursor, Write};

use anyhow::{Result, anyhow, bail, ensure};
use png::chunk::ChunkType;
use png::{BitDepth, ColorType, DecodingError};

use super::{Array, Element, Format, Layout};
use crate::memory;

pub const MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Deflate cannot do better: two bits stand for at most 258 bytes.
const BEST_COMPRESSION: u128 = 1032;

/// The most that the decoder may allocate for itself, which is mostly one row.
const DECODER_MEMORY: usize = 1 << 30;

/// Chunks that remain valid when the pixels change: colour space, resolution, orientation and text.
const KEPT: [&[u8; 4]; 10] =
    [b"cHRM", b"cICP", b"eXIf", b"gAMA", b"iCCP", b"iTXt", b"pHYs", b"sRGB", b"tEXt", b"zTXt"];

/// The chunks that are written back with a picture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata(Vec<([u8; 4], Vec<u8>)>);

pub fn decode(bytes: Vec<u8>) -> Result<Array> {
    let limits = png::Limits { bytes: DECODER_MEMORY };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(&bytes), limits);
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);

    let info = decoder.read_header_info().map_err(explain)?;
    let (width, height) = info.size();
    let stored = u128::from(width) * u128::from(height) * info.bits_per_pixel() as u128 / 8;
    ensure!(
        stored <= bytes.len() as u128 * BEST_COMPRESSION,
        "it is truncated: its header describes {height} rows of {width} pixels, \
         more than its {} bytes can hold",
        bytes.len()
    );

    let mut reader = decoder.read_info().map_err(explain)?;
    let (color, depth) = reader.output_color_type();
    let mut shape = vec![height as usize, width as usize];
    if color.samples() > 1 {
        shape.push(color.samples());
    }
    let element = if depth == BitDepth::Sixteen { Element::U16 } else { Element::U8 };
    let layout = Layout::new(element, shape)?;
    let mut data = memory::zeroed(layout.bytes())?;
    reader.next_frame(&mut data).map_err(explain)?;
    layout.convert_byte_order(&mut data, true);

    let ignored = reader.info().is_animated().then(|| "an animation after its first image".into());
    Ok(Array { layout, data, format: Format::Png(metadata(&bytes)), ignored })
}

fn explain(error: DecodingError) -> anyhow::Error {
    match error {
        DecodingError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            anyhow!("it is truncated: it ends before the picture does")
        }
        DecodingError::LimitsExceeded => anyhow!("its rows or its metadata are too large"),
        error => anyhow!("it is a damaged PNG: {error}"),
    }
}

fn metadata(bytes: &[u8]) -> Metadata {
    let mut chunks = Vec::new();
    let mut rest = bytes.get(MAGIC.len()..).unwrap_or_default();
    while let Some((len, after)) = rest.split_first_chunk()
        && let Some((name, after)) = after.split_first_chunk()
        && let Some((data, after)) = after.split_at_checked(u32::from_be_bytes(*len) as usize)
        && let Some((_checksum, after)) = after.split_first_chunk::<4>()
        && name != b"IEND"
    {
        if KEPT.contains(&name) {
            chunks.push((*name, data.to_vec()));
        }
        rest = after;
    }
    Metadata(chunks)
}

/// Refuses an array that is not a picture.
pub fn check(layout: &Layout) -> Result<()> {
    describe(layout).map(drop)
}

/// The width, height, colour type and depth.
fn describe(layout: &Layout) -> Result<(u32, u32, ColorType, BitDepth)> {
    let depth = match layout.element() {
        Element::U8 => BitDepth::Eight,
        Element::U16 => BitDepth::Sixteen,
        other => bail!("a PNG holds u8 or u16, not {other}; an .npy file holds any type"),
    };
    let (height, width, color) = match *layout.shape() {
        [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
        [height, width, 2] => (height, width, ColorType::GrayscaleAlpha),
        [height, width, 3] => (height, width, ColorType::Rgb),
        [height, width, 4] => (height, width, ColorType::Rgba),
        _ => bail!("a PNG's shape is HEIGHTxWIDTH, or HEIGHTxWIDTHxCHANNELS with 1 to 4 channels"),
    };
    let side = |len: usize| match i32::try_from(len) {
        Ok(len @ 1..) => Ok(len.unsigned_abs()),
        _ => Err(anyhow!("a PNG's height and width run from 1 to {}", i32::MAX)),
    };
    Ok((side(width)?, side(height)?, color, depth))
}

pub fn encode(
    to: &mut dyn Write,
    layout: &Layout,
    mut data: Vec<u8>,
    kept: &Metadata,
) -> Result<()> {
    let (width, height, color, depth) = describe(layout)?;
    // The encoder holds three copies of a row.
    memory::check_available((data.len() / height as usize).saturating_mul(3))?;
    layout.convert_byte_order(&mut data, true);
    let mut encoder = png::Encoder::new(to, width, height);
    encoder.set_color(color);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header()?;
    for (name, data) in &kept.0 {
        writer.write_chunk(ChunkType(*name), data)?;
    }
    // Streaming keeps the compressed picture out of memory.
    let mut rows = writer.stream_writer_with_size(1 << 16)?;
    rows.write_all(&data)?;
    rows.finish()?;
    Ok(writer.finish()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A picture of one row, with extra chunks.
    fn row(
        width: u32,
        color: ColorType,
        bits: u8,
        chunks: &[(&[u8; 4], &[u8])],
        data: &[u8],
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width, 1);
        encoder.set_color(color);
        encoder.set_depth(BitDepth::from_u8(bits).unwrap());
        if color == ColorType::Indexed {
            encoder.set_palette(&[10, 20, 30, 40, 50, 60][..]);
        }
        let mut writer = encoder.write_header().unwrap();
        for (name, data) in chunks {
            writer.write_chunk(ChunkType(**name), data).unwrap();
        }
        writer.write_image_data(data).unwrap();
        writer.finish().unwrap();
        bytes
    }

    /// An 8-bit grey picture whose filtered rows are stored as given, whatever the header says.
    fn stored(side: u32, interlaced: bool, rows: &[u8]) -> Vec<u8> {
        let (mut a, mut b) = (1u32, 0u32);
        for &byte in rows {
            a = (a + u32::from(byte)) % 65521;
            b = (b + a) % 65521;
        }
        let len = rows.len() as u16;
        let (start, sum) = ([0x78, 1, 1], (b << 16 | a).to_be_bytes());
        let zlib = [&start[..], &len.to_le_bytes(), &(!len).to_le_bytes(), rows, &sum].concat();
        let mut info = png::Info::with_size(side, side);
        info.interlaced = interlaced;
        let mut bytes = Vec::new();
        let mut writer = png::Encoder::with_info(&mut bytes, info).unwrap().write_header().unwrap();
        writer.write_chunk(png::chunk::IDAT, &zlib).unwrap();
        drop(writer);
        bytes
    }

    fn read(bytes: Vec<u8>) -> (String, Vec<u8>) {
        let array = decode(bytes).unwrap();
        (array.layout.to_string(), array.data)
    }

    #[test]
    fn grey_of_few_bits_is_stretched_to_eight() {
        for (bits, data, expected) in
            [(1, 0x40, [0, 255]), (2, 0x70, [85, 255]), (4, 0x2f, [34, 255])]
        {
            let picture = row(2, ColorType::Grayscale, bits, &[], &[data]);
            assert_eq!(read(picture), ("u8:1x2".into(), expected.to_vec()));
        }
    }

    #[test]
    fn a_palette_becomes_its_colours() {
        let picture = row(2, ColorType::Indexed, 1, &[], &[0x80]);
        assert_eq!(read(picture), ("u8:1x2x3".into(), vec![40, 50, 60, 10, 20, 30]));
    }

    #[test]
    fn transparency_adds_an_alpha_channel() {
        let picture = row(2, ColorType::Indexed, 8, &[(b"tRNS", &[9])], &[0, 1]);
        assert_eq!(read(picture), ("u8:1x2x4".into(), vec![10, 20, 30, 9, 40, 50, 60, 255]));
        let picture = row(2, ColorType::Grayscale, 8, &[(b"tRNS", &[0, 7])], &[7, 8]);
        assert_eq!(read(picture), ("u8:1x2x2".into(), vec![7, 0, 8, 255]));
    }

    #[test]
    fn sixteen_bits_arrive_in_native_order() {
        let picture = row(1, ColorType::Grayscale, 16, &[], &[1, 2]);
        assert_eq!(read(picture), ("u16:1x1".into(), 0x0102u16.to_ne_bytes().to_vec()));
    }

    #[test]
    fn interlaced_passes_are_put_in_place() {
        let passes = [0, 1, 0, 3, 0, 7, 9, 0, 2, 0, 8, 0, 4, 5, 6];
        assert_eq!(read(stored(3, true, &passes)), ("u8:3x3".into(), (1..=9).collect()));
    }

    #[test]
    fn a_header_that_claims_more_than_the_file_holds_is_refused() {
        let error = decode(stored(2_000_000, false, &[0, 1])).unwrap_err().to_string();
        assert!(error.contains("2000000 rows"), "{error}");
        assert!(decode(stored(3, false, &[0, 1, 2, 3])).is_err());
    }

    #[test]
    fn a_damaged_or_truncated_picture_is_never_misread() {
        let whole = stored(2, false, &[0, 1, 2, 0, 3, 4]);
        for at in MAGIC.len()..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x10;
            for array in [flipped, whole[..at].to_vec()].into_iter().filter_map(|b| decode(b).ok())
            {
                assert_eq!(array.data, [1, 2, 3, 4], "byte {at}");
            }
        }
    }

    #[test]
    fn every_picture_that_is_written_is_read_back() {
        for element in [Element::U8, Element::U16] {
            for shape in [vec![3, 5], vec![3, 5, 2], vec![3, 5, 3], vec![3, 5, 4]] {
                let layout = Layout::new(element, shape).unwrap();
                let data: Vec<u8> = (0..layout.bytes() as u8).collect();
                let mut bytes = Vec::new();
                encode(&mut bytes, &layout, data.clone(), &Metadata::default()).unwrap();
                assert_eq!(read(bytes), (layout.to_string(), data));
            }
        }
    }

    #[test]
    fn writing_back_keeps_colour_space_and_text() {
        let chunks: [(_, &[u8]); 2] = [(b"gAMA", &[0, 0, 177, 143]), (b"tEXt", b"Author\0Ada")];
        let array = decode(row(1, ColorType::Rgb, 8, &chunks, &[1, 2, 3])).unwrap();
        let mut bytes = Vec::new();
        array.format.write(&mut bytes, &array.layout, array.data).unwrap();
        assert_eq!(metadata(&bytes).0, chunks.map(|(name, data)| (*name, data.to_vec())));
    }
}
