//! The NVIDIA backend: the CUDA driver and NVRTC, found and loaded at run time.
//!
//! It works in each GPU's primary context, so it shares memory and streams with the CUDA runtime
//! and the libraries built on it. NVRTC is loaded on the first compile, and needs no toolkit.
//!
//! ```no_run
//! use gpu_core::Backend;
//!
//! let device = gpu_cuda::CudaBackend::new().open(0)?;
//! println!("{} is {}", device.info().name, device.info().target);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! NVIDIA's own features are [`Cluster`] launches, [`DependentLaunch`], [`TensorMap`] arguments,
//! and the properties on [`CudaDevice`].

mod backend;
mod cluster;
mod compiler;
mod dependent;
mod device;
mod driver;
mod tensor_map;

pub use backend::CudaBackend;
pub use cluster::Cluster;
pub use dependent::DependentLaunch;
pub use device::CudaDevice;
pub use tensor_map::{Element, L2Promotion, Swizzle, TensorLayout, TensorMap};

/// The backend's name, in device names and for [`CompileOptions::flag`](gpu_core::CompileOptions::flag).
const NAME: &str = "cuda";
