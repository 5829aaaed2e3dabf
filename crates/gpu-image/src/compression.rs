//! Unpacks the compressed parts of containers, where the `decompress` feature is on.

use crate::budget::Budget;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Lz4,
    Zlib,
    Zstd,
}

/// Unpacks exactly `len` bytes, or gives `None` in a build that cannot.
#[cfg(not(feature = "decompress"))]
pub(crate) fn unpack(_: Method, _: &[u8], len: u64, budget: &Budget) -> Result<Option<Vec<u8>>> {
    budget.spend(len).map(|()| None)
}

/// Unpacks exactly `len` bytes, or gives `None` in a build that cannot.
#[cfg(feature = "decompress")]
pub(crate) fn unpack(
    method: Method,
    packed: &[u8],
    len: u64,
    budget: &Budget,
) -> Result<Option<Vec<u8>>> {
    use crate::error::Flaw;

    budget.spend(len)?;
    let damaged = |why: String| Flaw::Damaged(format!("its compressed code is broken ({why})"));
    let len = usize::try_from(len).map_err(|error| damaged(error.to_string()))?;
    let unpacked = match method {
        Method::Lz4 => lz4(packed, len),
        Method::Zlib => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, len)
            .map_err(|error| error.to_string()),
        Method::Zstd => zstd(packed, len),
    };
    match unpacked.map_err(damaged)? {
        unpacked if unpacked.len() == len => Ok(Some(unpacked)),
        _ => Err(damaged(format!("it does not unpack to the {len} bytes announced"))),
    }
}

#[cfg(feature = "decompress")]
fn lz4(packed: &[u8], len: usize) -> Result<Vec<u8>, String> {
    // No byte of LZ4 stands for more than 255, so a false length costs little memory.
    let mut unpacked = vec![0; len.min(packed.len().saturating_mul(255))];
    let written = lz4_flex::block::decompress_into(packed, &mut unpacked);
    unpacked.truncate(written.map_err(|error| error.to_string())?);
    Ok(unpacked)
}

#[cfg(feature = "decompress")]
fn zstd(packed: &[u8], len: usize) -> Result<Vec<u8>, String> {
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    let (mut packed, mut decoder, mut unpacked) = (packed, FrameDecoder::new(), Vec::new());
    decoder.init(&mut packed).map_err(|error| error.to_string())?;
    // A streaming reader would first fill a whole window, whose size the file chooses.
    let limit = BlockDecodingStrategy::UptoBytes(len.saturating_add(1));
    if !decoder.decode_blocks(&mut packed, limit).map_err(|error| error.to_string())? {
        return Err(format!("it unpacks to more than the {len} bytes announced"));
    }
    decoder.collect_to_writer(&mut unpacked).map_err(|error| error.to_string())?;
    Ok(unpacked)
}
