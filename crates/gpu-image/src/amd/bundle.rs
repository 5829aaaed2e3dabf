//! Clang's offload bundles, plain and compressed.

use super::code_object;
use crate::budget::Budget;
use crate::compression::{Method, unpack};
use crate::cursor::{Cursor, range};
use crate::error::{Flaw, Result};
use crate::{Code, Format, elf};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Vec<Code>> {
    let mut at = Cursor::new(bytes, "its table of entries");
    if at.take(MAGIC.len() as u64)? != MAGIC {
        return Err(Flaw::damaged("what it unpacks to is not a bundle"));
    }
    let mut images = Vec::new();
    for _ in 0..at.u64()? {
        let (offset, len, id_len) = (at.u64()?, at.u64()?, at.u64()?);
        let (id, entry) = (at.take(id_len)?, range(bytes, offset, len, "an entry")?);
        if id.starts_with(b"host-") {
            continue;
        }
        // Entries may overlap. Their symbols and parameters take more room than their bytes do.
        budget.spend(len.saturating_mul(4))?;
        images.push(match elf::machine(entry) {
            Some(code_object::MACHINE) if entry.starts_with(elf::MAGIC) => {
                let code = code_object::read(entry, budget);
                code.map_err(|flaw| Flaw::Inner(flaw.within(Format::CodeObject)))?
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
    let (total_len, unpacked_len) = match version {
        1 => (None, at.u32()?.into()),
        2 => (Some(at.u32()?.into()), at.u32()?.into()),
        3 => (Some(at.u64()?), at.u64()?),
        _ => return Err(Flaw::Unsupported(format!("its version is {version}; 1 to 3 are known"))),
    };
    let _hash = at.u64()?;
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(Flaw::Unsupported(format!("its compression method {method} is unknown"))),
    };
    let whole = total_len.map_or(Ok(bytes), |len| range(bytes, 0, len, "its compressed code"))?;
    let packed = whole.get(bytes.len() - at.rest().len()..);
    let packed = packed.ok_or_else(|| Flaw::damaged("it is shorter than its header"))?;
    match unpack(method, packed, unpacked_len, budget)? {
        Some(unpacked) => read(&unpacked, budget),
        None if total_len.is_some() => Ok(vec![Code::new(Format::Opaque, String::new())]),
        None => Err(Flaw::Unsupported(
            "version 1 gives no length, so checking it needs the `decompress` feature".into(),
        )),
    }
}
