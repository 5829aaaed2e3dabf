//! Raw tables for AMD's HIP [`runtime`] and its run-time compiler, [`hiprtc`].
//!
//! Building needs no ROCm, and one binary works with releases 6 and 7. Routines go by their
//! exported symbols, such as `hipGetDevicePropertiesR0600`, so each is paired with its own layouts.
//! Release 5 lacks that symbol, and so gives no table.
//!
//! ```no_run
//! use gpu_dylib::{Environment, Library};
//! use hip_sys::runtime::{self, Runtime, hipError_t};
//!
//! let search = runtime::search(&Environment::current());
//! // SAFETY: whatever has the runtime's name is trusted to be the runtime.
//! let hip = search.find(|file| unsafe { Runtime::from_library(Library::open(file)?) })?;
//! // SAFETY: the call takes no pointer.
//! assert_eq!(unsafe { (hip.hipInit)(0) }, hipError_t::hipSuccess);
//! // A runtime that has started keeps threads of its own, so it must stay loaded.
//! std::mem::forget(hip);
//! # Ok::<(), gpu_dylib::NotFound>(())
//! ```
//!
//! The `link` feature adds `Runtime::linked` and `Hiprtc::linked`. It passes nothing to the linker:
//! a program that calls one asks for `-lamdhip64` or `-lhiprtc` itself, and so chooses which copy.

pub mod comgr;
pub mod hiprtc;
mod places;
pub mod runtime;
