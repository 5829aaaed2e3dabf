//! A product in the terms of BLAS, whose matrices are all column-major.

use std::ffi::c_void;

use gpu_core::DevicePtr;

use super::Matrix;
use super::library::Product;
use crate::element::Element;
use crate::plan::Operands;

/// A column-major matrix as it is stored.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub(super) rows: i32,
    pub(super) columns: i32,
    pub(super) leading: i32,
    pub(super) batch_stride: i64,
    /// Whether the product takes its transpose.
    pub(super) is_transposed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Gemm {
    pub(super) element: Element,
    pub(super) c: Stored,
    pub(super) a: Stored,
    pub(super) b: Stored,
    pub(super) depth: i32,
    pub(super) batch: i32,
    /// A row-major `C` is computed as its transpose, which is the transpose of `B` times that of `A`.
    pub(super) is_swapped: bool,
}

/// Alpha or beta, in the type that the library computes in.
#[repr(C)]
pub(super) union Factor {
    single: f32,
    double: f64,
}

impl Factor {
    pub(super) fn as_ptr(&self) -> *const c_void {
        std::ptr::from_ref(self).cast()
    }
}

impl Gemm {
    /// Returns `None` for an empty sum, and for strides or sizes that BLAS cannot express.
    pub(super) fn of(product: &Product) -> Option<Self> {
        let stored = |matrix: Matrix, is_transposed| {
            Some(Stored {
                rows: matrix.rows.try_into().ok()?,
                columns: matrix.columns.try_into().ok()?,
                leading: matrix.leading()?.try_into().ok()?,
                batch_stride: if product.batch > 1 {
                    matrix.strides[2].try_into().ok()?
                } else {
                    0
                },
                is_transposed,
            })
        };
        let factor = |it: Matrix| stored(it, false).or_else(|| stored(it.transposed(), true));
        let &Product { element, c, a, b, batch, .. } = product;
        let (depth, is_swapped) =
            (a.columns.try_into().ok().filter(|&k| k > 0)?, c.transposed().leading().is_some());
        let [c, a, b] = if is_swapped { [c, b, a].map(Matrix::transposed) } else { [c, a, b] };
        let (c, a, b, batch) = (stored(c, false)?, factor(a)?, factor(b)?, batch.try_into().ok()?);
        Some(Self { element, c, a, b, depth, batch, is_swapped })
    }

    /// The addresses of the library's `A` and `B`.
    pub(super) fn inputs(&self, operands: &Operands) -> [DevicePtr; 2] {
        let [a, b, _] = operands.inputs;
        if self.is_swapped { [b, a] } else { [a, b] }
    }

    /// Alpha and beta.
    pub(super) fn factors(&self, operands: &Operands) -> [Factor; 2] {
        [operands.alpha, operands.beta].map(|double| match self.element {
            Element::F64 => Factor { double },
            _ => Factor { single: double as f32 },
        })
    }
}
