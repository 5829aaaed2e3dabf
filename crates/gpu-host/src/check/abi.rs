//! What the hooks and the runtime share. It mirrors `include/streamexec/check/state.h`.

/// Readies the calling system thread's hooks, and gives where its thread-locals start. It reads no
/// region yet.
pub(crate) type Begin = unsafe extern "C" fn(*const Hooks) -> u64;

/// The hooks' scratch memory for a system thread, and what it grows by for each word of shared
/// memory.
pub(super) const STATE_BYTES: usize = 448 << 10;
pub(super) const BYTES_PER_WORD: usize = 5 * 64;

/// The bits of [`Event::uses`].
pub(super) mod uses {
    pub(in crate::check) const READ: u32 = 1;
    pub(in crate::check) const WRITE: u32 = 2;
    pub(in crate::check) const ATOMIC: u32 = 4;
}

pub(super) mod problem {
    /// No region allows the access.
    pub(in crate::check) const STRAY: u32 = 0;
    pub(in crate::check) const MISALIGNED: u32 = 1;
    pub(in crate::check) const UNWRITTEN: u32 = 2;
    pub(in crate::check) const RACE: u32 = 3;
    pub(in crate::check) const DIVERGENCE: u32 = 4;
    /// A lane calls a warp operation whose mask leaves it out.
    pub(in crate::check) const OUTSIDE_MASK: u32 = 5;
    /// A shuffle reads a lane that takes no part in it.
    pub(in crate::check) const ABSENT_LANE: u32 = 6;
    pub(in crate::check) const SHIFT: u32 = 7;
    pub(in crate::check) const OVERFLOW: u32 = 8;
    pub(in crate::check) const CONVERSION: u32 = 9;
}

/// Memory that the kernel may touch.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Region {
    pub(super) start: u64,
    pub(super) len: u64,
    /// A byte for each of its own, which is zero until that is written. Null if all are.
    pub(super) written: *mut u8,
    /// For shared memory, one more than the index of its first word among all shared words.
    pub(super) cells: u32,
    pub(super) is_writable: u32,
}

#[repr(C)]
pub(super) struct Event {
    /// The address that a hook returns to.
    pub(super) place: u64,
    pub(super) uses: u32,
    pub(super) thread: [u32; 3],
}

#[repr(C)]
pub(super) struct Fault {
    pub(super) problem: u32,
    pub(super) block: [u32; 3],
    /// For a warp operation, a lane. For a shift, its count.
    pub(super) address: u64,
    /// For a misaligned access, the alignment. For a warp operation, its mask. For a shift, the width
    /// of its type.
    pub(super) len: u64,
    pub(super) event: Event,
    /// The other side of a race or of a divergent barrier.
    pub(super) earlier: Event,
}

/// The hooks' `Watch`.
#[repr(C)]
pub(crate) struct Hooks {
    pub(super) regions: *const Region,
    pub(super) region_count: u64,
    pub(super) shared_words: u64,
    /// Where `threadIdx` is among the module's thread-locals.
    pub(super) anchor: u64,
    pub(super) scratch: *mut u8,
    pub(super) find: unsafe extern "C" fn(*const Hooks, u64, u64, *mut Region) -> bool,
    pub(super) is_same_place: unsafe extern "C" fn(*const Hooks, u64, u64) -> bool,
    pub(super) note_heap: unsafe extern "C" fn(*const Hooks, u64, u64),
    pub(super) report: unsafe extern "C" fn(*const Hooks, *const Fault),
}

impl Region {
    pub(super) fn new(start: u64, len: u64, is_writable: bool) -> Self {
        let (written, is_writable) = (std::ptr::null_mut(), is_writable.into());
        Self { start, len, written, cells: 0, is_writable }
    }

    pub(super) fn end(&self) -> u64 {
        self.start.saturating_add(self.len)
    }

    pub(super) fn holds(&self, address: u64, len: u64) -> bool {
        address >= self.start && address.checked_add(len).is_some_and(|end| end <= self.end())
    }
}
