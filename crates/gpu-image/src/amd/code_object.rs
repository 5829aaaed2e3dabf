//! Code objects of version 4 and later.

use std::collections::HashSet;

use super::message_pack::Reader;
use crate::budget::Budget;
use crate::cursor::{Cursor, text};
use crate::elf::{self, Elf};
use crate::error::{Flaw, Result};
use crate::{Code, Format, Global, Kernel, Param, ParamKind};

pub(crate) const MACHINE: u16 = 224;

/// The kind of note that holds the metadata.
const METADATA: u32 = 32;

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Code> {
    let elf = Elf::read(bytes, &[], budget)?;
    // The ELF header counts code object versions from 2.
    if elf.abi_version < 2 {
        return Err(Flaw::Unsupported("its version is below 4; compile it again".into()));
    }
    let mut code = Code::new(Format::CodeObject, String::new());
    let mut descriptors = HashSet::new();
    for section in elf.sections.iter().filter(|section| section.kind == elf::NOTE) {
        let mut at = Cursor::new(section.data, "a note");
        while !at.rest().is_empty() {
            let (owner_len, len, kind) = (at.u32()?, at.u32()?, at.u32()?);
            let (owner, note) = (padded(&mut at, owner_len)?, padded(&mut at, len)?);
            // A linker leaves one such note for each object that went in.
            if owner == b"AMDGPU\0" && kind == METADATA {
                metadata(note, &mut code, &mut descriptors)?;
            }
        }
    }
    if code.target.is_empty() {
        return Err(Flaw::damaged("it has no metadata that names its target"));
    }

    // The loader sees only dynamic symbols, but an object that is not linked yet has none.
    let linked = elf.sections.iter().any(|section| section.kind == elf::DYNAMIC_SYMBOL_TABLE);
    for symbol in elf.symbols(if linked { elf::DYNAMIC_SYMBOL_TABLE } else { elf::SYMBOL_TABLE })? {
        let is_internal =
            descriptors.contains(symbol.name) || symbol.name.starts_with(b"__hip_cuid_");
        if symbol.kind == elf::OBJECT && !is_internal {
            code.globals.push(Global { symbol: text(symbol.name)?, size: symbol.size });
        }
    }
    Ok(code)
}

fn padded<'a>(at: &mut Cursor<'a>, len: u32) -> Result<&'a [u8]> {
    let field = at.take(len.into())?;
    at.take((len.wrapping_neg() % 4).into())?;
    Ok(field)
}

fn metadata<'a>(
    note: &'a [u8],
    code: &mut Code,
    descriptors: &mut HashSet<&'a [u8]>,
) -> Result<()> {
    Reader::new(note).map(|reader, key| match key {
        b"amdhsa.target" => target(reader.string()?).map(|target| code.target = target),
        b"amdhsa.kernels" => reader.array(|reader| {
            let (mut name, mut params) = (None, Vec::new());
            reader.map(|reader, key| match key {
                b".name" => reader.string().map(|string| name = Some(string)),
                b".symbol" => reader.string().map(|string| _ = descriptors.insert(string)),
                b".args" => reader.array(|reader| param(reader).map(|param| params.extend(param))),
                _ => reader.skip(),
            })?;
            let symbol = text(name.ok_or_else(|| Flaw::damaged("a kernel has no name"))?)?;
            code.kernels.push(Kernel { symbol, params: Some(params) });
            Ok(())
        }),
        _ => reader.skip(),
    })
}

/// Takes `gfx90a:xnack-` from `amdgcn-amd-amdhsa--gfx90a:xnack-`, or from a bundle's longer name.
pub(super) fn target(id: &[u8]) -> Result<String> {
    let start = id.windows(4).position(|window| window == b"-gfx");
    text(start.map_or(&[], |start| &id[start + 1..]))
}

/// Reads an argument, or gives `None` for one that the runtime supplies.
fn param(reader: &mut Reader<'_>) -> Result<Option<Param>> {
    let (mut offset, mut size, mut kind) = (None, None, None);
    reader.map(|reader, key| match key {
        b".offset" => reader.u32().map(|value| offset = Some(value)),
        b".size" => reader.u32().map(|value| size = Some(value)),
        b".value_kind" => reader.string().map(|value| kind = Some(value)),
        _ => reader.skip(),
    })?;
    let (Some(offset), Some(size), Some(kind)) = (offset, size, kind) else {
        return Err(Flaw::damaged("an argument lacks its offset, size or kind"));
    };
    let kind = match kind {
        _ if kind.starts_with(b"hidden_") => return Ok(None),
        b"global_buffer" => ParamKind::Pointer,
        _ => ParamKind::Bytes,
    };
    Ok(Some(Param { offset, size, align: None, kind }))
}
