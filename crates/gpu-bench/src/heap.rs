//! Watches this process's use of host memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use anyhow::{Context, Result};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller makes the same promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller makes the same promises.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// How many times `call` takes memory from the heap on this thread.
pub(crate) fn allocations_during<T>(call: impl FnOnce() -> Result<T>) -> Result<u64> {
    let before = ALLOCATIONS.get();
    call()?;
    Ok(ALLOCATIONS.get() - before)
}

/// The process's resident memory, in KiB.
pub(crate) fn resident_kib() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(line.context("the system reports no VmRSS")?.trim_end_matches("kB").trim().parse()?)
}
