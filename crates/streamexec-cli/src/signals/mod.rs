//! Handles fatal signals, so that the process leaves no temporary file and says why it ended.
//!
//! A kernel on the CPU runs in this process, so its faults arrive as signals.

#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(not(unix))]
mod other {
    pub fn install() {}
    pub fn report_crashes_as(_kernel: &str) {}
    pub fn remove_if_killed(_path: &std::path::Path) {}
    pub fn ignore_interrupts() {}
}
