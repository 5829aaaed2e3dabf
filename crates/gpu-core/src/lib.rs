//! Vendor-neutral GPU streams, memory and kernels, and the traits that backends implement.
//!
//! A library depends on this crate alone and takes a [`Stream`]. The application picks the backend,
//! usually through the `streamexec` crate.
//!
//! ```
//! use gpu_core::{Buffer, Grid, Result, Stream};
//!
//! const SOURCE: &str = "
//!     __global__ void twice(float* x, size_t n) {
//!         size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
//!         if (i < n) x[i] *= 2;
//!     }";
//!
//! pub fn twice(stream: &Stream, x: &mut Buffer<f32>) -> Result<()> {
//!     let kernel = stream.device().compile(SOURCE)?.kernel("twice")?;
//!     let n = x.len();
//!     // SAFETY: the kernel touches only the first n elements of x.
//!     unsafe { stream.launch(&kernel, Grid::covering(n), (x, n)) }
//! }
//! ```
//!
//! # Design
//! - **`&` reads and `&mut` writes.** The runtime derives the dependencies between streams from
//!   that, so you place no events. Work that stays on one stream costs no extra driver call.
//! - **Enqueued work keeps alive what it uses.** Any handle can be dropped or forgotten at any
//!   time, on any thread. `Drop` never blocks, panics or calls the driver.
//! - **A call that borrows host memory has finished with it when it returns.** To overlap copies
//!   with the host, use [`Pinned`] memory.
//! - **`unsafe` is for launching a kernel and loading compiled code.** Everything else is checked,
//!   and fails with an [`Error`] that names the cause.
//! - **Backends are thin.** They implement [`backend::RawDevice`], and neither validate nor track.

mod allocator;
pub mod backend;
mod contract;
mod device;
mod disk_cache;
mod driver;
mod error;
pub mod graph;
mod instrument;
#[cfg(all(test, loom))]
mod interleavings;
mod interop;
mod launch;
pub mod limits;
mod memory;
mod module;
mod operation;
mod order;
mod range_map;
mod stream;
mod sync;
pub mod trace;
mod transfer;
pub mod typed;
mod unwind;
mod value;

pub use allocator::{MemorySnapshot, MemoryStats};
pub use backend::Backend;
pub use bytemuck::{self, Pod};
pub use device::{Allocator, Device};
pub use disk_cache::{CacheUsage, DiskCache, Includes};
pub use error::{Error, ErrorKind, Refused, Result, VendorCode};
pub use graph::{Capture, Graph, GraphPool};
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use launch::{Arg, ArgList, Args, ByValue, Bytes, Reads, Writes};
pub use memory::{Buffer, GrowableBuffer, Pinned, Slice, SliceMut, View};
pub use module::{Kernel, Module, ModuleCache, ModuleSpec};
#[doc(hidden)]
pub use range_map::RangeMap;
pub use stream::{Event, Passing, Stream, Timer, Timing};
pub use value::{
    Attribute, BankWidth, CachePreference, CompileOptions, DeviceInfo, DevicePtr, Extent, Grid,
    Image, KernelInfo, LaunchExtension, LaunchOptions, MemoryInfo, MemoryKind, Param, ParamKind,
    PointerInfo, Rows,
};
