//! The AMD backend: the HIP runtime and hipRTC of ROCm 6 or 7, found and loaded at run time.
//!
//! It shares memory and streams with the other HIP libraries of the process. hipRTC is loaded on
//! the first compile, and takes kernels in CUDA's spelling as well as in HIP's.
//!
//! ```no_run
//! use gpu_core::Backend;
//!
//! let device = gpu_hip::HipBackend::new().open(0)?;
//! println!("{} has waves of {}", device.info().target, device.info().warp_size);
//! # Ok::<(), gpu_core::Error>(())
//! ```

mod backend;
mod compiler;
mod device;
mod driver;

pub use backend::HipBackend;
pub use device::HipDevice;

/// The backend's name, in device names and for [`CompileOptions::flag`](gpu_core::CompileOptions::flag).
const NAME: &str = "hip";
