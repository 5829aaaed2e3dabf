//! What the scheduler and a kernel share. It mirrors `include/streamexec/context.h`.
//!
//! Stored libraries depend on this layout. Format 1 knows [`Context`] up to `exchanges`, and format 2
//! knows all of it. A change to either part is a new format.

use std::ffi::c_char;

use super::MAX_BLOCK_THREADS;

pub(super) const THREADS: usize = MAX_BLOCK_THREADS as usize;
pub(super) const LANES: usize = 32;
pub(super) const WARPS: usize = THREADS / LANES;

/// Readies the calling system thread for a launch.
pub(crate) type Attach = unsafe extern "C" fn(*mut Context);
/// Returns the address of the calling system thread's copy of the module's thread-locals.
pub(crate) type FindThreadLocals = unsafe extern "C" fn() -> *mut u8;
/// Sends on what kernels have printed.
pub(crate) type Flush = unsafe extern "C" fn();
/// Runs threads of the blocks from `first_block` up to `end_block_x`.
///
/// A kernel that switches inline runs the box from `first_thread` to `end_thread`, and never returns
/// once a thread has waited. Any other runs from `first_thread` to the end of the block, and returns
/// early when a thread ends that has waited.
pub(crate) type Entry = unsafe extern "C" fn(*mut Context);
/// Waits, for a kernel that does not switch inline, and reports any kernel's failure. It takes the
/// request with the thread's rank above its low byte, `blockIdx.x`, the thread's value, and a lane
/// mask with the source line above it.
pub(super) type Suspend = unsafe extern "C" fn(*mut Context, u32, u32, u64, u64);
/// Returns the fiber of a thread that is about to wait for the first time. It takes the thread's
/// rank and `blockIdx.x`.
pub(super) type BecomeFiber = unsafe extern "C" fn(*mut Context, u32, u32) -> *mut Fiber;

#[repr(C)]
pub(crate) struct Context {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) first_block: [u32; 3],
    pub(super) end_block_x: u32,
    pub(super) first_thread: [u32; 3],
    /// The sum of the threads' values at the latest barrier.
    pub(super) barrier_votes: u32,
    /// The arguments, end to end with no padding.
    pub(super) args: *const u8,
    pub(super) dynamic_shared: *mut u8,
    pub(super) suspend: Option<Suspend>,
    pub(super) exchanges: [Exchange; WARPS],
    pub(super) end_thread: [u32; 3],
    /// Not zero if the kernel waits at its `volatile` accesses.
    pub(super) is_lockstep: u32,
    pub(super) become_fiber: Option<BecomeFiber>,
    /// The running thread's fiber. Only such a kernel keeps it up to date, for its own use.
    current: *mut Fiber,
}

/// The outcome of a warp's latest operations.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Exchange {
    /// What each lane offered.
    pub(super) values: [u64; LANES],
    /// For each lane, the lanes that took part with it.
    pub(super) groups: [u32; LANES],
    /// The lanes whose value is not zero.
    pub(super) votes: u32,
}

/// Where a waiting thread goes on. To resume it, load `stack` and jump to `code` with the fiber's
/// address in the first argument's register.
#[repr(C)]
pub(super) struct Fiber {
    pub(super) stack: *const u8,
    pub(super) code: *const u8,
    /// The fiber that this one resumes when it has to wait.
    pub(super) next: *mut Fiber,
    /// `threadIdx`.
    pub(super) index: [u16; 3],
    pub(super) rank: u16,
}

/// The state of a block's threads, by rank. It is aligned to the size of `fibers`, so a kernel finds
/// it by rounding a fiber's address down.
#[repr(C, align(32768))]
pub(super) struct Block {
    pub(super) fibers: [Fiber; THREADS],
    /// What each thread has asked for, with the source line above the low byte. The scheduler clears
    /// them as it reads them, so a thread that waits at a plain barrier need not write one.
    pub(super) requests: [[u32; LANES]; WARPS],
    pub(super) masks: [[u32; LANES]; WARPS],
    pub(super) values: [[u64; LANES]; WARPS],
    /// Not zero if any thread has written a request.
    pub(super) has_requests: u64,
    pub(super) context: Context,
    /// Kernels do not see this part.
    pub(super) private: super::fibers::Private,
}

const _: () = assert!(size_of::<[Fiber; THREADS]>() == align_of::<Block>());

/// What a thread waits for.
pub(super) mod request {
    pub(in crate::run) const PLAIN_BARRIER: u32 = 0;
    /// A barrier that adds up the threads' values.
    pub(in crate::run) const BARRIER: u32 = 1;
    pub(in crate::run) const GRID_BARRIER: u32 = 2;
    /// A warp operation among the lanes of a mask.
    pub(in crate::run) const MASKED: u32 = 3;
    /// A warp operation among the lanes that reach it together.
    pub(in crate::run) const CONVERGED: u32 = 4;
    /// The thread may be polling for what another will write.
    pub(in crate::run) const SLEEP: u32 = 5;
    /// The value points to a [`Failure`](super::Failure).
    pub(in crate::run) const FAIL: u32 = 6;
    /// A warp operation with a full mask, whose lanes read only [`Exchange::values`](super::Exchange).
    pub(in crate::run) const WHOLE_WARP: u32 = 7;
    /// The thread is about to make a `volatile` access. The value is the address of that code, and
    /// the mask is the low half of the address that it reads, or zero for a write.
    pub(in crate::run) const LOCKSTEP: u32 = 8;
    /// The thread needs nothing, and lets the others catch up while their data is in the cache.
    pub(in crate::run) const YIELD: u32 = 9;
    /// The thread has ended.
    pub(in crate::run) const EXIT: u32 = 10;
}

#[repr(C)]
pub(super) struct Failure {
    pub(super) what: *const c_char,
    pub(super) file: *const c_char,
}
