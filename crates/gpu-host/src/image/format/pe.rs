//! DLLs, as MinGW's linker writes them from assembly that `compile::assembly::windows` has edited.

use std::collections::HashMap;

use object::read::pe::PeFile64;
use object::{Object, ObjectSymbol, SymbolKind, pe};

use super::{HAS_CONSTRUCTOR, HAS_DESTRUCTOR};
use crate::image::binary::{Binary, Kind, Refusal, Symbol, damaged};
use crate::image::{EMULATED, END_OF};

pub(in crate::image) type File<'a> = PeFile64<'a>;

pub(in crate::image) const MAGIC: &[u8] = b"MZ";
pub(in crate::image) const CONSTANTS: &[&str] = &[".rdata"];

/// The C library's parts and the system's own, which a process can start safely.
const LIBRARIES: [&str; 3] = ["ucrtbase.dll", "api-ms-win-crt-", "kernel32.dll"];

pub(in crate::image) fn export(file: &File<'_>, name: &str) -> Option<u64> {
    let exports = file.exports().ok()?;
    exports.iter().find(|export| export.name() == name.as_bytes()).map(object::Export::address)
}

pub(in crate::image) fn symbols<'a>(binary: &Binary<'a>) -> Vec<Symbol<'a>> {
    let named = || {
        let defined = binary.file.symbols().filter(|symbol| symbol.section_index().is_some());
        defined.filter_map(|symbol| Some((symbol.name().ok()?, symbol)))
    };
    let ends: HashMap<&str, u64> = named()
        .filter_map(|(name, end)| Some((name.strip_prefix(END_OF)?, end.address())))
        .collect();
    let describe = |(name, symbol): (&'a str, object::coff::CoffSymbol<'a, '_>)| {
        let address = symbol.address();
        let (name, kind, size) = match (name.strip_prefix(EMULATED), ends.get(name)) {
            // The descriptor of a thread-local starts with its size.
            (Some(name), _) => (name, Kind::ThreadLocal, binary.pointer(address).ok()?),
            (None, Some(end)) => {
                let size = end.checked_sub(address)?;
                (name, binary.kind_of_data(&symbol, size), size)
            }
            _ if symbol.kind() == SymbolKind::Text => (name, Kind::Function, 0),
            _ => (name, Kind::Other, 0),
        };
        Some(Symbol { name, kind, address, size })
    };
    named().filter_map(describe).collect()
}

/// Every relocated word holds its target.
pub(in crate::image) fn pointers(_: &File<'_>) -> HashMap<u64, u64> {
    HashMap::new()
}

pub(in crate::image) fn prints(file: &File<'_>) -> bool {
    file.symbols().any(|symbol| symbol.name().is_ok_and(super::is_printing))
}

pub(in crate::image) fn check_inert(binary: &Binary<'_>) -> Result<(), Refusal> {
    let file = &binary.file;
    // The symbols' names come last in the file, and lie in no section.
    if file.symbols().any(|symbol| symbol.name_bytes().is_err()) {
        return Err("it is cut short".into());
    }
    let has = |directory| file.data_directory(directory).is_some();
    // The loader calls the entry point, and the callbacks of the thread-local directory.
    if file.entry() != file.relative_address_base() || has(pe::IMAGE_DIRECTORY_ENTRY_TLS) {
        return Err("it would run code when loaded: it has an entry point".into());
    }
    if has(pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT) {
        return Err("it would load another library later".into());
    }
    // Nothing would call these, and kernels would then see variables that are not initialised.
    for (list, refusal) in [("__CTOR_LIST__", HAS_CONSTRUCTOR), ("__DTOR_LIST__", HAS_DESTRUCTOR)] {
        if let Some(list) = file.symbol_by_name(list)
            && binary.pointer(list.address().wrapping_add(8))? != 0
        {
            return Err(refusal.into());
        }
    }
    let Some(imports) = file.import_table().map_err(damaged)? else { return Ok(()) };
    let mut libraries = imports.descriptors().map_err(damaged)?;
    while let Some(library) = libraries.next().map_err(damaged)? {
        let name = imports.name(library.name.get(object::LittleEndian)).map_err(damaged)?;
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        if name.contains(['/', '\\']) || !LIBRARIES.iter().any(|start| name.starts_with(start)) {
            return Err(format!("it would load another library, {name}"));
        }
    }
    Ok(())
}
