//! Cubins. NVIDIA does not document them: the numbers here are what CUDA 11.8 to 13 write.

use std::collections::HashMap;

use object::elf::{SHT_SYMTAB, STT_FUNC, STT_OBJECT};

use super::waits;
use crate::budget::Budget;
use crate::cursor::{Cursor, text};
use crate::elf::Elf;
use crate::error::{ReadError, Result};
use crate::{Code, Format, Global, Kernel, Param, ParamKind};

/// `EM_CUDA`.
pub(crate) const MACHINE: u16 = 190;

/// The section types that take no bytes in the file: zero-initialized global memory, local memory,
/// shared memory and reserved shared memory.
pub(crate) const NOBITS_SECTIONS: &[u32] = &[0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];
const VARIABLE_SECTIONS: [&[u8]; 3] = [b".nv.global", b".nv.global.init", b".nv.constant3"];
/// The `st_type` of a variable in relocatable code.
const RELOCATABLE_OBJECT: u8 = 13;
/// The bit of `st_other` that marks a function as a kernel.
const ENTRY: u8 = 0x10;

/// How many bytes of a kernel's code are searched for its initial wait.
const PROLOGUE: usize = 2048;

// Attributes in a kernel's `.nv.info.NAME` section.
const PARAM: u8 = 0x17;
const PARAM_BYTES: u8 = 0x19;
/// Replaces `PARAM` where the parameters take more than 4 KiB.
const LARGE_PARAM: u8 = 0x45;

/// The attribute, in `.nv.compat`, that marks a target such as `sm_90a` from CUDA 13 on.
const ARCH_SPECIFIC: u8 = 0x09;

pub(crate) fn read(bytes: &[u8], budget: &Budget) -> Result<Code> {
    let elf = Elf::read(bytes, NOBITS_SECTIONS, budget)?;
    let mut code = Code::new(Format::Cubin, target(&elf)?);
    let named = |prefix: &[u8]| -> HashMap<_, _> {
        elf.sections
            .iter()
            .filter_map(|it| Some((it.name.strip_prefix(prefix)?, it.data)))
            .collect()
    };
    let (infos, texts) = (named(b".nv.info."), named(b".text."));
    let can_judge = waits::can_judge(&code.target, &elf.sections);
    for symbol in elf.symbols(SHT_SYMTAB)? {
        match symbol.kind {
            STT_FUNC if symbol.other & ENTRY != 0 => {
                let params =
                    infos.get(symbol.name).map_or(Ok(None), |info| params(info, budget))?;
                let machine_code = texts.get(symbol.name).filter(|_| can_judge);
                let start = machine_code.map(|it| &it[..it.len().min(PROLOGUE)]);
                let waits_at_start = start.is_some_and(waits::waits_at_start);
                code.kernels.push(Kernel { symbol: text(symbol.name)?, params, waits_at_start });
            }
            STT_OBJECT | RELOCATABLE_OBJECT if VARIABLE_SECTIONS.contains(&symbol.section) => {
                code.globals.push(Global { symbol: text(symbol.name)?, size: symbol.size });
            }
            _ => {}
        }
    }
    Ok(code)
}

fn target(elf: &Elf<'_>) -> Result<String> {
    let (number, mut specific) = match elf.abi_version {
        ..8 => (elf.flags & 0xff, elf.flags & 0x800 != 0),
        8.. => (elf.flags >> 8 & 0xff, elf.flags & 0x8 != 0),
    };
    if let Some(compat) = elf.sections.iter().find(|section| section.name == b".nv.compat") {
        for_each_attribute(compat.data, |attribute, mut value| {
            specific |= attribute == ARCH_SPECIFIC && value.u8()? != 0;
            Ok(())
        })?;
    }
    Ok(format!("sm_{number}{}", if specific { "a" } else { "" }))
}

fn params(info: &[u8], budget: &Budget) -> Result<Option<Vec<Param>>> {
    budget.spend(info.len() as u64)?;
    let (mut numbered, mut total) = (Vec::new(), 0);
    for_each_attribute(info, |attribute, mut value| {
        match attribute {
            PARAM_BYTES => total = u32::from(value.u16()?),
            PARAM | LARGE_PARAM => {
                value.take(4)?;
                let (ordinal, offset, bits) = (value.u16()?, value.u16()?, value.u32()?);
                // Only a parameter that the PTX marks `.ptr` names a memory space.
                let (size, space) = match attribute {
                    PARAM => (bits >> 18, bits >> 8 & 0xf),
                    _ => (bits & 0xffff, bits >> 24 & 0xf),
                };
                let kind = if space == 0 { ParamKind::Bytes } else { ParamKind::Pointer };
                numbered.push((ordinal, Param { offset: offset.into(), size, align: None, kind }));
            }
            _ => {}
        }
        Ok(())
    })?;
    numbered.sort_by_key(|&(ordinal, _)| ordinal);

    // A later toolkit may describe parameters with an attribute that is unknown here. The sizes
    // then fall short of the total, and returning no list is safer than returning an incomplete
    // one.
    let in_order = numbered.iter().enumerate().all(|(i, &(ordinal, _))| usize::from(ordinal) == i);
    let end = numbered.last().map_or(0, |(_, last)| last.offset + last.size);
    Ok((in_order && end == total).then(|| numbered.into_iter().map(|(_, param)| param).collect()))
}

fn for_each_attribute(
    section: &[u8],
    mut visit: impl FnMut(u8, Cursor<'_>) -> Result<()>,
) -> Result<()> {
    let mut at = Cursor::new(section, "an attribute");
    while !at.rest().is_empty() {
        let (form, attribute) = (at.u8()?, at.u8()?);
        let len = match form {
            1..=3 => 2,
            4 => at.u16()?,
            _ => {
                return Err(ReadError::Damaged(format!(
                    "an attribute has the unknown form {form}"
                )));
            }
        };
        visit(attribute, Cursor::new(at.take(len.into())?, "an attribute's value"))?;
    }
    Ok(())
}
