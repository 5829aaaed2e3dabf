//! Notices a library that is cut short. The loader would map it, and the process die on touching it.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// A bare name is the loader's to find, so it cannot be checked.
pub(crate) fn is_cut_short(path: &Path) -> bool {
    let file = path.metadata().ok().filter(|file| file.is_file() && path.components().count() > 1);
    file.is_some_and(|file| File::open(path).ok().and_then(mapped_len) > Some(file.len()))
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
