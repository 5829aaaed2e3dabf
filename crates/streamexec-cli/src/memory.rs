//! Allocations whose size the user chooses. They fail with an error, where Rust's own abort.

use std::fs::File;
use std::io::Read;

use anyhow::{Result, anyhow, bail};

use crate::report::size;

/// Smaller allocations are not worth asking the system about.
const LARGE: usize = 16 << 20;

/// Allocates `len` zero bytes.
pub fn zeroed(len: usize) -> Result<Vec<u8>> {
    check_available(len)?;
    bytemuck::try_zeroed_vec(len).map_err(|()| exhausted(len))
}

/// Appends the rest of `file`, which may be a pipe, to `bytes`.
pub fn read_rest(mut file: File, bytes: &mut Vec<u8>) -> Result<()> {
    let known = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    // One spare byte lets the first read see the end of the file.
    let mut room = known.saturating_sub(bytes.len()).saturating_add(1);
    loop {
        check_available(room)?;
        bytes.try_reserve_exact(room).map_err(|_| exhausted(room))?;
        if (&mut file).take(room as u64).read_to_end(bytes)? < room {
            return Ok(());
        }
        room = (bytes.len() / 2).max(1 << 16);
    }
}

fn exhausted(len: usize) -> anyhow::Error {
    anyhow!("not enough memory: {} cannot be allocated", size(len as u64))
}

/// Linux grants more memory than it has, and kills the process that then uses it.
pub fn check_available(len: usize) -> Result<()> {
    if len >= LARGE
        && let Some(free) = available()
        && len as u64 > free
    {
        bail!("not enough memory: {} is needed, and {} is free", size(len as u64), size(free));
    }
    Ok(())
}

fn available() -> Option<u64> {
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let machine = read("/proc/meminfo")?;
    let swap = field(&machine, "SwapFree:").unwrap_or(0) << 10;
    let free = field(&machine, "MemAvailable:")? << 10;
    // A container has its own limit. Its page cache gives way, so only its own memory counts.
    let container = |limit: &str, stat: &str, used: &str| {
        let limit: u64 = read(limit)?.trim().parse().ok()?;
        Some(limit.saturating_sub(field(&read(stat)?, used)?))
    };
    let left = container("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon");
    let left = left.or_else(|| {
        let limit = "/sys/fs/cgroup/memory/memory.limit_in_bytes";
        container(limit, "/sys/fs/cgroup/memory/memory.stat", "total_rss")
    });
    Some(free.min(left.unwrap_or(u64::MAX)) + swap)
}

fn field(table: &str, key: &str) -> Option<u64> {
    let mut rows = table.lines().map(str::split_whitespace);
    rows.find_map(|mut row| (row.next()? == key).then(|| row.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_allocation_is_an_error() {
        let error = zeroed(usize::MAX / 2).unwrap_err().to_string();
        assert!(error.starts_with("not enough memory"), "{error}");
    }

    #[test]
    fn a_field_is_found_by_its_whole_name() {
        assert_eq!(field("anon_thp 7\n\nanon   12 kB\n", "anon"), Some(12));
        assert_eq!(field("anon_thp 7\n", "anon"), None);
    }
}
