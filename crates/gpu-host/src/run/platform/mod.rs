//! All that the scheduler knows of the processor and the operating system.
//!
//! | A processor's file has | Purpose |
//! |---|---|
//! | `switch(from, to)` | Saves the registers that a call must keep, and resumes a fiber. Its inline counterpart is in `include/streamexec/switch.h`. |
//! | `suspend` | What [`Context::suspend`](super::context::Context) points to. |
//! | `START` | The code that a new stack starts with. |
//! | `equal_lanes` | Compares a warp's 32 words with one. |
//!
//! | A system's file has | Purpose |
//! |---|---|
//! | `Mapping`, `page_size`, `max_mappings` | Memory for stacks. |
//! | `set_thread_locals` | Tells a kernel where its thread-locals are, if `compile::assembly` has made it ask. |
//! | `flush_c_output` | Sends on what a kernel has printed. |

#[cfg_attr(all(any(target_os = "linux", windows), target_arch = "x86_64"), path = "x86_64/mod.rs")]
#[cfg_attr(all(target_os = "linux", target_arch = "aarch64"), path = "aarch64.rs")]
#[cfg_attr(
    not(any(
        all(any(target_os = "linux", windows), target_arch = "x86_64"),
        all(target_os = "linux", target_arch = "aarch64")
    )),
    path = "other_processor.rs"
)]
mod processor;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "linux", windows)), path = "other_system.rs")]
mod system;

pub(super) use processor::{START, equal_lanes, suspend, switch};
pub(crate) use system::flush_c_output;
pub(super) use system::{Mapping, max_mappings, page_size, set_thread_locals};

/// Whether kernels can run on this platform.
pub(crate) const IS_SUPPORTED: bool = cfg!(any(
    all(any(target_os = "linux", windows), target_arch = "x86_64"),
    all(target_os = "linux", target_arch = "aarch64")
));
