//! Allocations whose size the user chooses. They return an error where Rust's own would abort.

use std::fs::File;
use std::io::Read;

use anyhow::{Result, anyhow, bail};
use sysinfo::System;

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

/// Fails if `len` more bytes would not fit. A successful allocation does not prove that they do:
/// Linux overcommits, and kills the process once it touches the memory.
pub fn check_available(len: usize) -> Result<()> {
    if len >= LARGE
        && let Some(free) = available()
        && len as u64 > free
    {
        bail!("not enough memory: {} is needed, and {} is free", size(len as u64), size(free));
    }
    Ok(())
}

/// The bytes that can still be used, swap included, or `None` if the system does not tell.
fn available() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return None;
    }
    // A container has its own limit. Its page cache can be evicted, so only resident memory counts.
    let container = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
    Some(system.available_memory().min(container.unwrap_or(u64::MAX)) + system.free_swap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_allocation_is_an_error() {
        let error = zeroed(usize::MAX / 2).unwrap_err().to_string();
        assert!(error.starts_with("not enough memory"), "{error}");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn more_than_the_machine_has_is_refused_before_it_is_allocated() {
        check_available(LARGE).unwrap();
        let error = check_available(1 << 46).unwrap_err().to_string();
        assert!(error.contains("64.0 TiB is needed") && error.ends_with("is free"), "{error}");
    }
}
