//! Matrix products through cuBLASLt.

use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use cuda_driver_sys::cublaslt::{
    CublasLt, cublasComputeType_t as Compute, cublasLtEpilogue_t as Epilogue, cublasLtHandle_t,
    cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t as Setting,
    cublasLtMatmulHeuristicResult_t, cublasLtMatmulPreferenceAttributes_t as Preference,
    cublasLtMatrixLayout_t, cublasLtMatrixLayoutAttribute_t as LayoutSetting,
    cublasLtReductionScheme_t as Reduction, cublasOperation_t as Operation, cublasStatus_t,
    cudaDataType_t as Type,
};
use gpu_core::{DevicePtr, Result};

use super::Activation;
use super::blas::{Gemm, Stored};
use super::library::{MatmulLibrary, Product};
use crate::element::Element;
use crate::plan::Plan;
use crate::vendor::{Handle, Loaded, call, pointer};

/// The most that an algorithm may ask for, which is NVIDIA's advice for Hopper.
const MAX_WORKSPACE: u64 = 32 << 20;

/// One of the library's objects, with the routine that destroys it.
struct Owned<T>(Handle<*mut T>, unsafe extern "C" fn(*mut T) -> cublasStatus_t);

impl<T> Owned<T> {
    fn new(
        create: impl FnOnce(&mut *mut T) -> cublasStatus_t,
        destroy: unsafe extern "C" fn(*mut T) -> cublasStatus_t,
    ) -> Result<Self> {
        let mut raw = null_mut();
        call!("set up cuBLASLt", create(&mut raw)).map(|()| Self(Handle(raw), destroy))
    }

    fn raw(&self) -> *mut T {
        self.0.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is live and has no other owner. Enqueued work needs no descriptor, and
        // the handle's last owner is a plan or a stream's state, which outlast their work.
        unsafe { (self.1)(self.raw()) };
    }
}

/// Sets an attribute of a descriptor to a value of the attribute's documented type.
macro_rules! set {
    ($routine:expr, $object:expr, $attribute:expr, $value:expr) => {{
        let value = $value;
        call!(
            "describe a product",
            $routine($object.raw(), $attribute, from_ref(&value).cast(), size_of_val(&value))
        )
    }};
}

type Pointee<P> = <P as Pointer>::To;

trait Pointer {
    type To;
}

impl<T> Pointer for *mut T {
    type To = T;
}

struct Lt {
    library: &'static Loaded<CublasLt>,
    handle: Arc<Owned<Pointee<cublasLtHandle_t>>>,
}

/// The device is current.
pub(super) fn open(library: &'static Loaded<CublasLt>) -> Result<Box<dyn MatmulLibrary>> {
    // SAFETY: it writes one handle.
    let create = |raw: &mut _| unsafe { (library.table.cublasLtCreate)(raw) };
    Ok(Box::new(Lt {
        library,
        handle: Arc::new(Owned::new(create, library.table.cublasLtDestroy)?),
    }))
}

/// What all the plans of one product share. The library only reads it.
struct Described {
    lt: &'static CublasLt,
    gemm: Gemm,
    allows_tf32: bool,
    epilogue: Epilogue,
    /// Those of `A`, `B` and `C`.
    layouts: [Owned<Pointee<cublasLtMatrixLayout_t>>; 3],
}

fn type_of(element: Element) -> Type {
    match element {
        Element::F16 => Type::CUDA_R_16F,
        Element::Bf16 => Type::CUDA_R_16BF,
        Element::F32 => Type::CUDA_R_32F,
        Element::F64 => Type::CUDA_R_64F,
    }
}

