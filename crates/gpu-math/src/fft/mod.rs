//! Fourier transforms: their description, their checks and their scaling.

mod cpu;
pub(crate) mod library;
mod vendors;

use std::sync::Arc;

use gpu_core::typed::{ConstPtr, Enqueue, MutPtr, Pointer};
use gpu_core::{Error, ErrorKind, Grid, ModuleSpec, Pod, Result};
use library::{FftLibrary, Transform, TransformKind as Kind};
use num_complex::Complex;

use crate::element::{Element, Float};
use crate::invalid;
use crate::plan::{Planned, Plans};

static SCALE: [ModuleSpec; 2] = [
    ModuleSpec::from_source(concat!("typedef float T;\n", include_str!("scale.cu"))),
    ModuleSpec::from_source(concat!("typedef double T;\n", include_str!("scale.cu"))),
];

/// An element of an [`Fft`]'s arrays: `f32` or `f64`, or a [`Complex`] or a `[T; 2]` of one.
///
/// Only the precision counts. So complex numbers can also be passed as twice as many reals, which
/// is how an executable's placeholders hold them.
///
/// ```
/// fn precision<S: gpu_math::Sample>() -> usize {
///     size_of::<S::Real>()
/// }
/// assert_eq!(precision::<gpu_math::Complex<f64>>(), precision::<f64>());
/// ```
pub trait Sample: Pod + sealed::Sealed {
    /// `f32` or `f64`.
    type Real: Float;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! samples {
    ($($real:ty: $($sample:ty),*;)*) => {$($(
        impl sealed::Sealed for $sample {}

        impl Sample for $sample {
            type Real = $real;
        }
    )*)*};
}

samples!(f32: f32, [f32; 2], Complex<f32>; f64: f64, [f64; 2], Complex<f64>;);

/// Which direction of an [`Fft`] divides by the number of points. It is NumPy's `norm`.
///
/// ```
/// use gpu_math::{Fft, Norm};
///
/// // As in cuFFT and FFTW, neither of these scales.
/// let (there, back) = (Fft::forward([64]), Fft::inverse([64]).norm(Norm::Forward));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse transform does.
    #[default]
    Backward,
    /// Each divides by its square root.
    Ortho,
    /// The forward transform does.
    Forward,
}

/// A discrete Fourier transform over one to three axes, with NumPy's layout and scaling.
///
/// It is a plain description. A stream plans each shape once, and keeps the plan.
///
/// ```
/// use gpu_math::{Complex, Fft};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let (signal, mut spectrum) = (stream.upload(&[1.0f32; 4])?, stream.alloc::<Complex<f32>>(3)?);
/// Fft::real([4]).run(&stream, &mut spectrum, &signal)?;
/// assert_eq!(stream.download(&spectrum)?, [4.0, 0.0, 0.0].map(Complex::from));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias("cufftPlanMany", "cufftExecC2C", "hipfftPlanMany"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Fft {
    kind: Kind,
    lens: [usize; 3],
    rank: usize,
    batch: usize,
    norm: Norm,
}

