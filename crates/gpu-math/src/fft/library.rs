//! The contract for a library of Fourier transforms, and the choice of one.

use gpu_core::{Device, Result};

use super::cpu;
use crate::element::Element;
use crate::plan::{Plan, Registry};
use crate::vendor::no_library;

static REGISTERED: Registry<dyn FftLibrary> = Registry::new();

/// The four transforms, with NumPy's names as aliases.
///
/// ```
/// use gpu_math::backend::TransformKind;
///
/// let is_real = |kind| matches!(kind, TransformKind::RealToComplex | TransformKind::ComplexToReal);
/// assert!(!is_real(TransformKind::Inverse));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TransformKind {
    /// Complex to complex, with a negative exponent.
    #[doc(alias = "fftn")]
    Forward,
    /// Complex to complex, with a positive exponent.
    #[doc(alias = "ifftn")]
    Inverse,
    /// Forward, to the first `n / 2 + 1` values along the last axis.
    #[doc(alias = "rfftn")]
    RealToComplex,
    /// Inverse, from those values.
    #[doc(alias = "irfftn")]
    ComplexToReal,
}

/// A transform that has been checked. Its arrays are row-major, not empty, and aligned as complex
/// numbers are. Only a complex one can be in place.
///
/// ```
/// fn points(transform: &gpu_math::backend::Transform) -> usize {
///     transform.shape().iter().product()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Transform {
    /// The type of a real number: `F32` or `F64`.
    pub element: Element,
    /// Which transform it is.
    pub kind: TransformKind,
    /// The number of arrays, which follow each other.
    pub batch: usize,
    pub(super) lens: [usize; 3],
    pub(super) rank: usize,
}

impl Transform {
    /// The lengths of one to three axes, the slowest first. For a real transform they are those of
    /// the real array.
    pub fn shape(&self) -> &[usize] {
        &self.lens[..self.rank]
    }

    /// The bytes of the whole input, and of the whole output. They saturate.
    pub fn bytes(&self) -> [usize; 2] {
        let (outer, last) = (&self.lens[..self.rank - 1], self.lens[self.rank - 1]);
        let of_rows = |reals: usize| {
            outer
                .iter()
                .chain(&[self.batch, self.element.size()])
                .fold(reals, |all, &len| all.saturating_mul(len))
        };
        let half = of_rows((last / 2 + 1).saturating_mul(2));
        match self.kind {
            TransformKind::Forward | TransformKind::Inverse => [of_rows(last.saturating_mul(2)); 2],
            TransformKind::RealToComplex => [of_rows(last), half],
            TransformKind::ComplexToReal => [half, of_rows(last)],
        }
    }
}

/// A backend's Fourier transforms. [`register_fft`] has an example.
///
/// # Safety
/// A plan reads and writes only its transform's arrays and its workspace, whatever they hold. It
/// writes no input that is not also the output.
pub unsafe trait FftLibrary: Send + Sync {
    /// Prepares a transform. The device is current.
    ///
    /// # Errors
    /// The library's.
    fn plan(&self, transform: &Transform) -> Result<Plan>;
}

/// Has streams of that backend use another library, unless they have done a transform already.
/// `open` is called once for each stream, with the device current.
///
/// # Safety
/// For every device of that backend, `open` gives a library that works on that device's memory and
/// streams.
///
/// ```
/// use gpu_math::backend::{FftLibrary, Plan, Transform, register_fft};
///
/// struct Acme;
///
/// // SAFETY: it makes no plan.
/// unsafe impl FftLibrary for Acme {
///     fn plan(&self, transform: &Transform) -> gpu_core::Result<Plan> {
///         Err(gpu_core::Error::unsupported(format!("the shape {:?}", transform.shape())))
///     }
/// }
///
/// // SAFETY: it touches no device.
/// unsafe { register_fft("acme", |_device| Ok(Box::new(Acme))) };
/// assert!(gpu_math::Fft::library("acme").is_ok());
/// ```
pub unsafe fn register_fft(backend: &str, open: fn(&Device) -> Result<Box<dyn FftLibrary>>) {
    REGISTERED.add(backend, open);
}

/// The device is current.
pub(super) fn open(device: &Device) -> Result<Box<dyn FftLibrary>> {
    let info = device.info();
    if let Some(open) = REGISTERED.find(&info.backend) {
        return open(device);
    }
    match &*info.backend {
        #[cfg(feature = "cuda")]
        "cuda" => Ok(Box::new(&crate::vendor::cuda::CUFFT.as_ref().map_err(Clone::clone)?.table)),
        #[cfg(feature = "hip")]
        "hip" => Ok(Box::new(&crate::vendor::hip::HIPFFT.as_ref().map_err(Clone::clone)?.table)),
        "host" => Ok(Box::new(cpu::RustFft { threads: info.processors as usize })),
        other => Err(no_library(other, "FFTs")),
    }
}

pub(super) fn describe(backend: &str) -> Result<String> {
    match backend {
        _ if REGISTERED.find(backend).is_some() => Ok("the program's own".into()),
        #[cfg(feature = "cuda")]
        "cuda" => {
            Ok(crate::vendor::cuda::CUFFT.as_ref().map_err(Clone::clone)?.description.clone())
        }
        #[cfg(feature = "hip")]
        "hip" => Ok(crate::vendor::hip::HIPFFT.as_ref().map_err(Clone::clone)?.description.clone()),
        "host" => Ok("the rustfft crate".into()),
        other => Err(no_library(other, "FFTs")),
    }
}