impl Described {
    fn new(
        lt: &'static CublasLt,
        gemm: Gemm,
        allows_tf32: bool,
        epilogue: Epilogue,
    ) -> Result<Self> {
        // SAFETY: each call writes one handle, or reads one value of its attribute's type.
        let layout = |Stored { rows, columns, leading, batch_stride, .. }| unsafe {
            let (element, set) = (type_of(gemm.element), lt.cublasLtMatrixLayoutSetAttribute);
            let create = |raw: &mut _| {
                (lt.cublasLtMatrixLayoutCreate)(
                    raw,
                    element,
                    rows as u64,
                    columns as u64,
                    leading.into(),
                )
            };
            let layout = Owned::new(create, lt.cublasLtMatrixLayoutDestroy)?;
            set!(set, layout, LayoutSetting::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, gemm.batch)?;
            set!(
                set,
                layout,
                LayoutSetting::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                batch_stride
            )
            .map(|()| layout)
        };
        let layouts = [layout(gemm.a)?, layout(gemm.b)?, layout(gemm.c)?];
        Ok(Self { lt, gemm, allows_tf32, epilogue, layouts })
    }

    /// The operation's descriptor, which holds the bias's address.
    fn operation(&self, bias: DevicePtr) -> Result<Owned<Pointee<cublasLtMatmulDesc_t>>> {
        let (compute, scale) = match self.gemm.element {
            Element::F64 => (Compute::CUBLAS_COMPUTE_64F, Type::CUDA_R_64F),
            Element::F32 if self.allows_tf32 => {
                (Compute::CUBLAS_COMPUTE_32F_FAST_TF32, Type::CUDA_R_32F)
            }
            _ => (Compute::CUBLAS_COMPUTE_32F, Type::CUDA_R_32F),
        };
        let way = |it: Stored| {
            if it.is_transposed { Operation::CUBLAS_OP_T } else { Operation::CUBLAS_OP_N }
        };
        let (lt, set) = (self.lt, self.lt.cublasLtMatmulDescSetAttribute);
        // SAFETY: each call writes one handle, or reads one value of its attribute's type.
        unsafe {
            let create = |raw: &mut _| (lt.cublasLtMatmulDescCreate)(raw, compute, scale);
            let operation = Owned::new(create, lt.cublasLtMatmulDescDestroy)?;
            set!(set, operation, Setting::CUBLASLT_MATMUL_DESC_TRANSA, way(self.gemm.a))?;
            set!(set, operation, Setting::CUBLASLT_MATMUL_DESC_TRANSB, way(self.gemm.b))?;
            set!(set, operation, Setting::CUBLASLT_MATMUL_DESC_EPILOGUE, self.epilogue)?;
            set!(set, operation, Setting::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.0)?;
            Ok(operation)
        }
    }
}

