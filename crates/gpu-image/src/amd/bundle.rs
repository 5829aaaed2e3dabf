//! Clang's offload bundles, plain and compressed.

use super::code_object;
use crate::budget::Budget;
use crate::compression::{Method, decompress};
use crate::cursor::{Cursor, range};
use crate::error::{ReadError, Result};
use crate::{Code, Format, elf};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Vec<Code>> {
    let mut at = Cursor::new(bytes, "its table of entries");
    if at.take(MAGIC.len() as u64)? != MAGIC {
        return Err(ReadError::damaged("what it unpacks to is not a bundle"));
    }
    let mut images = Vec::new();
    for _ in 0..at.u64()? {
        let (offset, len, id_len) = (at.u64()?, at.u64()?, at.u64()?);
        let (id, entry) = (at.take(id_len)?, range(bytes, offset, len, "an entry")?);
        if id.starts_with(b"host-") {
            continue;
        }
        // Entries may overlap, so each is charged. What is parsed from an entry can take several
        // times the entry's own size.
        budget.spend(len.saturating_mul(4))?;
        images.push(match elf::machine(entry) {
            Some(code_object::MACHINE) if entry.starts_with(elf::MAGIC) => {
                let code = code_object::read(entry, budget);
                code.map_err(|error| ReadError::Inner(error.within(Format::CodeObject)))?
            }
            _ => Code::new(Format::Opaque, code_object::target(id)?),
        });
    }
    Ok(images)
}

pub(crate) fn read_compressed(bytes: &[u8], budget: &Budget) -> Result<Vec<Code>> {
    let mut at = Cursor::new(bytes, "its header");
    at.take(COMPRESSED_MAGIC.len() as u64)?;
    let (version, method) = (at.u16()?, at.u16()?);
    let (total_len, decompressed_len) = match version {
        1 => (None, at.u32()?.into()),
        2 => (Some(at.u32()?.into()), at.u32()?.into()),
        3 => (Some(at.u64()?), at.u64()?),
        _ => {
            return Err(ReadError::Unsupported(format!(
                "its version is {version}; 1 to 3 are known"
            )));
        }
    };
    let _hash = at.u64()?;
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => {
            return Err(ReadError::Unsupported(format!(
                "its compression method {method} is unknown"
            )));
        }
    };
    let whole = total_len.map_or(Ok(bytes), |len| range(bytes, 0, len, "its compressed code"))?;
    let compressed = whole.get(bytes.len() - at.rest().len()..);
    let compressed =
        compressed.ok_or_else(|| ReadError::damaged("it is shorter than its header"))?;
    match decompress(method, compressed, decompressed_len, budget)? {
        Some(decompressed) => read(&decompressed, budget),
        None if total_len.is_some() => Ok(vec![Code::new(Format::Opaque, String::new())]),
        None => Err(ReadError::Unsupported(
            "version 1 gives no length, so checking it needs the `decompress` feature".into(),
        )),
    }
}
