//! Matrix products, FFTs and random numbers, each as one safe call on a stream of any backend.
//!
//! ```
//! use gpu_math::{Generator, Matmul};
//!
//! # let stream = gpu_host::new_device()?.stream()?;
//! let (mut a, b, mut c) = (stream.alloc(8 * 16)?, stream.zeros(16 * 4)?, stream.alloc::<f32>(8 * 4)?);
//! Generator::new(&stream, 42)?.normal(&stream, &mut a, 0.0, 1.0)?;
//! Matmul::new(8, 4, 16).run(&stream, &mut c, &a, &b)?;
//! assert_eq!(stream.download(&c)?, [0.0; 32]);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! A call checks its shapes, enqueues the work and returns. It is ordered by its buffers, as a
//! launch is. In place of the stream it takes an executable's recorder too.
//!
//! | Feature | Type | NVIDIA | AMD | CPU |
//! |---|---|---|---|---|
//! | `matmul` | [`Matmul`] | cuBLASLt | hipBLAS | `gemm` |
//! | `fft` | [`Fft`] | cuFFT | hipFFT | `rustfft` |
//! | `random` | [`Generator`] | Philox kernels | the same | the same |
//!
//! A vendor's library is loaded when it is first needed, if the feature `cuda` or `hip` is on.
//! Where it is missing, products run on a portable kernel. [`backend`] has what an outside backend
//! implements.

#![cfg_attr(
    not(all(
        feature = "matmul",
        feature = "fft",
        feature = "random",
        feature = "cuda",
        feature = "hip"
    )),
    allow(unused, rustdoc::broken_intra_doc_links)
)]

#[cfg(test)]
extern crate self as gpu_math;

mod element;
#[cfg(feature = "fft")]
mod fft;
#[cfg(feature = "matmul")]
mod matmul;
mod plan;
#[cfg(feature = "random")]
mod random;
mod vendor;

pub use element::Float;
#[cfg(feature = "fft")]
pub use fft::{Fft, Norm, Sample};
#[cfg(feature = "matmul")]
pub use matmul::{Activation, Matmul, Matrix};
#[cfg(feature = "fft")]
pub use num_complex::Complex;
#[cfg(feature = "random")]
pub use random::Generator;

/// How a backend brings its own libraries.
///
/// A library is opened once for each stream that needs it. It gets work whose shapes have been
/// checked, and answers with a [`Plan`](backend::Plan), which is cached.
pub mod backend {
    pub use crate::element::Element;
    #[cfg(feature = "fft")]
    pub use crate::fft::library::{FftLibrary, Transform, TransformKind, register_fft};
    #[cfg(feature = "matmul")]
    pub use crate::matmul::library::{MatmulLibrary, Product, register_matmul};
    pub use crate::plan::{Operands, Plan};
}

fn invalid(message: String) -> gpu_core::Error {
    gpu_core::Error::new(gpu_core::ErrorKind::InvalidArgument, message)
}