impl Lt {
    /// The algorithms that the library's heuristic proposes with that epilogue.
    fn proposals(
        &self,
        product: &Product,
        gemm: Gemm,
        epilogue: Epilogue,
        most: usize,
    ) -> Result<Vec<Plan>> {
        let lt = &self.library.table;
        let described = Arc::new(Described::new(lt, gemm, product.allows_tf32, epilogue)?);
        let has_bias = epilogue.0 & Epilogue::CUBLASLT_EPILOGUE_BIAS.0 != 0;
        // The heuristic looks only at the alignment of the bias.
        let operation = Arc::new(described.operation(DevicePtr(if has_bias {
            product.alignment as u64
        } else {
            0
        }))?);
        let (mut found, mut count) = (vec![cublasLtMatmulHeuristicResult_t::default(); most], 0);
        let [a, b, c] = described.layouts.each_ref().map(Owned::raw);
        // SAFETY: each attribute gets a value of its type, and `found` has room for `most` results.
        let code = unsafe {
            let create = |raw: &mut _| (lt.cublasLtMatmulPreferenceCreate)(raw);
            let wish = Owned::new(create, lt.cublasLtMatmulPreferenceDestroy)?;
            let set = lt.cublasLtMatmulPreferenceSetAttribute;
            set!(set, wish, Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, MAX_WORKSPACE)?;
            for operand in [
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
            ] {
                set!(set, wish, operand, product.alignment as u32)?;
            }
            if product.element == Element::F16 {
                // The partial sums of a split product could overflow `f16`.
                let in_f32 = Reduction::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
                set!(set, wish, Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, in_f32)?;
            }
            let (handle, to) = (self.handle.raw(), found.as_mut_ptr());
            (lt.cublasLtMatmulAlgoGetHeuristic)(
                handle,
                operation.raw(),
                a,
                b,
                c,
                c,
                wish.raw(),
                most as i32,
                to,
                &mut count,
            )
        };
        if [
            cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED,
            cublasStatus_t::CUBLAS_STATUS_INVALID_VALUE,
        ]
        .contains(&code)
        {
            return Ok(Vec::new());
        }
        call!("choose an algorithm", code)?;
        let plan = |found: cublasLtMatmulHeuristicResult_t| {
            let (handle, described, shared) =
                (Arc::clone(&self.handle), Arc::clone(&described), Arc::clone(&operation));
            Plan::new(found.workspaceSize, move |_, stream, at| {
                let own = has_bias.then(|| described.operation(at.inputs[2])).transpose()?;
                let operation = own.as_ref().unwrap_or(&shared).raw();
                let ([a, b], [alpha, beta]) = (gemm.inputs(at).map(pointer), gemm.factors(at));
                let ([of_a, of_b, of_c], c) =
                    (described.layouts.each_ref().map(Owned::raw), pointer(at.output));
                let (workspace, size) = (pointer(at.workspace), found.workspaceSize);
                // SAFETY: the operands have the layouts and the alignment that the algorithm was
                // chosen for. Threads may share the handle and descriptors that nobody changes.
                let code = unsafe {
                    (lt.cublasLtMatmul)(
                        handle.raw(),
                        operation,
                        alpha.as_ptr(),
                        a,
                        of_a,
                        b,
                        of_b,
                        beta.as_ptr(),
                        c,
                        of_c,
                        c,
                        of_c,
                        &found.algo,
                        workspace,
                        size,
                        stream.as_ptr(),
                    )
                };
                call!("multiply matrices", code)
            })
            .capturable(true)
        };
        Ok(found.into_iter().take(count as usize).filter(|it| it.state.0 == 0).map(plan).collect())
    }
}

// SAFETY: each plan passes the product's own layouts, and the library writes only `D` and the workspace.
unsafe impl MatmulLibrary for Lt {
    fn name(&self) -> &str {
        &self.library.description
    }

    fn plans(&self, product: &Product, most: usize) -> Result<Vec<Plan>> {
        let Some(gemm) = Gemm::of(product) else { return Ok(Vec::new()) };
        let fused = match (product.has_bias, product.activation) {
            // The library's bias runs along a column of its own `C`, and its GELU is the tanh form.
            (true, _) if !gemm.is_swapped || product.alignment < 16 => None,
            (_, Some(Activation::Gelu)) | (false, None) => None,
            (true, None) => Some(Epilogue::CUBLASLT_EPILOGUE_BIAS),
            (false, Some(Activation::Relu)) => Some(Epilogue::CUBLASLT_EPILOGUE_RELU),
            (true, Some(Activation::Relu)) => Some(Epilogue::CUBLASLT_EPILOGUE_RELU_BIAS),
            (false, Some(Activation::GeluTanh)) => Some(Epilogue::CUBLASLT_EPILOGUE_GELU),
            (true, Some(Activation::GeluTanh)) => Some(Epilogue::CUBLASLT_EPILOGUE_GELU_BIAS),
        };
        if let Some(epilogue) = fused.filter(|_| product.element != Element::F64) {
            let plans = self.proposals(product, gemm, epilogue, most)?;
            if !plans.is_empty() {
                return Ok(plans);
            }
        }
        let plain = self.proposals(product, gemm, Epilogue::CUBLASLT_EPILOGUE_DEFAULT, most)?;
        Ok(plain.into_iter().map(|plan| plan.partial(true)).collect())
    }
}
