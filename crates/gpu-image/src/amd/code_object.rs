//! Code objects of version 4 and later.

use std::collections::HashSet;

use object::LittleEndian;
use object::elf::{EM_AMDGPU, SHT_DYNSYM, SHT_SYMTAB, STT_OBJECT};

use super::message_pack::Reader;
use crate::budget::Budget;
use crate::cursor::text;
use crate::elf::Elf;
use crate::error::{ReadError, Result};
use crate::{Code, Format, Global, Kernel, Param, ParamKind};

pub(crate) const MACHINE: u16 = EM_AMDGPU;

/// `NT_AMDGPU_METADATA`: the note that describes the kernels, in MessagePack.
const METADATA: u32 = 32;

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Code> {
    let elf = Elf::read(bytes, &[], budget)?;
    // An ABI version of 0 stands for code object version 2.
    if elf.abi_version < 2 {
        return Err(ReadError::Unsupported("its version is below 4; compile it again".into()));
    }
    let mut code = Code::new(Format::CodeObject, String::new());
    let mut descriptors = HashSet::new();
    for note in elf.notes()? {
        // A linked file has one such note for each object file that went into it.
        if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA {
            metadata(note.desc(), &mut code, &mut descriptors)?;
        }
    }
    if code.target.is_empty() {
        return Err(ReadError::damaged("it has no metadata that names its target"));
    }

    // The loader sees only dynamic symbols, but an object that is not linked yet has none.
    let linked = elf.sections.iter().any(|section| section.kind == SHT_DYNSYM);
    for symbol in elf.symbols(if linked { SHT_DYNSYM } else { SHT_SYMTAB })? {
        let is_internal =
            descriptors.contains(symbol.name) || symbol.name.starts_with(b"__hip_cuid_");
        if symbol.kind == STT_OBJECT && !is_internal {
            code.globals.push(Global { symbol: text(symbol.name)?, size: symbol.size });
        }
    }
    Ok(code)
}

/// Adds a note's target and kernels to `code`. Each kernel has a descriptor, whose symbol looks like
/// a variable's, so those symbols are collected in `descriptors`.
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
            let symbol = text(name.ok_or_else(|| ReadError::damaged("a kernel has no name"))?)?;
            code.kernels.push(Kernel { symbol, params: Some(params), waits_at_start: false });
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

/// Reads an argument. Returns `None` for a hidden one, which the runtime supplies.
fn param(reader: &mut Reader<'_>) -> Result<Option<Param>> {
    let (mut offset, mut size, mut kind) = (None, None, None);
    reader.map(|reader, key| match key {
        b".offset" => reader.u32().map(|value| offset = Some(value)),
        b".size" => reader.u32().map(|value| size = Some(value)),
        b".value_kind" => reader.string().map(|value| kind = Some(value)),
        _ => reader.skip(),
    })?;
    let (Some(offset), Some(size), Some(kind)) = (offset, size, kind) else {
        return Err(ReadError::damaged("an argument lacks its offset, size or kind"));
    };
    let kind = match kind {
        _ if kind.starts_with(b"hidden_") => return Ok(None),
        b"global_buffer" => ParamKind::Pointer,
        _ => ParamKind::Bytes,
    };
    Ok(Some(Param { offset, size, align: None, kind }))
}
