//! Matrix products through hipBLAS. It may allocate as it enqueues, so its work is no graph's node.

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use gpu_core::Result;
use gpu_core::backend::RawStream;
use hip_sys::hipblas::{
    Hipblas, hipDataType as Type, hipblasComputeType_t as Compute, hipblasGemmAlgo_t,
    hipblasHandle_t, hipblasOperation_t as Operation,
};

use super::blas::{Gemm, Stored};
use super::library::{MatmulLibrary, Product};
use crate::element::Element;
use crate::plan::{Plan, lock};
use crate::vendor::{Handle, Loaded, call, pointer};

/// A handle has a workspace of its own. So each stream that a graph takes a plan to gets another.
struct Handles {
    library: &'static Loaded<Hipblas>,
    of_streams: Mutex<HashMap<RawStream, Handle<hipblasHandle_t>>>,
}

pub(crate) fn open(library: &'static Loaded<Hipblas>) -> Box<dyn MatmulLibrary> {
    Box::new(Arc::new(Handles { library, of_streams: Mutex::default() }))
}

impl Handles {
    /// Lends the stream's handle, which is out of the map meanwhile, so no other thread has it.
    fn with(
        &self,
        stream: RawStream,
        work: impl FnOnce(hipblasHandle_t) -> Result<()>,
    ) -> Result<()> {
        let (blas, known) = (&self.library.table, lock(&self.of_streams).remove(&stream));
        let mut handle = known.map_or(null_mut(), |it| it.0);
        if known.is_none() {
            // SAFETY: it writes one handle, and the device is current.
            call!("set up hipBLAS", unsafe { (blas.hipblasCreate)(&mut handle) })?;
        }
        let chosen =
            // SAFETY: the handle and the stream are live.
            call!("set up hipBLAS", unsafe { (blas.hipblasSetStream)(handle, stream.as_ptr()) });
        let outcome = chosen.and_then(|()| work(handle));
        lock(&self.of_streams).insert(stream, Handle(handle));
        outcome
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        for (_, handle) in lock(&self.of_streams).drain() {
            // SAFETY: the last owner is a plan or a stream's state, which outlast their work.
            unsafe { (self.library.table.hipblasDestroy)(handle.0) };
        }
    }
}

// SAFETY: the plan passes the product's own sizes and strides, and the library writes only `C`.
unsafe impl MatmulLibrary for Arc<Handles> {
    fn name(&self) -> &str {
        &self.library.description
    }

    fn plans(&self, product: &Product, _: usize) -> Result<Vec<Plan>> {
        let Some(gemm @ Gemm { c, a, b, depth, batch, .. }) = Gemm::of(product) else {
            return Ok(Vec::new());
        };
        let (element, compute) = match product.element {
            Element::F16 => (Type::HIP_R_16F, Compute::HIPBLAS_COMPUTE_32F),
            Element::Bf16 => (Type::HIP_R_16BF, Compute::HIPBLAS_COMPUTE_32F),
            Element::F32 => (Type::HIP_R_32F, Compute::HIPBLAS_COMPUTE_32F),
            Element::F64 => (Type::HIP_R_64F, Compute::HIPBLAS_COMPUTE_64F),
        };
        let way = |it: Stored| {
            if it.is_transposed { Operation::HIPBLAS_OP_T } else { Operation::HIPBLAS_OP_N }
        };
        let (handles, multiply) =
            (Arc::clone(self), self.library.table.hipblasGemmStridedBatchedEx_v2);
        let plan = Plan::new(0, move |_, stream, at| {
            let ([left, right], [alpha, beta]) = (gemm.inputs(at).map(pointer), gemm.factors(at));
            handles.with(stream, |handle| {
                // SAFETY: the operands have these layouts, and no other thread has the handle.
                let code = unsafe {
                    multiply(
                        handle,
                        way(a),
                        way(b),
                        c.rows,
                        c.columns,
                        depth,
                        alpha.as_ptr(),
                        left,
                        element,
                        a.leading,
                        a.batch_stride,
                        right,
                        element,
                        b.leading,
                        b.batch_stride,
                        beta.as_ptr(),
                        pointer(at.output),
                        element,
                        c.leading,
                        c.batch_stride,
                        batch,
                        compute,
                        hipblasGemmAlgo_t::HIPBLAS_GEMM_DEFAULT,
                    )
                };
                call!("multiply matrices", code)
            })
        });
        Ok(vec![plan.partial(true)])
    }
}
