//! What the scheduler and a kernel share. It mirrors `include/streamexec/runtime.h`, and a change
//! to it is a new version of the image format.

use std::ffi::c_char;

use super::MAX_BLOCK_THREADS;

pub(super) const THREADS: usize = MAX_BLOCK_THREADS as usize;
pub(super) const LANES: usize = 32;
pub(super) const WARPS: usize = THREADS / LANES;

/// Readies the calling system thread for a launch.
pub(crate) type Attach = unsafe extern "C" fn(*mut Context);
/// Runs the threads from `first_thread` of `first_block` up to the block `end_block_x`. It returns
/// early when a thread ends that has been suspended.
pub(crate) type Entry = unsafe extern "C" fn(*mut Context);
/// Takes the request with the thread's rank above its low byte, `blockIdx.x`, the thread's value,
/// and a lane mask with the source line above it.
pub(super) type Suspend = unsafe extern "C" fn(*mut Context, u32, u32, u64, u64);

#[repr(C)]
pub(crate) struct Context {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) first_block: [u32; 3],
    pub(super) end_block_x: u32,
    pub(super) first_thread: [u32; 3],
    pub(super) barrier_votes: u32,
    /// The arguments, end to end with no padding.
    pub(super) args: *const u8,
    pub(super) dynamic_shared: *mut u8,
    pub(super) suspend: Suspend,
    pub(super) exchanges: [Exchange; WARPS],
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

/// Why the scheduler is called.
pub(super) mod request {
    /// The entry point returned.
    pub(in crate::run) const RETURNED: u32 = 0;
    pub(in crate::run) const BARRIER: u32 = 1;
    pub(in crate::run) const GRID_BARRIER: u32 = 2;
    /// A warp operation among the lanes of a mask.
    pub(in crate::run) const MASKED: u32 = 3;
    /// A warp operation among the lanes that reach it together.
    pub(in crate::run) const CONVERGED: u32 = 4;
    pub(in crate::run) const SLEEP: u32 = 5;
    /// The value points to a [`Failure`](super::Failure).
    pub(in crate::run) const FAIL: u32 = 6;
}

#[repr(C)]
pub(super) struct Failure {
    pub(super) what: *const c_char,
    pub(super) file: *const c_char,
}
