//! Runs StableHLO programs on PJRT plug-ins, with buffer donation and no Python.
//!
//! ```ignore,standalone_crate
//! use gpu_pjrt::{Executable, Plugin};
//!
//! const DOUBLE: &str = "
//!     func.func @main(%x: tensor<3xf32> {tf.aliasing_output = 0 : i32}) -> tensor<3xf32> {
//!         %y = stablehlo.add %x, %x : tensor<3xf32>
//!         return %y : tensor<3xf32>
//!     }";
//!
//! # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
//! // SAFETY: the file is a PJRT plug-in, such as JAX's `xla_cuda_plugin.so`.
//! let device = unsafe { Plugin::load(path, &[])? }.device(0)?;
//! // SAFETY: the program has no custom call.
//! let double = unsafe { device.compile(DOUBLE)? };
//! let x = device.upload(&[1.0f32, 2.0, 3.0], [3])?;
//! // `x` is donated, and its memory becomes `y`.
//! let [y] = double.run(&device, (x,))?.unpack()?;
//! assert_eq!(y.download::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! A [`Program`] is an [`Executable`], whose queue is a [`Device`] and whose arrays are [`Buffer`]s.
//! PJRT has no streams: the plug-in orders work by the buffers that it uses.
//!
//! A plug-in is loaded only from a path that the caller gives. Nothing is searched for, because
//! loading one can have effects: the one for TPUs contacts a cloud's metadata service.
//!
//! The examples that need a plug-in are marked as ignored. `cargo xtask test pjrt` runs them.

mod axis_order;
mod buffer;
mod calls;
mod device;
mod element;
mod handle;
mod plugin;
mod program;
mod setting;
mod version;

pub use buffer::Buffer;
pub use device::{Device, MemoryUse};
use gpu_core::{Error, ErrorKind};
pub use gpu_exec::Executable;
pub use plugin::Plugin;
pub use program::Program;
pub use setting::Setting;
pub use version::Version;

#[cold]
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// The error for a plug-in's reply that the C API does not allow.
#[cold]
fn malformed(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Other, format!("the plug-in gave {what}"))
}
