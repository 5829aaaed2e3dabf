//! ELF shared libraries.

use std::collections::HashMap;

use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, RelocationFlags, SymbolKind, elf};

use super::{HAS_CONSTRUCTOR, HAS_DESTRUCTOR};
use crate::image::binary::{Binary, Kind, Refusal, Symbol, damaged};

pub(in crate::image) type File<'a> = ElfFile64<'a, LittleEndian>;

pub(in crate::image) const MAGIC: &[u8] = &elf::ELFMAG;
pub(in crate::image) const CONSTANTS: &[&str] = &[".rodata", ".data.rel.ro"];

/// The C library's parts, which the process has started already or can start safely.
const LIBRARIES: [&str; 6] =
    ["libc.so", "libm.so", "libmvec.so", "libgcc_s.so", "ld-linux", "libc.musl"];

pub(in crate::image) fn export(file: &File<'_>, name: &str) -> Option<u64> {
    file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name)).map(|symbol| symbol.address())
}

pub(in crate::image) fn symbols<'a>(binary: &Binary<'a>) -> Vec<Symbol<'a>> {
    let defined = binary.file.symbols().filter(|symbol| !symbol.is_undefined());
    let described = defined.filter_map(|symbol| {
        let (name, address, size) = (symbol.name().ok()?, symbol.address(), symbol.size());
        let kind = match symbol.kind() {
            SymbolKind::Text => Kind::Function,
            SymbolKind::Data => binary.kind_of_data(&symbol, size),
            SymbolKind::Tls => Kind::ThreadLocal,
            _ => Kind::Other,
        };
        Some(Symbol { name, kind, address, size })
    });
    described.collect()
}

/// Packed relocations leave the target in place, and so are not listed.
pub(in crate::image) fn pointers(file: &File<'_>) -> HashMap<u64, u64> {
    let is_x86 = cfg!(target_arch = "x86_64");
    let r_type = if is_x86 { elf::R_X86_64_RELATIVE } else { elf::R_AARCH64_RELATIVE };
    (file.dynamic_relocations().into_iter().flatten())
        .filter(|(_, to)| to.flags() == RelocationFlags::Elf { r_type })
        .map(|(at, to)| (at, to.addend() as u64))
        .collect()
}

pub(in crate::image) fn prints(file: &File<'_>) -> bool {
    file.dynamic_symbols().any(|symbol| symbol.name().is_ok_and(super::is_printing))
}

pub(in crate::image) fn check_inert(Binary { file, .. }: &Binary<'_>) -> Result<(), Refusal> {
    let strings = file.elf_dynamic_symbol_table().strings();
    let tables = file.elf_program_headers().iter();
    let tables = tables.filter_map(|header| header.dynamic(LittleEndian, file.data()).transpose());
    for table in tables {
        for entry in table.map_err(damaged)? {
            let text =
                || String::from_utf8_lossy(entry.string(LittleEndian, strings).unwrap_or(b"?"));
            match entry.tag32(LittleEndian).unwrap_or(elf::DT_NULL) {
                elf::DT_INIT | elf::DT_INIT_ARRAY | elf::DT_PREINIT_ARRAY => {
                    return Err(HAS_CONSTRUCTOR.into());
                }
                elf::DT_FINI | elf::DT_FINI_ARRAY => return Err(HAS_DESTRUCTOR.into()),
                elf::DT_NEEDED if is_c_library(&text()) => {}
                elf::DT_NEEDED
                | elf::DT_AUXILIARY
                | elf::DT_FILTER
                | elf::DT_AUDIT
                | elf::DT_DEPAUDIT => {
                    return Err(format!("it would load another library, {}", text()));
                }
                elf::DT_TEXTREL => return Err("its code is not position-independent".into()),
                _ => {}
            }
        }
    }
    let indirect = [elf::R_X86_64_IRELATIVE, elf::R_AARCH64_IRELATIVE]
        .map(|r_type| RelocationFlags::Elf { r_type });
    let mut relocations = file.dynamic_relocations().into_iter().flatten();
    let mut exported = file.elf_dynamic_symbol_table().iter();
    if relocations.any(|(_, relocation)| indirect.contains(&relocation.flags()))
        || exported.any(|symbol| symbol.st_type() == elf::STT_GNU_IFUNC)
    {
        return Err("it would run code when loaded: it has an indirect function".into());
    }
    Ok(())
}

fn is_c_library(name: &str) -> bool {
    !name.contains('/') && LIBRARIES.iter().any(|library| name.starts_with(library))
}
