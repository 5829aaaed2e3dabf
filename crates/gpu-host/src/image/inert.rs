//! Checks that loading and unloading a library runs none of its code.

use object::read::elf::{Dyn, ProgramHeader};
use object::{LittleEndian, Object, RelocationFlags, elf};

use super::elf::{File, Refusal};

/// The C library's parts, which the process has started already or can start safely.
const LIBRARIES: [&str; 6] =
    ["libc.so", "libm.so", "libmvec.so", "libgcc_s.so", "ld-linux", "libc.musl"];

pub(super) fn check(file: &File<'_>) -> Result<(), Refusal> {
    let strings = file.elf_dynamic_symbol_table().strings();
    let tables = file.elf_program_headers().iter();
    let tables = tables.filter_map(|header| header.dynamic(LittleEndian, file.data()).transpose());
    for table in tables {
        for entry in table.map_err(|error| format!("it is damaged: {error}"))? {
            let text =
                || String::from_utf8_lossy(entry.string(LittleEndian, strings).unwrap_or(b"?"));
            match entry.tag32(LittleEndian).unwrap_or(elf::DT_NULL) {
                elf::DT_INIT | elf::DT_INIT_ARRAY | elf::DT_PREINIT_ARRAY => {
                    return Err("it would run code when loaded: a variable outside a function \
                        needs a constant initialiser, and no function can be a constructor"
                        .into());
                }
                elf::DT_FINI | elf::DT_FINI_ARRAY => {
                    return Err("it would run code when unloaded: it has a destructor".into());
                }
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
