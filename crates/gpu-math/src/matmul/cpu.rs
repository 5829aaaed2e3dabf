//! Matrix products on the CPU, through the `gemm` crate. They run on the stream's own thread and
//! on rayon's, and need no C++ compiler.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use gemm::Parallelism;
use gpu_core::{DevicePtr, Result, bf16, f16};
use rayon::prelude::*;

use super::library::{MatmulLibrary, Product};
use super::{Activation, Matrix};
use crate::element::Element;
use crate::plan::{Operands, Plan};
use crate::vendor::pointer;

pub(super) const NAME: &str = "the gemm crate";
/// A pass over fewer elements than this is not worth waking another thread.
const LEAST_SHARE: usize = 1 << 15;

pub(super) struct Gemm {
    pub(super) threads: usize,
}

// SAFETY: every access is at an index of the product's layouts, or within the workspace asked for.
unsafe impl MatmulLibrary for Gemm {
    fn name(&self) -> &str {
        NAME
    }

    fn plans(&self, product: &Product, _: usize) -> Result<Vec<Plan>> {
        let (job, is_narrow) =
            (Job { product: *product, threads: self.threads }, product.element.size() == 2);
        let widened =
            [product.c, product.a, product.b].map(|it| it.rows.saturating_mul(it.columns));
        let workspace = widened.into_iter().fold(0, usize::saturating_add).saturating_mul(4);
        let plan = Plan::new(if is_narrow { workspace } else { 0 }, move |device, stream, &at| {
            // SAFETY: the stream calls it in its turn, while the operands are alive and nothing
            // else writes them or uses the output.
            let run = move |state: Result<()>| state.map_or((), |()| unsafe { job.run(&at) });
            // SAFETY: the stream is live, and the closure calls no driver.
            unsafe { device.callback(stream, Box::new(run)) }
        });
        Ok(vec![plan])
    }
}

trait Number: Copy + 'static {
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty: $from:expr, $to:expr;)*) => {$(
        impl Number for $number {
            #[inline]
            fn from_f64(value: f64) -> Self {
                $from(value)
            }

            #[inline]
            fn to_f64(self) -> f64 {
                $to(self).into()
            }
        }
    )*};
}

numbers! {
    f16: |it| f16::from_f32(it as f32), f16::to_f32;
    bf16: |it| bf16::from_f32(it as f32), |it: bf16| f32::from_bits(u32::from(it.to_bits()) << 16);
    f32: |it| it as f32, std::convert::identity;
    f64: std::convert::identity, std::convert::identity;
}

/// One matrix in memory.
#[derive(Clone, Copy)]
struct Placed {
    start: DevicePtr,
    layout: Matrix,
}

impl Placed {
    #[inline]
    fn at<T>(self, row: usize, column: usize) -> *mut T {
        let [down, across, _] = self.layout.strides;
        pointer(self.start).cast::<T>().wrapping_add(row * down + column * across)
    }
}

#[derive(Clone, Copy)]
struct Job {
    product: Product,
    threads: usize,
}

impl Job {
    /// # Safety
    /// The operands are this product's, and nothing else writes them or uses the output meanwhile.
    unsafe fn run(self, at: &Operands) {
        let Product { element, c, a, b, batch, .. } = self.product;
        let one = |job: Self, index: usize| {
            let place = |(start, layout): (DevicePtr, Matrix)| Placed {
                start: start.offset(index * layout.strides[2] * element.size()),
                layout,
            };
            let matrices = [(at.output, c), (at.inputs[0], a), (at.inputs[1], b)].map(place);
            // SAFETY: they are one product of the batch. No other has its part of the output, and
            // products that use the workspace run one at a time.
            unsafe {
                match element {
                    Element::F16 => job.widened::<f16>(matrices, at),
                    Element::Bf16 => job.widened::<bf16>(matrices, at),
                    Element::F32 => job.direct::<f32>(matrices, at),
                    Element::F64 => job.direct::<f64>(matrices, at),
                }
            }
        };
        if element.size() > 2 && (2..=batch).contains(&self.threads) {
            let indices = (0..batch).into_par_iter().with_min_len(batch / self.threads);
            indices.for_each(|index| one(Self { threads: 1, ..self }, index));
        } else {
            (0..batch).for_each(|index| one(self, index));
        }
    }

    /// # Safety
    /// The matrices are `C`, `A` and `B` of one product of `T`s, and no other thread uses `C`.
    unsafe fn direct<T: Number>(self, matrices @ [c, ..]: [Placed; 3], at: &Operands) {
        // SAFETY: the caller vouches for the matrices, and each element is finished by one thread.
        unsafe {
            self.multiply::<T>(matrices, at.alpha, at.beta);
            if self.product.has_bias || self.product.activation.is_some() {
                self.for_each(c.layout, |row, column| {
                    *c.at(row, column) =
                        self.finish::<T>((*c.at::<T>(row, column)).to_f64(), column, at);
                });
            }
        }
    }

