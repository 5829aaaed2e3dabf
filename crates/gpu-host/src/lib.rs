//! Runs CUDA C++ kernels on the CPU, as a backend of [`gpu_core`].
//!
//! ```
//! use gpu_core::{Backend, Grid};
//!
//! let device = gpu_host::HostBackend::new().open(0)?;
//! let stream = device.stream()?;
//! let square = device
//!     .compile("__global__ void square(int* x) { x[threadIdx.x] *= x[threadIdx.x]; }")?
//!     .kernel("square")?;
//! let mut x = stream.upload(&[1, 2, 3])?;
//! // SAFETY: each of the three threads touches its own element.
//! unsafe { stream.launch(&square, Grid::new(1, 3), (&mut x,))? };
//! assert_eq!(stream.download(&x)?, [1, 4, 9]);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! # Design
//! - **The system's C++ compiler makes a shared library** of the source, after a rewrite of the few
//!   CUDA keywords that no header can express. Loading one needs no compiler and runs no code.
//! - **Blocks are spread over all cores, and a block's threads are a plain loop.** A thread becomes
//!   a fiber only when it reaches a barrier or a warp operation.
//! - **Each stream is a thread with a bounded queue**, so missing order shows as it does on a GPU.
//! - **A failed `assert` or a trap is a sticky error**, and the process lives on.
//! - **[`HostOptions::check`] makes a sanitizer of the device.** The compiler calls a hook at each
//!   load and store, and the hooks are compiled with the kernel, so no sanitizer runtime is needed.
//!
//! Kernels run on Linux, on x86-64. The code for AArch64 has never run. Memory and streams work
//! everywhere.

mod backend;
mod check;
mod compile;
mod device;
mod graph;
mod image;
mod info;
#[cfg(target_os = "linux")]
mod ipc;
mod memory;
mod options;
mod run;
mod stream;
mod workers;

pub use backend::{HostBackend, new_device};
pub use device::HostDevice;
pub use image::{Listing, inspect};
pub use options::HostOptions;

/// The backend's name, which also selects the compiler flags meant for it.
const NAME: &str = "host";

/// No lock here is held while its data is half changed, so poison means nothing.
fn unpoisoned<T>(result: std::sync::LockResult<T>) -> T {
    result.unwrap_or_else(std::sync::PoisonError::into_inner)
}
