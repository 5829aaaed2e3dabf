//! Runs CUDA C++ kernels on NVIDIA, on AMD or on the CPU, from one binary built with no GPU toolkit.
//!
//! ```
//! use streamexec::Grid;
//!
//! const SOURCE: &str = "
//!     __global__ void saxpy(float* y, const float* x, float a, unsigned n) {
//!         unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) y[i] += a * x[i];
//!     }";
//!
//! # if cfg!(not(feature = "host")) { return Ok(()); }
//! let device = streamexec::default_device()?;
//! let stream = device.stream()?;
//! let saxpy = device.compile(SOURCE)?.kernel("saxpy")?;
//! let x = stream.upload(&[1.0f32; 1000])?;
//! let mut y = stream.upload(&[2.0f32; 1000])?;
//! // SAFETY: saxpy touches only the first n elements, and writes only y.
//! unsafe { stream.launch(&saxpy, Grid::covering(1000), (&mut y, &x, 3.0f32, 1000u32))? };
//! assert_eq!(stream.download(&y)?, [5.0; 1000]);
//! # Ok::<(), streamexec::Error>(())
//! ```
//!
//! This crate picks a [`Device`] at run time, with [`default_device`] or by name with [`device`].
//! Everything else is re-exported from [`gpu_core`], so a library that takes a [`Stream`] can
//! depend on that crate alone.
//!
//! # Features
//! All are on by default, and each but `half` has a module of the same name. None needs anything
//! installed to build.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cuda` | NVIDIA GPUs. |
//! | `hip` | AMD GPUs. |
//! | `host` | The CPU. Kernels are compiled with the system's C++ compiler. |
//! | `exec` | Executables with buffer donation. |
//! | `dlpack` | Tensors shared with other libraries. |
//! | `pjrt` | StableHLO programs on a PJRT plug-in that the caller names. |
//! | `collectives` | All-reduce and its kin, over NCCL and RCCL. MPI is a feature of `gpu-collectives`. |
//! | `ipc` | Buffers and events shared between processes, on Linux. |
//! | `math` | Matrix products, FFTs and random numbers. |
//! | `half` | `f16` and `bf16` as buffer elements and kernel arguments. |

mod binder;
mod choice;
mod compile;
mod embed;
mod registry;

pub use binder::bindings;
pub use choice::{default_device, device, local_device};
pub use compile::compile;
pub use embed::Embed;
#[cfg(feature = "collectives")]
pub use gpu_collectives as collectives;
pub use gpu_core::*;
#[cfg(feature = "cuda")]
pub use gpu_cuda as cuda;
#[cfg(feature = "dlpack")]
pub use gpu_dlpack as dlpack;
#[cfg(feature = "exec")]
pub use gpu_exec as exec;
#[cfg(feature = "hip")]
pub use gpu_hip as hip;
#[cfg(feature = "host")]
pub use gpu_host as host;
#[cfg(all(feature = "ipc", target_os = "linux"))]
pub use gpu_ipc as ipc;
#[cfg(feature = "math")]
pub use gpu_math as math;
#[cfg(feature = "pjrt")]
pub use gpu_pjrt as pjrt;
pub use registry::{backends, register_backend};
#[doc(hidden)]
pub use static_assertions;
