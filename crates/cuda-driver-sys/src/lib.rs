//! Raw tables for NVIDIA's CUDA [`driver`] and run-time compiler, [`nvrtc`].
//!
//! Building needs no toolkit, and one binary works with releases 11.8, 12 and 13. Each routine is
//! named by its exported symbol, such as `cuMemAlloc_v2`, whose prototype is the same in every driver.
//!
//! ```no_run
//! use cuda_driver_sys::driver::{self, CUresult, Driver};
//! use cuda_driver_sys::gpu_dylib::{Environment, Library};
//!
//! let search = driver::search(&Environment::current());
//! // SAFETY: whatever has the driver's name is trusted to be the driver.
//! let driver = search.find(|file| unsafe { Driver::from_library(Library::open(file)?) })?;
//! // SAFETY: the call takes no pointer.
//! assert_eq!(unsafe { (driver.cuInit)(0) }, CUresult::CUDA_SUCCESS);
//! # Ok::<(), gpu_dylib::NotFound>(())
//! ```
//!
//! The `link` feature adds `Driver::linked` and `Nvrtc::linked`. It passes nothing to the linker: a
//! program that calls one asks for `-lcuda` or `-lnvrtc` itself, and so chooses which copy.
//!
//! The `math` feature adds tables for cuBLASLt and cuFFT.

#[cfg(feature = "math")]
pub mod cublaslt;
#[cfg(feature = "math")]
pub mod cufft;
pub mod driver;
pub mod nvrtc;
mod places;

pub use gpu_dylib;
