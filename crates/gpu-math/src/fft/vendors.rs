//! Transforms through cuFFT and hipFFT, whose routines differ only in their names and types.

use std::ptr::null_mut;
use std::sync::Mutex;

use gpu_core::Result;
use gpu_core::backend::Place;

use super::library::{FftLibrary, Transform, TransformKind as Kind};
use crate::element::Element;
use crate::plan::{Plan, lock};
use crate::vendor::{Handle, call, pointer};

/// The sign of the exponent, in both libraries.
const FORWARD: i32 = -1;
const INVERSE: i32 = 1;

/// Runs a closure when it is dropped.
struct Destroy<F: Fn()>(F);

impl<F: Fn()> Drop for Destroy<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

macro_rules! library {
    (
        $table:ty, no_plan: $no_plan:expr, overwrites: $overwrites:pat, is_capturable: $is_capturable:literal,
        set_up: [$create:ident, $destroy:ident, $allocates:ident, $make:ident, $set_stream:ident, $set_area:ident],
        types: $types:ident::{$c2c:ident, $r2c:ident, $c2r:ident, $z2z:ident, $d2z:ident, $z2d:ident},
        runs: [$run_c2c:ident, $run_r2c:ident, $run_c2r:ident, $run_z2z:ident, $run_d2z:ident, $run_z2d:ident]
    ) => {
        // SAFETY: the plan has the transform's own shape, and gets a copy of any input that the
        // library may overwrite.
        unsafe impl FftLibrary for &'static $table {
            fn plan(&self, transform: &Transform) -> Result<Plan> {
                let (fft, kind, is_double, mut raw) =
                    (*self, transform.kind, transform.element == Element::F64, $no_plan);
                // SAFETY: it writes one handle.
                call!("plan an FFT", unsafe { (fft.$create)(&mut raw) })?;
                let handle = Handle(raw);
                // SAFETY: a plan is dropped once, after its work.
                let destroy = Destroy(move || _ = unsafe { (fft.$destroy)({ handle }.0) });
                let types = match kind {
                    Kind::Forward | Kind::Inverse => [$types::$c2c, $types::$z2z],
                    Kind::RealToComplex => [$types::$r2c, $types::$d2z],
                    Kind::ComplexToReal => [$types::$c2r, $types::$z2d],
                };
                let (mut shape, mut area) = (transform.lens.map(|len| len as i64), 0);
                let (rank, batch, of) =
                    (transform.rank as i32, transform.batch as i64, types[usize::from(is_double)]);
                // SAFETY: the shape has `rank` lengths, and null layouts mean packed arrays.
                unsafe {
                    call!("plan an FFT", (fft.$allocates)(raw, 0))?;
                    let code = (fft.$make)(
                        raw,
                        rank,
                        shape.as_mut_ptr(),
                        null_mut(),
                        1,
                        0,
                        null_mut(),
                        1,
                        0,
                        of,
                        batch,
                        &mut area,
                    );
                    call!("plan an FFT", code)?;
                }
                let copied = if matches!(kind, $overwrites) { transform.bytes()[0] } else { 0 };
                let (copy_at, destroy) = (area.next_multiple_of(256), Mutex::new(destroy));
                let plan = Plan::new(copy_at + copied, move |device, stream, at| {
                    let (raw, _turn) = ({ handle }.0, lock(&destroy));
                    let input =
                        if copied > 0 { at.workspace.offset(copy_at) } else { at.inputs[0] };
                    let (from, to) = (pointer(input), pointer(at.output));
                    let sign = if kind == Kind::Forward { FORWARD } else { INVERSE };
                    // SAFETY: the arrays have the plan's sizes, and the workspace holds the work area
                    // and the copy. The lock keeps other threads from changing the plan's settings.
                    unsafe {
                        if copied > 0 {
                            device.copy(
                                stream,
                                Place::Device(input),
                                Place::Device(at.inputs[0]),
                                copied,
                            )?;
                        }
                        call!("run an FFT", (fft.$set_stream)(raw, stream.as_ptr()))?;
                        if area > 0 {
                            call!("run an FFT", (fft.$set_area)(raw, pointer(at.workspace)))?;
                        }
                        let code = match (kind, is_double) {
                            (Kind::RealToComplex, false) => {
                                (fft.$run_r2c)(raw, from.cast(), to.cast())
                            }
                            (Kind::RealToComplex, true) => {
                                (fft.$run_d2z)(raw, from.cast(), to.cast())
                            }
                            (Kind::ComplexToReal, false) => {
                                (fft.$run_c2r)(raw, from.cast(), to.cast())
                            }
                            (Kind::ComplexToReal, true) => {
                                (fft.$run_z2d)(raw, from.cast(), to.cast())
                            }
                            (_, false) => (fft.$run_c2c)(raw, from.cast(), to.cast(), sign),
                            (_, true) => (fft.$run_z2z)(raw, from.cast(), to.cast(), sign),
                        };
                        call!("run an FFT", code)
                    }
                });
                Ok(plan.partial(true).capturable($is_capturable))
            }
        }
    };
}

#[cfg(feature = "cuda")]
use cuda_driver_sys::cufft::{Cufft, cufftType};

#[cfg(feature = "cuda")]
library! {
    Cufft, no_plan: 0, overwrites: Kind::ComplexToReal, is_capturable: true,
    set_up: [cufftCreate, cufftDestroy, cufftSetAutoAllocation, cufftMakePlanMany64, cufftSetStream, cufftSetWorkArea],
    types: cufftType::{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R, CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D},
    runs: [cufftExecC2C, cufftExecR2C, cufftExecC2R, cufftExecZ2Z, cufftExecD2Z, cufftExecZ2D]
}

#[cfg(feature = "hip")]
use hip_sys::hipfft::{Hipfft, hipfftType};

#[cfg(feature = "hip")]
library! {
    Hipfft, no_plan: null_mut(), overwrites: Kind::ComplexToReal | Kind::RealToComplex, is_capturable: false,
    set_up: [hipfftCreate, hipfftDestroy, hipfftSetAutoAllocation, hipfftMakePlanMany64, hipfftSetStream, hipfftSetWorkArea],
    types: hipfftType::{HIPFFT_C2C, HIPFFT_R2C, HIPFFT_C2R, HIPFFT_Z2Z, HIPFFT_D2Z, HIPFFT_Z2D},
    runs: [hipfftExecC2C, hipfftExecR2C, hipfftExecC2R, hipfftExecZ2Z, hipfftExecD2Z, hipfftExecZ2D]
}
