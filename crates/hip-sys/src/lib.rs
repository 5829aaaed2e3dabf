//! Raw tables for AMD's HIP [`runtime`] and its run-time compiler, [`hiprtc`].
//!
//! Building needs no ROCm, and one binary works with releases 6 and 7. Each routine is named by
//! its exported symbol, such as `hipGetDevicePropertiesR0600`, which fixes the layouts that it uses.
//! Release 5 lacks that symbol, so its table fails to load.
//!
//! ```
//! use hip_sys::gpu_dylib::{Environment, Library};
//! use hip_sys::runtime::{self, Runtime};
//!
//! let search = runtime::search(&Environment::current());
//! // SAFETY: whatever has the runtime's name is trusted to be the runtime.
//! let found = search.find(|file| unsafe { Runtime::from_library(Library::open(file)?) });
//! let Ok(hip) = found else { return println!("no HIP runtime is installed") };
//! let (mut version, mut count) = (0, 0);
//! // SAFETY: each call writes one integer.
//! let code = unsafe {
//!     (hip.hipRuntimeGetVersion)(&mut version);
//!     (hip.hipGetDeviceCount)(&mut count)
//! };
//! println!("HIP {}.{}: {count} devices, {:?}", version / 10_000_000, version / 100_000 % 100, code.name());
//! // A runtime that has started keeps threads of its own, so it must stay loaded.
//! std::mem::forget(hip);
//! ```
//!
//! The `link` feature adds `Runtime::linked` and `Hiprtc::linked`. It passes nothing to the linker:
//! a program that calls one asks for `-lamdhip64` or `-lhiprtc` itself, and so chooses which copy.
//!
//! The `math` feature adds tables for hipBLAS and hipFFT.

pub mod comgr;
#[cfg(feature = "math")]
pub mod hipblas;
#[cfg(feature = "math")]
pub mod hipfft;
pub mod hiprtc;
mod places;
pub mod runtime;

pub use gpu_dylib;
