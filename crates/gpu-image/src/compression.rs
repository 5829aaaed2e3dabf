//! Decompresses the entries of containers, if the `decompress` feature is on.

use crate::budget::Budget;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Lz4,
    Zlib,
    Zstd,
}

/// Decompresses to exactly `len` bytes. Without the `decompress` feature it returns `None`.
#[cfg(not(feature = "decompress"))]
pub(crate) fn decompress(
    _: Method,
    _: &[u8],
    len: u64,
    budget: &Budget,
) -> Result<Option<Vec<u8>>> {
    budget.spend(len).map(|()| None)
}

/// Decompresses to exactly `len` bytes. Without the `decompress` feature it returns `None`.
#[cfg(feature = "decompress")]
pub(crate) fn decompress(
    method: Method,
    compressed: &[u8],
    len: u64,
    budget: &Budget,
) -> Result<Option<Vec<u8>>> {
    use crate::error::ReadError;

    budget.spend(len)?;
    let damaged =
        |why: String| ReadError::Damaged(format!("its compressed code is broken ({why})"));
    let len = usize::try_from(len).map_err(|error| damaged(error.to_string()))?;
    let decompressed = match method {
        Method::Lz4 => lz4(compressed, len),
        Method::Zlib => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(compressed, len)
            .map_err(|error| error.to_string()),
        Method::Zstd => zstd(compressed, len),
    };
    match decompressed.map_err(damaged)? {
        decompressed if decompressed.len() == len => Ok(Some(decompressed)),
        _ => Err(damaged(format!("it does not unpack to the {len} bytes announced"))),
    }
}

#[cfg(feature = "decompress")]
fn lz4(compressed: &[u8], len: usize) -> Result<Vec<u8>, String> {
    // LZ4 expands by at most 255 times, which bounds the allocation if `len` is wrong.
    let mut decompressed = vec![0; len.min(compressed.len().saturating_mul(255))];
    let written = lz4_flex::block::decompress_into(compressed, &mut decompressed);
    decompressed.truncate(written.map_err(|error| error.to_string())?);
    Ok(decompressed)
}

#[cfg(feature = "decompress")]
fn zstd(compressed: &[u8], len: usize) -> Result<Vec<u8>, String> {
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    let (mut compressed, mut decoder, mut decompressed) =
        (compressed, FrameDecoder::new(), Vec::new());
    decoder.init(&mut compressed).map_err(|error| error.to_string())?;
    // A streaming reader would first fill a whole window, whose size the file chooses.
    let limit = BlockDecodingStrategy::UptoBytes(len.saturating_add(1));
    if !decoder.decode_blocks(&mut compressed, limit).map_err(|error| error.to_string())? {
        return Err(format!("it unpacks to more than the {len} bytes announced"));
    }
    decoder.collect_to_writer(&mut decompressed).map_err(|error| error.to_string())?;
    Ok(decompressed)
}
