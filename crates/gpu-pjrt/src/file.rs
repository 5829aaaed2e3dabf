//! Checks a plug-in's file before the system's loader gets it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// The file's full path, since the loader would search for a bare name.
pub(crate) fn locate(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    // The loader maps what is missing all the same, and the process dies on touching it.
    match mapped_len(File::open(&path)?) {
        Some(needed) if needed > metadata.len() => {
            Err(io::Error::other("the file is cut short, as by an unfinished download"))
        }
        _ => Ok(path),
    }
}

/// Where the last segment of a 64-bit, little-endian ELF file ends.
fn mapped_len(mut file: File) -> Option<u64> {
    let word = |bytes: &[u8], at: usize| bytes[at..].first_chunk().copied().map(u64::from_le_bytes);
    let (mut header, mut segment, mut end) = ([0; 64], [0; 56], 0);
    file.read_exact(&mut header).ok().filter(|()| header.starts_with(b"\x7fELF\x02\x01"))?;
    let (table, count) = (word(&header, 32)?, u16::from_le_bytes([header[56], header[57]]));
    file.seek(SeekFrom::Start(table)).ok()?;
    for _ in 0..count {
        file.read_exact(&mut segment).ok()?;
        let (offset, len) = (word(&segment, 8)?, word(&segment, 32)?);
        if len > 0 {
            end = offset.saturating_add(len).max(end);
        }
    }
    Some(end)
}
