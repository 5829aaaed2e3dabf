//! Reads a shared library as it would be in memory, without loading it.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol, RelocationFlags,
    elf,
};

pub(super) type File<'a> = ElfFile64<'a, LittleEndian>;

/// Why an image is refused.
pub(super) type Refusal = String;

pub(super) struct Elf<'a> {
    pub(super) file: File<'a>,
    /// Where each relocated word points, by the word's own address.
    pointers: HashMap<u64, u64>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(image: &'a [u8]) -> Result<Self, Refusal> {
        if !image.starts_with(&elf::ELFMAG) {
            return Err("it is not a shared library".into());
        }
        let file = File::parse(image).map_err(|error| format!("it is damaged: {error}"))?;
        let (here, relative) = match cfg!(target_arch = "x86_64") {
            true => (Architecture::X86_64, elf::R_X86_64_RELATIVE),
            false => (Architecture::Aarch64, elf::R_AARCH64_RELATIVE),
        };
        if file.architecture() != here || file.kind() != ObjectKind::Dynamic {
            return Err(format!("it is not a shared library for {}", std::env::consts::ARCH));
        }
        if file.segments().any(|segment| segment.data().is_err()) {
            return Err("it is cut short".into());
        }
        let pointers = (file.dynamic_relocations().into_iter().flatten())
            .filter(|(_, to)| to.flags() == RelocationFlags::Elf { r_type: relative })
            .map(|(at, to)| (at, to.addend() as u64))
            .collect();
        Ok(Self { file, pointers })
    }

    pub(super) fn address_of(&self, name: &str) -> Option<u64> {
        let mut exported = self.file.dynamic_symbols();
        exported.find(|symbol| symbol.name() == Ok(name)).map(|symbol| symbol.address())
    }

    pub(super) fn word(&self, address: u64) -> Result<u32, Refusal> {
        self.read(address).map(u32::from_le_bytes)
    }

    pub(super) fn pointer(&self, address: u64) -> Result<u64, Refusal> {
        match self.pointers.get(&address) {
            Some(&target) => Ok(target),
            // Packed relocations leave the target in place.
            None => self.read(address).map(u64::from_le_bytes),
        }
    }

    fn read<const N: usize>(&self, address: u64) -> Result<[u8; N], Refusal> {
        (self.file.segments())
            .find_map(|segment| segment.data_range(address, N as u64).ok()??.try_into().ok())
            .ok_or_else(|| format!("it is damaged: nothing lies at {address:#x}"))
    }
}
