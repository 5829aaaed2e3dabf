//! Handles fatal signals for this workspace's commands, so that they leave no temporary file and no
//! compiler process, and say why they ended. A kernel on the CPU runs in the command's own process,
//! so its faults arrive as signals too.

#[cfg(unix)]
mod allocator;
#[cfg(unix)]
mod compilers;
#[cfg(unix)]
mod handlers;
#[cfg(windows)]
mod windows;

use std::time::Duration;

#[cfg(unix)]
pub use {
    allocator::Allocator,
    compilers::while_compiling,
    handlers::{ignore_interrupts, install, remove_if_killed, report_crashes_as},
};
#[cfg(windows)]
pub use {std::alloc::System as Allocator, windows::*};

/// The longest that an interrupt waits for a compiler. hipRTC runs in this process, and cannot be
/// stopped.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

const BAD_ADDRESS: &str = "it used memory that is not its own, or overflowed its stack\n  \
    help: check that the sizes and types given match the arrays, and that threads past the end \
    of an array do nothing; --check names the line";
const BAD_DIVISION: &str = "it divided an integer by zero, or the most negative integer by -1";
const BAD_INSTRUCTION: &str =
    "it trapped, or reached code that the compiler took to be unreachable";
const NOTHING_CHANGED: &str = "\n  note: no file was changed\n";
