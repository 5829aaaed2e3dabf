//! Runs kernels.
//!
//! A kernel's entry point loops over a row of blocks and over their threads. A thread that has to
//! wait for others calls back into the scheduler, which enters the kernel again on another stack for
//! the next thread. All of a block's threads take turns on one system thread, so `__shared__` is
//! thread-local.

mod block;
mod context;
mod grid_barrier;
mod launch;
mod stacks;
mod switch;
mod warp;

pub(crate) use context::{Attach, Entry};
pub(crate) use launch::Launch;
pub(crate) use switch::IS_SUPPORTED;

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
