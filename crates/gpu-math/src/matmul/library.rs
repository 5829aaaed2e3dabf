//! The contract for a library of matrix products, and the choice of one.

use gpu_core::{Device, Result};

use super::{Activation, Matrix, cpu};
use crate::element::Element;
use crate::plan::{Plan, Registry};
use crate::vendor::no_library;

static REGISTERED: Registry<dyn MatmulLibrary> = Registry::new();

/// A product that has been checked: `C = activation(alpha A B + beta C + bias)` for each of a batch.
///
/// `C` is not empty, and no two of its elements share an address. `A` may have no columns.
///
/// ```
/// fn operations(product: &gpu_math::backend::Product) -> usize {
///     2 * product.batch * product.c.rows * product.c.columns * product.a.columns
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Product {
    /// The type of all operands.
    pub element: Element,
    /// The layout of the result.
    pub c: Matrix,
    /// The layout of the left factor.
    pub a: Matrix,
    /// The layout of the right factor.
    pub b: Matrix,
    /// The number of products.
    pub batch: usize,
    /// Whether a vector is added to each row of `C`.
    pub has_bias: bool,
    /// What is applied to each element last.
    pub activation: Option<Activation>,
    /// Whether `f32` factors may be rounded to TF32.
    pub allows_tf32: bool,
    /// A number of bytes that every operand's address is a multiple of.
    pub alignment: usize,
}

/// A backend's matrix products. [`register_matmul`] has an example.
///
/// # Safety
/// Each plan reads and writes only the elements that its product describes, and its workspace,
/// whatever they hold. It writes no input.
pub unsafe trait MatmulLibrary: Send + Sync {
    /// Its name and version. Tuning results are kept under this.
    fn name(&self) -> &str;

    /// Up to `most` ways to do the product, the likely fastest first, and always in the same order.
    /// With none, the portable kernel is used. The device is current.
    ///
    /// # Errors
    /// The library's.
    fn plans(&self, product: &Product, most: usize) -> Result<Vec<Plan>>;
}

/// Has streams of that backend use another library, unless they have multiplied already.
///
/// `open` is called once for each stream, with the device current. If it answers
/// [`Unavailable`](gpu_core::ErrorKind::Unavailable), the portable kernel is used.
///
/// # Safety
/// For every device of that backend, `open` gives a library that works on that device's memory and
/// streams.
///
/// ```
/// use gpu_math::backend::{MatmulLibrary, Plan, Product, register_matmul};
///
/// struct Acme;
///
/// // SAFETY: it makes no plan.
/// unsafe impl MatmulLibrary for Acme {
///     fn name(&self) -> &str {
///         "Acme BLAS 1.0"
///     }
///
///     fn plans(&self, _: &Product, _: usize) -> gpu_core::Result<Vec<Plan>> {
///         Ok(Vec::new())
///     }
/// }
///
/// // SAFETY: it touches no device.
/// unsafe { register_matmul("acme", |_device| Ok(Box::new(Acme))) };
/// assert!(gpu_math::Matmul::library("acme").is_ok());
/// ```
pub unsafe fn register_matmul(backend: &str, open: fn(&Device) -> Result<Box<dyn MatmulLibrary>>) {
    REGISTERED.add(backend, open);
}

/// The device is current.
pub(super) fn open(device: &Device) -> Result<Box<dyn MatmulLibrary>> {
    let info = device.info();
    if let Some(open) = REGISTERED.find(&info.backend) {
        return open(device);
    }
    match &*info.backend {
        #[cfg(feature = "cuda")]
        "cuda" => {
            super::cublaslt::open(crate::vendor::cuda::CUBLASLT.as_ref().map_err(Clone::clone)?)
        }
        #[cfg(feature = "hip")]
        "hip" => {
            Ok(super::hipblas::open(crate::vendor::hip::HIPBLAS.as_ref().map_err(Clone::clone)?))
        }
        "host" => Ok(Box::new(cpu::Gemm { threads: info.processors as usize })),
        other => Err(no_library(other, "matrix products")),
    }
}

pub(super) fn describe(backend: &str) -> Result<String> {
    match backend {
        _ if REGISTERED.find(backend).is_some() => Ok("the program's own".into()),
        #[cfg(feature = "cuda")]
        "cuda" => {
            Ok(crate::vendor::cuda::CUBLASLT.as_ref().map_err(Clone::clone)?.description.clone())
        }
        #[cfg(feature = "hip")]
        "hip" => {
            Ok(crate::vendor::hip::HIPBLAS.as_ref().map_err(Clone::clone)?.description.clone())
        }
        "host" => Ok(cpu::NAME.into()),
        other => Err(no_library(other, "matrix products")),
    }
}
