//! The stacks of a block's threads, which are mapped as they are first needed.
//!
//! A thread keeps its frames where they are while it waits, so a switch copies nothing.

use std::ptr::NonNull;

use super::context::THREADS;

/// More than the 512 KiB that a GPU lets a thread have. Only the pages that it touches cost memory.
const STACK: usize = 640 << 10;
/// Stacks that share one mapping and one guard, since a process can have only so many mappings.
const GROUP: usize = 32;
const GUARD: usize = 64 << 10;
const MAPPING: usize = GUARD + GROUP * STACK;
/// After a kernel whose threads waited deeper than this, the memory is given back.
const DEEP: usize = 16 << 10;

pub(super) struct Stacks {
    groups: Vec<Mapping>,
    /// The lowest address in use of each thread that waits.
    pub(super) waiting: [*const u8; THREADS],
    /// The top of the stack that was handed out last.
    latest: usize,
    is_deep: bool,
}

impl Stacks {
    pub(super) fn new() -> Self {
        Self { groups: Vec::new(), waiting: [std::ptr::null(); THREADS], latest: 0, is_deep: false }
    }

    /// Forgets every stack.
    pub(super) fn reset(&mut self) {
        if std::mem::take(&mut self.is_deep) {
            self.groups.clear();
        }
    }

    /// Notes where a thread has had to wait. It tells a depth if that thread started last.
    pub(super) fn note_depth(&mut self, stack: *const u8) {
        self.is_deep |= (DEEP..STACK).contains(&self.latest.wrapping_sub(stack.addr()));
    }

    /// The top of the stack for the threads from `rank` on. It fails if memory has run out.
    pub(super) fn top(&mut self, rank: usize) -> Option<*const u8> {
        while self.groups.len() <= rank / GROUP {
            self.groups.push(Mapping::new()?);
        }
        // Tops at one offset in their pages would all compete for the same few cache lines.
        let offset = GUARD + (rank % GROUP + 1) * STACK - rank * 320 % 3584;
        let top = self.groups[rank / GROUP].0.as_ptr().wrapping_add(offset);
        self.latest = top.addr();
        Some(top)
    }
}

struct Mapping(NonNull<u8>);

#[cfg(target_os = "linux")]
impl Mapping {
    fn new() -> Option<Self> {
        use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
        let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        // SAFETY: the mapping is new, and the later calls stay within it.
        unsafe {
            let start =
                libc::mmap(std::ptr::null_mut(), MAPPING, PROT_READ | PROT_WRITE, flags, -1, 0);
            let mapping = Self(NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?);
            libc::madvise(start, MAPPING, libc::MADV_NOHUGEPAGE);
            (libc::mprotect(start, GUARD, PROT_NONE) == 0).then_some(mapping)
        }
    }
}

#[cfg(target_os = "linux")]
impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this value's, and no block is running.
        unsafe { libc::munmap(self.0.as_ptr().cast(), MAPPING) };
    }
}

#[cfg(not(target_os = "linux"))]
impl Mapping {
    fn new() -> Option<Self> {
        None
    }
}
