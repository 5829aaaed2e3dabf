//! Runs kernels.
//!
//! A kernel's entry point is a plain loop over a row of blocks and over their threads. A thread that
//! has to wait for others becomes a *fiber*: it keeps the stack that it is on, and the scheduler enters
//! the kernel again on a new stack for the threads after it. A fiber lives on as the same thread of
//! each later block, so only a launch's first block pays for starting it.
//!
//! The fibers that can run are linked in a list. Each jumps straight to the next when it has to wait,
//! and the last jumps to the scheduler, which looks at what they wait for and links the next list.
//!
//! All of a block's threads take turns on one system thread, so `__shared__` is thread-local.
//! Only [`platform`] knows the operating system or the processor.

mod context;
mod fibers;
mod grid_barrier;
mod launch;
mod machine;
mod platform;
mod scheduler;
mod stacks;
mod warp;

pub(crate) use context::{Attach, Entry, FindThreadLocals, Flush};
pub(crate) use launch::Launch;
pub(crate) use platform::{IS_SUPPORTED, flush_c_output};

use gpu_core::KernelInfo;

pub(crate) const MAX_BLOCK_THREADS: u32 = 1024;
/// No GPU gives a block more.
pub(crate) const MAX_SHARED_MEMORY: u32 = 256 << 10;
pub(crate) const THREADS_PER_PROCESSOR: u32 = 2048;
const BLOCKS_PER_PROCESSOR: u32 = 8;

/// How many blocks of a cooperative launch one core is given. Each takes a system thread.
pub(crate) fn occupancy(kernel: &KernelInfo, block_threads: u32, shared_memory: u32) -> u32 {
    let shared_memory = kernel.static_shared_memory.saturating_add(shared_memory);
    BLOCKS_PER_PROCESSOR
        .min(THREADS_PER_PROCESSOR / block_threads.max(1))
        .min(MAX_SHARED_MEMORY / shared_memory.max(1))
}
