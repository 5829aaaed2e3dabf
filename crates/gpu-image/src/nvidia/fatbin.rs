//! Fatbins. NVIDIA does not document them: the numbers here are what nvFatbin writes.

use std::borrow::Cow;

use super::{cubin, ptx};
use crate::budget::Budget;
use crate::compression::{Method, decompress};
use crate::cursor::{Cursor, range};
use crate::error::{ReadError, Result};
use crate::{Code, Format};

pub(crate) const MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

const HEADER: u64 = 16;
/// The fixed part of an entry's header. A name and options may follow it.
const ENTRY_HEADER: u64 = 64;

// Kinds of entry.
const PTX: u16 = 1;
const CUBIN: u16 = 2;

// Flags of an entry.
const ZLIB: u64 = 0x1000;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCH_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Vec<Code>> {
    let mut at = Cursor::new(bytes, "its header");
    at.take(4)?;
    let (version, header_len, len) = (at.u16()?, at.u16()?, at.u64()?);
    if version != 1 {
        return Err(ReadError::Unsupported(format!(
            "its version is {version}, and only 1 is known"
        )));
    }
    if u64::from(header_len) < HEADER {
        return Err(ReadError::damaged("its header is too short"));
    }
    let mut entries = Cursor::new(range(bytes, header_len.into(), len, "its body")?, "an entry");
    let mut images = Vec::new();
    while !entries.rest().is_empty() {
        images.push(Entry::read(&mut entries)?.code(budget)?);
    }
    Ok(images)
}

struct Entry<'a> {
    kind: u16,
    arch: u32,
    flags: u64,
    /// The code, with padding.
    payload: &'a [u8],
    compressed_len: u32,
    decompressed_len: u64,
}

impl<'a> Entry<'a> {
    fn read(entries: &mut Cursor<'a>) -> Result<Self> {
        let whole = entries.rest();
        let mut at = Cursor::new(whole, "an entry's header");
        let (kind, _version, header_len) = (at.u16()?, at.u16()?, at.u32()?);
        let (payload_len, compressed_len, _options, _code_version) =
            (at.u64()?, at.u32()?, at.u32()?, at.u32()?);
        let (arch, name_at, name_len) = (at.u32()?, at.u32()?, at.u32()?);
        let (flags, _reserved, decompressed_len) = (at.u64()?, at.u64()?, at.u64()?);
        if u64::from(header_len) < ENTRY_HEADER {
            return Err(ReadError::damaged("an entry's header is too short"));
        }
        range(whole, name_at.into(), name_len.into(), "an entry's name")?;
        entries.take(header_len.into())?;
        Ok(Self {
            kind,
            arch,
            flags,
            payload: entries.take(payload_len)?,
            compressed_len,
            decompressed_len,
        })
    }

    fn target(&self) -> String {
        match self.arch {
            0 => String::new(),
            arch if self.flags & ARCH_SPECIFIC != 0 => format!("sm_{arch}a"),
            arch if self.flags & FAMILY_SPECIFIC != 0 => format!("sm_{arch}f"),
            arch => format!("sm_{arch}"),
        }
    }

    fn code(&self, budget: &Budget) -> Result<Code> {
        let opaque = || Ok(Code::new(Format::Opaque, self.target()));
        let compressed = range(self.payload, 0, self.compressed_len.into(), "compressed code")?;
        if !matches!(self.kind, PTX | CUBIN) {
            return opaque();
        }
        let methods = [(ZLIB, Method::Zlib), (LZ4, Method::Lz4), (ZSTD, Method::Zstd)];
        let bytes = match methods.into_iter().find(|(flag, _)| self.flags & flag != 0) {
            Some((_, method)) => {
                match decompress(method, compressed, self.decompressed_len, budget)? {
                    Some(decompressed) => Cow::Owned(decompressed),
                    None => return opaque(),
                }
            }
            None if compressed.is_empty() => Cow::Borrowed(self.payload),
            None => return opaque(),
        };
        let mut code = match self.kind {
            PTX => ptx::read(&bytes).map_err(|error| error.within(Format::Ptx)),
            _ => cubin::read(&bytes, budget).map_err(|error| error.within(Format::Cubin)),
        }
        .map_err(ReadError::Inner)?;
        // A cubin does not record whether it is for `sm_100f` or `sm_100`, but its fatbin entry
        // does.
        if self.flags & FAMILY_SPECIFIC != 0 {
            code.target = self.target();
        }
        Ok(code)
    }
}
