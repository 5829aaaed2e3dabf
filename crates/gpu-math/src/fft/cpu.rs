//! Transforms on the CPU, through `rustfft` and `realfft`, one axis after another.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Arc;

use gpu_core::Result;
use gpu_core::backend::Pattern;
use num_complex::Complex;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_traits::Zero;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::library::{FftLibrary, Transform, TransformKind as Kind};
use crate::element::Element;
use crate::plan::{Operands, Plan};
use crate::vendor::pointer;

/// How many lines of a strided axis are gathered at a time, so that whole cache lines are used.
const LINES: usize = 16;

pub(super) struct RustFft {
    pub(super) threads: usize,
}

// SAFETY: every access is through slices of the transform's own sizes.
unsafe impl FftLibrary for RustFft {
    fn plan(&self, transform: &Transform) -> Result<Plan> {
        Ok(match transform.element {
            Element::F64 => Job::<f64>::new(transform, self.threads).plan(),
            _ => Job::<f32>::new(transform, self.threads).plan(),
        })
    }
}

enum LastAxis<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

struct Job<T> {
    transform: Transform,
    threads: usize,
    outer_axes: Vec<Arc<dyn Fft<T>>>,
    last_axis: LastAxis<T>,
}

impl<T: FftNum> Job<T> {
    fn new(transform: &Transform, threads: usize) -> Self {
        let direction = match transform.kind {
            Kind::Forward | Kind::RealToComplex => FftDirection::Forward,
            Kind::Inverse | Kind::ComplexToReal => FftDirection::Inverse,
        };
        let (mut planner, (outer, last)) =
            (FftPlanner::new(), transform.shape().split_at(transform.rank - 1));
        let outer_axes = outer.iter().map(|&len| planner.plan_fft(len, direction)).collect();
        let last_axis = match transform.kind {
            Kind::RealToComplex => {
                LastAxis::FromReal(RealFftPlanner::new().plan_fft_forward(last[0]))
            }
            Kind::ComplexToReal => {
                LastAxis::ToReal(RealFftPlanner::new().plan_fft_inverse(last[0]))
            }
            Kind::Forward | Kind::Inverse => {
                LastAxis::Complex(planner.plan_fft(last[0], direction))
            }
        };
        Self { transform: *transform, threads, outer_axes, last_axis }
    }

    fn plan(self) -> Plan {
        // Both real transforms overwrite their input, and so work on a copy.
        let ([input, output], is_real) =
            (self.transform.bytes(), !matches!(self.last_axis, LastAxis::Complex(_)));
        let job = Arc::new(self);
        Plan::new(if is_real { input } else { 0 }, move |device, stream, &at| {
            let job = Arc::clone(&job);
            // SAFETY: the stream calls it in its turn, while the arrays are alive and nothing else
            // writes the input or uses the output.
            let run = move |state: Result<()>| state.map_or((), |()| unsafe { job.run(&at) });
            // SAFETY: the stream is live, the output is that long, and the closure calls no driver.
            unsafe {
                if device.info().is_checking && at.output != at.inputs[0] {
                    // Otherwise the checks would take the result for unwritten memory.
                    device.fill(stream, at.output, Pattern::U8(0), output)?;
                }
                device.callback(stream, Box::new(run))
            }
        })
    }

