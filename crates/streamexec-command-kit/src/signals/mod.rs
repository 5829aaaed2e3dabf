//! Handles fatal signals for this workspace's commands, so that they leave no temporary file and no
//! compiler process, and say why they ended. A kernel on the CPU runs in the command's own process,
//! so its faults arrive as signals too.

#[cfg(unix)]
mod allocator;
#[cfg(unix)]
mod compilers;
#[cfg(unix)]
mod handlers;

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use {
    allocator::Allocator,
    compilers::while_compiling,
    handlers::{ignore_interrupts, install, remove_if_killed, report_crashes_as},
};

#[cfg(not(unix))]
mod other {
    pub use std::alloc::System as Allocator;

    pub fn install() {}
    pub fn report_crashes_as(_kernel: &str) {}
    pub fn remove_if_killed(_path: &std::path::Path) {}
    pub fn ignore_interrupts() {}
    pub fn while_compiling<T>(_target: &str, compile: impl FnOnce() -> T) -> T {
        compile()
    }
}