    /// Multiplies copies in `f32`, so that no partial sum is rounded to 16 bits.
    ///
    /// # Safety
    /// As for [`direct`](Self::direct), and no other thread uses the workspace.
    unsafe fn widened<T: Number>(self, matrices @ [c, a, b]: [Placed; 3], at: &Operands) {
        let mut next = at.workspace;
        let wide @ [sums, ..] =
            matrices.map(|Placed { layout: Matrix { rows, columns, strides }, .. }| {
                let layout =
                    if strides[0] < strides[1] { Matrix::column_major } else { Matrix::row_major };
                let after = next.offset(rows * columns * 4);
                Placed { start: std::mem::replace(&mut next, after), layout: layout(rows, columns) }
            });
        // SAFETY: the workspace holds the three copies, and each element is written by one thread.
        unsafe {
            for (from, to) in [(a, wide[1]), (b, wide[2])] {
                self.for_each(from.layout, |row, column| {
                    *to.at(row, column) = (*from.at::<T>(row, column)).to_f64() as f32;
                });
            }
            self.multiply::<f32>(wide, at.alpha, 0.0);
            self.for_each(c.layout, |row, column| {
                let old =
                    if at.beta == 0.0 { 0.0 } else { at.beta * (*c.at::<T>(row, column)).to_f64() };
                *c.at(row, column) =
                    self.finish::<T>(f64::from(*sums.at::<f32>(row, column)) + old, column, at);
            });
        }
    }

    /// # Safety
    /// As for [`direct`](Self::direct), where `T` is `f32` or `f64`.
    unsafe fn multiply<T: Number>(self, [c, a, b]: [Placed; 3], alpha: f64, beta: f64) {
        let (m, n, k) = (c.layout.rows, c.layout.columns, a.layout.columns);
        let [[c_down, c_across, _], [a_down, a_across, _], [b_down, b_across, _]] =
            [c, a, b].map(|it| it.layout.strides.map(|stride| stride as isize));
        let threads =
            if self.threads > 1 { Parallelism::Rayon(self.threads) } else { Parallelism::None };
        // This crate's `alpha` scales the destination, and its `beta` the product.
        let (of_old, of_product) = (T::from_f64(beta), T::from_f64(alpha));
        // SAFETY: the caller vouches for the matrices, and the output overlaps neither input.
        unsafe {
            gemm::gemm(
                m,
                n,
                k,
                c.at::<T>(0, 0),
                c_across,
                c_down,
                beta != 0.0,
                a.at::<T>(0, 0),
                a_across,
                a_down,
                b.at::<T>(0, 0),
                b_across,
                b_down,
                of_old,
                of_product,
                false,
                false,
                false,
                threads,
            );
        }
    }

    /// Adds the bias and applies the activation.
    ///
    /// # Safety
    /// The bias, if there is one, has a `T` for that column.
    #[inline]
    unsafe fn finish<T: Number>(self, mut x: f64, column: usize, at: &Operands) -> T {
        if self.product.has_bias {
            // SAFETY: the caller vouches for the element.
            x += unsafe { *pointer(at.inputs[2]).cast::<T>().add(column) }.to_f64();
        }
        T::from_f64(match self.product.activation {
            None => x,
            Some(Activation::Relu) => {
                if x < 0.0 {
                    0.0
                } else {
                    x
                }
            }
            Some(Activation::Gelu) => 0.5 * x * (1.0 + libm::erf(x * FRAC_1_SQRT_2)),
            Some(Activation::GeluTanh) => {
                0.5 * x
                    * (1.0 + (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x * x * x)).tanh())
            }
        })
    }

    /// Visits each row and column once, in the order of memory.
    #[inline]
    fn for_each(self, layout: Matrix, visit: impl Fn(usize, usize) + Sync) {
        let is_by_column = layout.strides[0] < layout.strides[1];
        let Matrix { rows: lines, columns: len, .. } =
            if is_by_column { layout.transposed() } else { layout };
        let line = |line| match is_by_column {
            true => (0..len).for_each(|row| visit(row, line)),
            false => (0..len).for_each(|column| visit(line, column)),
        };
        match (lines / self.threads).max(LEAST_SHARE.div_ceil(len.max(1))) {
            share if share >= lines => (0..lines).for_each(line),
            share => (0..lines).into_par_iter().with_min_len(share).for_each(line),
        }
    }
}
