//! How the process ends when a signal ends it: with no temporary files, and with a reason.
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
    pub fn blame_crashes_on(_kernel: &str) {}
    pub fn remove_if_killed(_path: &std::path::Path) {}
    pub fn finish_undisturbed() {}
}
