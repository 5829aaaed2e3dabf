//! Reads a shared library as it would be in memory, without loading it.

use std::collections::HashMap;

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};

use super::format::{self, File};

/// Why an image is refused.
pub(super) type Refusal = String;

/// Addresses are those that the library was linked for.
pub(super) struct Binary<'a> {
    pub(super) file: File<'a>,
    /// Where each relocated word points, by the word's own address, if the word does not say.
    pointers: HashMap<u64, u64>,
}

/// A symbol that the library defines.
pub(super) struct Symbol<'a> {
    pub(super) name: &'a str,
    pub(super) kind: Kind,
    pub(super) address: u64,
    /// It is only known for data.
    pub(super) size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    /// Data that lies wholly in a section that can be written.
    Variable,
    /// Data that lies wholly in a section of constants.
    Constant,
    ThreadLocal,
    Other,
}

impl<'a> Binary<'a> {
    pub(super) fn parse(image: &'a [u8]) -> Result<Self, Refusal> {
        if !image.starts_with(format::MAGIC) {
            return Err(format!("it is not a shared library for {}", std::env::consts::OS));
        }
        let file = File::parse(image).map_err(damaged)?;
        let is_x86 = cfg!(target_arch = "x86_64");
        let here = if is_x86 { Architecture::X86_64 } else { Architecture::Aarch64 };
        if file.architecture() != here || file.kind() != ObjectKind::Dynamic {
            return Err(format!("it is not a shared library for {}", std::env::consts::ARCH));
        }
        if file.segments().any(|segment| segment.data().is_err()) {
            return Err("it is cut short".into());
        }
        Ok(Self { pointers: format::pointers(&file), file })
    }

    /// The address of an exported symbol.
    pub(super) fn address_of(&self, name: &str) -> Option<u64> {
        format::export(&self.file, name)
    }

    pub(super) fn word(&self, address: u64) -> Result<u32, Refusal> {
        self.read(address).map(u32::from_le_bytes)
    }

    pub(super) fn pointer(&self, address: u64) -> Result<u64, Refusal> {
        match self.pointers.get(&address) {
            Some(&target) => Ok(target),
            None => self.read(address).map(u64::from_le_bytes),
        }
    }

    /// What a symbol of data is, by the section that its `size` bytes lie in.
    pub(super) fn kind_of_data(&self, symbol: &impl ObjectSymbol<'a>, size: u64) -> Kind {
        let section = symbol.section_index().and_then(|it| self.file.section_by_index(it).ok());
        let section = section.filter(|section| {
            let offset = symbol.address().checked_sub(section.address());
            offset.and_then(|it| it.checked_add(size)).is_some_and(|end| end <= section.size())
        });
        match section.as_ref().and_then(|section| section.name().ok()) {
            Some(".data" | ".bss") => Kind::Variable,
            Some(name) if format::CONSTANTS.contains(&name) => Kind::Constant,
            _ => Kind::Other,
        }
    }

    fn read<const N: usize>(&self, address: u64) -> Result<[u8; N], Refusal> {
        (self.file.segments())
            .find_map(|segment| segment.data_range(address, N as u64).ok()??.try_into().ok())
            .ok_or_else(|| format!("it is damaged: nothing lies at {address:#x}"))
    }
}

pub(super) fn damaged(error: object::Error) -> Refusal {
    format!("it is damaged: {error}")
}
