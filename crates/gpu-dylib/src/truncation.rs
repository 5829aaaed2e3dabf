//! Detects a truncated library before it is loaded. The system's loader would map the missing part,
//! and the process would die of `SIGBUS` on touching it.

use std::fs::File;
use std::path::Path;

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};

/// A bare name cannot be checked, because only the loader knows which file it stands for.
pub(crate) fn is_truncated(path: &Path) -> bool {
    let file = path.metadata().ok().filter(|file| file.is_file() && path.components().count() > 1);
    file.is_some_and(|file| File::open(path).ok().and_then(mapped_len) > Some(file.len()))
}

/// Where the last segment of a 64-bit, little-endian ELF file ends. Only the headers are read.
fn mapped_len(file: File) -> Option<u64> {
    let file = &ReadCache::new(file);
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let ranges = header.program_headers(endian, file).ok()?.iter().map(|it| it.file_range(endian));
    ranges.filter(|&(_, len)| len > 0).map(|(offset, len)| offset.saturating_add(len)).max()
}