impl Fft {
    /// From complex numbers to their spectrum. `shape` has the slowest axis first.
    #[doc(alias = "fftn")]
    pub fn forward(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Kind::Forward, shape.as_ref())
    }

    /// From a spectrum to complex numbers.
    #[doc(alias = "ifftn")]
    pub fn inverse(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Kind::Inverse, shape.as_ref())
    }

    /// From real numbers of that shape to their spectrum, which has `n / 2 + 1` complex numbers
    /// along the last axis.
    #[doc(alias("rfftn", "cufftExecR2C"))]
    pub fn real(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Kind::RealToComplex, shape.as_ref())
    }

    /// From such a spectrum to real numbers of that shape. If it is the spectrum of no real array,
    /// the result depends on the library.
    #[doc(alias("irfftn", "cufftExecC2R"))]
    pub fn inverse_real(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Kind::ComplexToReal, shape.as_ref())
    }

    fn new(kind: Kind, shape: &[usize]) -> Self {
        let lens = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        Self { kind, lens, rank: shape.len(), batch: 1, norm: Norm::default() }
    }

    /// Makes it that many transforms, of arrays that follow each other.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Chooses the scaling.
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// Enqueues the transform. The input is never changed. A batch of none is no error.
    ///
    /// # Errors
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if there are not one to three
    /// axes, an axis is empty, an array has the wrong length or is not aligned as a complex number,
    /// or the two overlap. [`Unavailable`](ErrorKind::Unavailable) if the vendor's
    /// library is missing, and [`OutOfMemory`](ErrorKind::OutOfMemory) if the output is larger than
    /// the device's memory.
    pub fn run<'a, O: Sample, I: Sample<Real = O::Real>>(
        &self,
        on: impl Enqueue,
        output: impl MutPtr<'a, O>,
        input: impl ConstPtr<'a, I>,
    ) -> Result<()> {
        self.enqueue(on, O::Real::ELEMENT, output.pointer(), Some(input.pointer()))
    }

    /// Enqueues a complex transform that replaces its input.
    ///
    /// # Errors
    /// As for [`run`](Self::run), and `InvalidArgument` for a real transform.
    pub fn run_in_place<'a, S: Sample>(
        &self,
        on: impl Enqueue,
        data: impl MutPtr<'a, S>,
    ) -> Result<()> {
        self.enqueue(on, S::Real::ELEMENT, data.pointer(), None)
    }

    /// Describes the library that a backend's transforms use, which it loads.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable) with the reason, if there is none.
    pub fn library(backend: &str) -> Result<String> {
        library::describe(backend)
    }

    fn enqueue(
        &self,
        mut on: impl Enqueue,
        element: Element,
        output: Pointer<'_>,
        input: Option<Pointer<'_>>,
    ) -> Result<()> {
        let transform = self.checked(element, output, input)?;
        if self.batch == 0 {
            return Ok(());
        }
        // A recorder's arrays do not exist yet, and a plan's tables are as long as its axes.
        if output.bytes() as u64 > on.device().info().total_memory {
            let message = format!("cannot run an FFT of {} bytes on this device", output.bytes());
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let stream = on.state_stream()?;
        let device = stream.device();
        let state =
            stream.state(|| device.with_current(|_| library::open(device)).map(State::new))?;
        let plan = || device.with_current(|_| state.library.plan(&transform));
        let planned = state
            .plans
            .get_or_make(&transform, || Ok(Planned::new(device, "fft", &transform, plan()?)))?;

        let points = self.lens.iter().product::<usize>() as f64;
        let factor = match (self.norm, matches!(self.kind, Kind::Forward | Kind::RealToComplex)) {
            (Norm::Ortho, _) => points.sqrt().recip(),
            (Norm::Forward, true) | (Norm::Backward, false) => points.recip(),
            _ => 1.0,
        };
        let scale =
            || device.modules().kernel(&SCALE[usize::from(element == Element::F64)], "scale");
        let scale = (planned.is_partial() && factor != 1.0).then(scale).transpose()?;
        let (len, null) = (output.bytes() / element.size(), Pointer::NULL);
        // SAFETY: `checked` has compared the arrays with the transform, which the plan was made for.
        // Each thread of the kernel has eight numbers of its own, and checks them against the length.
        unsafe {
            planned.enqueue(&mut on, [output, input.unwrap_or(null), null, null], [factor, 0.0])?;
            let grid = Grid::new(len.div_ceil(8 * 256), 256);
            scale.map_or(Ok(()), |scale| on.launch_on(scale, grid, (output, len as u64, factor)))
        }
    }

    fn checked(
        &self,
        element: Element,
        output: Pointer<'_>,
        input: Option<Pointer<'_>>,
    ) -> Result<Transform> {
        let Self { kind, lens, rank, batch, .. } = *self;
        let refuse = |problem: String| Err(invalid(format!("cannot run an FFT: {problem}")));
        if !(1..=3).contains(&rank) {
            return refuse(format!("it takes one to three axes, not {rank}"));
        }
        let transform = Transform { element, kind, batch, lens, rank };
        if lens.contains(&0) {
            return refuse(format!("the shape {:?} has an empty axis", transform.shape()));
        }
        if input.is_none() && !matches!(kind, Kind::Forward | Kind::Inverse) {
            return refuse("a real transform cannot be done in place".into());
        }
        let arrays = [("input", input.unwrap_or(output)), ("output", output)];
        for ((name, array), needed) in arrays.into_iter().zip(transform.bytes()) {
            if array.bytes() != needed {
                let (bytes, shape) = (array.bytes(), transform.shape());
                return refuse(format!(
                    "the {name} has {bytes} bytes, and {batch} of the shape {shape:?} take {needed}"
                ));
            }
            if array.alignment() < 2 * element.size() {
                return refuse(format!(
                    "the {name} is not aligned to {} bytes",
                    2 * element.size()
                ));
            }
        }
        match input {
            Some(input) if input.overlaps(&output) => {
                refuse("the input and the output overlap".into())
            }
            _ => Ok(transform),
        }
    }
}

/// A stream's library and its plans.
pub(crate) struct State {
    library: Box<dyn FftLibrary>,
    plans: Plans<Transform, Arc<Planned>, 256>,
}

impl State {
    pub(crate) fn new(library: Box<dyn FftLibrary>) -> Self {
        Self { library, plans: Plans::new() }
    }
}
