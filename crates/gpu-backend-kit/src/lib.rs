//! Building blocks for a streamexec backend on a vendor's driver and run-time compiler.
//!
//! A backend implements [`Backend`](gpu_core::Backend) and
//! [`RawDevice`](gpu_core::backend::RawDevice), mostly as one driver call for each method. This
//! crate has the parts around those calls that are the same for every vendor. The CUDA and HIP
//! backends are built on it. Each part can be used alone.
//!
//! | To | Use |
//! |---|---|
//! | Find the driver's library, and explain why there is none | [`Vendor`], [`StartFailure`], [`has_pci_device`] |
//! | Refuse calls from a forked child | [`Process`] |
//! | Turn the driver's codes into errors | [`ResultCode`], [`describe_launch`] |
//! | Check a device's ordinal, or a peer | [`checked_ordinal`], [`downcast_peer`] |
//! | Load compiled code safely, and learn its kernels' parameters | [`ModuleImage`], [`LoadedModules`], [`c_symbol`] |
//! | Run host code on a stream | [`enqueue_callback`], [`run_callback`], [`HostCopies`] |
//! | Compile a source that was written for nvcc | [`compile_adapted`] |
//! | Drive a compiler with the interface of NVRTC | [`Job`], [`Rtc`], [`headers_for`], [`ambient_headers`], [`Setup`] |
//!
//! Libraries are found and opened with [`gpu_dylib`], and compiled code is read with [`gpu_image`].
//! The `gpu-conformance` crate tests the finished backend.
//!
//! ```
//! use gpu_backend_kit::ResultCode;
//! use gpu_core::{ErrorKind, Result};
//!
//! /// Turns the result of any call into Acme's driver into the runtime's.
//! fn check(action: &str, number: u32) -> Result<()> {
//!     let code = match number {
//!         0 => return Ok(()),
//!         2 => ResultCode::new("ACME_NO_MEMORY", 2, ErrorKind::OutOfMemory)
//!             .with_cause("out of memory"),
//!         _ => ResultCode::new("an unknown Acme error", number, ErrorKind::Other),
//!     };
//!     Err(code.to_error(&action))
//! }
//!
//! let error = check("create a stream", 2).unwrap_err();
//! assert_eq!(error.message(), "cannot create a stream: out of memory");
//! ```

mod adapt;
mod callback;
mod devices;
mod headers;
mod host_copies;
mod modules;
mod process;
mod program;
mod result_code;
mod setup;
mod vendor;

pub use adapt::{Form, Toolchain, compile_adapted};
pub use callback::{enqueue_callback, run_callback};
pub use devices::{checked_ordinal, describe_launch, downcast_peer};
pub use headers::{ambient_headers, headers_for};
pub use host_copies::HostCopies;
pub use modules::{LoadedModules, ModuleImage, c_symbol};
pub use process::Process;
pub use program::{Job, Rtc, common_flags, with_fewer_errors};
pub use result_code::ResultCode;
pub use setup::Setup;
pub use vendor::{StartFailure, Vendor, Version, has_pci_device};