    /// # Safety
    /// The operands are this transform's, and nothing else writes the input or uses the output.
    unsafe fn run(&self, at: &Operands) {
        let ([input, output], len) =
            (self.transform.bytes(), self.transform.lens[self.transform.rank - 1]);
        let (real, complex) = (size_of::<T>(), size_of::<Complex<T>>());
        let work =
            if matches!(self.last_axis, LastAxis::Complex(_)) { at.output } else { at.workspace };
        let (from, to) = (pointer(work), pointer(at.output));
        // SAFETY: each slice has its array's size and alignment. The input is copied only to other
        // memory, and the workspace is apart from the output.
        unsafe {
            if work != at.inputs[0] {
                let source = from_raw_parts(pointer(at.inputs[0]).cast::<u8>(), input);
                from_raw_parts_mut(from.cast(), input).copy_from_slice(source);
            }
            match &self.last_axis {
                LastAxis::Complex(fft) => {
                    let data = from_raw_parts_mut(to.cast(), output / complex);
                    self.share(data, len, |rows| fft.process(rows));
                    self.transform_outer(data, len);
                }
                LastAxis::FromReal(fft) => {
                    let data = from_raw_parts_mut(to.cast(), output / complex);
                    let reals = from_raw_parts_mut(from.cast(), input / real);
                    self.rows(
                        (reals, len),
                        (data, len / 2 + 1),
                        || fft.make_scratch_vec(),
                        |from, to, scratch| {
                            // Only wrong lengths are errors.
                            _ = fft.process_with_scratch(from, to, scratch);
                        },
                    );
                    self.transform_outer(data, len / 2 + 1);
                }
                LastAxis::ToReal(fft) => {
                    let data = from_raw_parts_mut(from.cast(), input / complex);
                    self.transform_outer(data, len / 2 + 1);
                    let reals = from_raw_parts_mut(to.cast(), output / real);
                    self.rows(
                        (data, len / 2 + 1),
                        (reals, len),
                        || fft.make_scratch_vec(),
                        |from, to, scratch| {
                            // It reports imaginary parts that should be zero, after ignoring them as NumPy does.
                            _ = fft.process_with_scratch(from, to, scratch);
                        },
                    );
                }
            }
            if let Some(factor) = T::from_f64(at.alpha).filter(|_| at.alpha != 1.0) {
                from_raw_parts_mut(to.cast::<T>(), output / real)
                    .iter_mut()
                    .for_each(|it| *it = *it * factor);
            }
        }
    }

    /// Transforms each axis but the last, whose rows have `inner` elements.
    fn transform_outer(&self, data: &mut [Complex<T>], mut inner: usize) {
        for fft in self.outer_axes.iter().rev() {
            let len = fft.len();
            self.share(data, len * inner, |planes| {
                let mut gathered = vec![Complex::zero(); len * LINES.min(inner)];
                let mut scratch = vec![Complex::zero(); fft.get_inplace_scratch_len()];
                for plane in planes.chunks_exact_mut(len * inner) {
                    for first in (0..inner).step_by(LINES) {
                        let lines = LINES.min(inner - first);
                        let places = || {
                            (0..len).flat_map(|i| {
                                (0..lines).map(move |j| (j * len + i, i * inner + first + j))
                            })
                        };
                        places().for_each(|(line, strided)| gathered[line] = plane[strided]);
                        fft.process_with_scratch(&mut gathered[..len * lines], &mut scratch);
                        places().for_each(|(line, strided)| plane[strided] = gathered[line]);
                    }
                }
            });
            inner *= len;
        }
    }

    /// Gives each thread a part of `data` that is a multiple of `unit`.
    fn share(
        &self,
        data: &mut [Complex<T>],
        unit: usize,
        work: impl Fn(&mut [Complex<T>]) + Send + Sync,
    ) {
        data.par_chunks_mut((data.len() / unit).div_ceil(self.threads) * unit).for_each(work);
    }

    /// Calls `work` for each row of one array and the same row of another. Each comes with its width.
    fn rows<A: Send, B: Send>(
        &self,
        (from, from_len): (&mut [A], usize),
        (to, to_len): (&mut [B], usize),
        scratch: impl Fn() -> Vec<Complex<T>> + Send + Sync,
        work: impl Fn(&mut [A], &mut [B], &mut [Complex<T>]) + Send + Sync,
    ) {
        let share = (from.len() / from_len).div_ceil(self.threads);
        let rows = from.par_chunks_exact_mut(from_len).zip(to.par_chunks_exact_mut(to_len));
        rows.with_min_len(share)
            .for_each_init(scratch, |scratch, (from, to)| work(from, to, scratch));
    }
}
