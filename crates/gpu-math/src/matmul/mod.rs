//! Matrix products: their description, their checks, and the choice of who computes them.

mod blas;
mod cpu;
#[cfg(feature = "cuda")]
mod cublaslt;
#[cfg(feature = "hip")]
pub(crate) mod hipblas;
pub(crate) mod library;
mod matrix;
mod portable;
mod tuning;

use std::sync::Arc;

use gpu_core::typed::{ConstPtr, Enqueue, MutPtr, Pointer};
use gpu_core::{Device, Error, ErrorKind, Result};
use library::{MatmulLibrary, Product};
pub use matrix::Matrix;

use crate::element::{Element, Float};
use crate::invalid;
use crate::plan::{Planned, Plans};

const NO_FALLBACK: &str = "STREAMEXEC_NO_MATMUL_FALLBACK";

/// What a [`Matmul`] applies to each element of its result.
///
/// ```
/// use gpu_math::{Activation, Matmul};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let (a, b, mut c) = (stream.upload(&[1.0f32, -1.0])?, stream.upload(&[3.0])?, stream.alloc(2)?);
/// Matmul::new(2, 1, 1).activation(Activation::Relu).run(&stream, &mut c, &a, &b)?;
/// assert_eq!(stream.download(&c)?, [3.0, 0.0]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cublasLtEpilogue_t")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// GELU with `erf`, which is PyTorch's default. On a GPU it takes a second kernel.
    Gelu,
    /// GELU's approximation with `tanh`, which cuBLASLt fuses.
    GeluTanh,
}

/// A matrix product: `C = activation(alpha A B + beta C + bias)`.
///
/// It is a plain description, which costs nothing to make for each call. A stream plans each shape
/// once, and keeps the plan.
///
/// ```
/// use gpu_math::{Matmul, Matrix};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// // A linear layer from 2 inputs to 3 outputs, with PyTorch's layout of the weights.
/// let (x, bias) = (stream.upload(&[1.0f32, 2.0])?, stream.upload(&[0.5; 3])?);
/// let (weights, mut y) = (stream.upload(&[1.0, 0.0, 0.0, 1.0, 1.0, 1.0])?, stream.alloc(3)?);
/// let [of_y, of_x, of_weights] = [(1, 3), (1, 2), (3, 2)].map(|(m, n)| Matrix::row_major(m, n));
/// Matmul::of(of_y, of_x, of_weights.transposed()).run_with_bias(&stream, &mut y, &x, &weights, &bias)?;
/// assert_eq!(stream.download(&y)?, [1.5, 2.5, 3.5]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias(
    "gemm",
    "cublasGemmEx",
    "cublasGemmStridedBatchedEx",
    "cublasLtMatmul",
    "hipblasGemmEx"
))]
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Matmul {
    /// The layouts of `C`, `A` and `B`.
    matrices: [Matrix; 3],
    batch: usize,
    alpha: f64,
    beta: f64,
    activation: Option<Activation>,
    allows_tf32: bool,
    is_tuned: bool,
    is_portable: bool,
}

impl Matmul {
    /// An `m` × `k` matrix times a `k` × `n` one, with all three row-major.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self::of(Matrix::row_major(m, n), Matrix::row_major(m, k), Matrix::row_major(k, n))
    }

    /// A product with any layouts. The result comes first, as it does in [`run`](Self::run).
    pub fn of(c: Matrix, a: Matrix, b: Matrix) -> Self {
        let (activation, allows_tf32, is_tuned, is_portable) = Default::default();
        Self {
            matrices: [c, a, b],
            batch: 1,
            alpha: 1.0,
            beta: 0.0,
            activation,
            allows_tf32,
            is_tuned,
            is_portable,
        }
    }

    /// Makes it that many products, whose operands are each [`Matrix::batch_stride`] apart.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets the factor of the product. The default is 1.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the factor of the old `C`. With the default of 0, that is not read, and may hold NaNs.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Applies a function to each element of the result.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Lets NVIDIA's tensor cores multiply `f32`, after rounding it to 11 significant bits.
    pub fn tf32(self) -> Self {
        Self { allows_tf32: true, ..self }
    }

    /// Uses the fastest of the library's algorithms. The first run of a shape on a machine blocks
    /// while it times them, on temporary operands. The disk cache keeps the result.
    pub fn tuned(self) -> Self {
        Self { is_tuned: true, ..self }
    }

    /// Uses the portable kernel and no library. It is slower, and sums in the same order on every device.
    pub fn portable(self) -> Self {
        Self { is_portable: true, ..self }
    }

    /// Enqueues the product. Each operand may be longer than its layout needs, and the elements of
    /// `c` that its layout skips are kept. An empty result is no error.
    ///
    /// # Errors
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if the shapes do not agree or are too large, an
    /// operand is too short, or `c` overlaps itself or an input.
    /// [`Unavailable`](ErrorKind::Unavailable) or
    /// [`Unsupported`](ErrorKind::Unsupported) if it would take the portable kernel, and
    /// `STREAMEXEC_NO_MATMUL_FALLBACK=1` is set.
    pub fn run<'a, T: Float>(
        &self,
        on: impl Enqueue,
        c: impl MutPtr<'a, T>,
        a: impl ConstPtr<'a, T>,
        b: impl ConstPtr<'a, T>,
    ) -> Result<()> {
        self.enqueue(on, T::ELEMENT, [c.pointer(), a.pointer(), b.pointer(), Pointer::NULL], false)
    }

    /// Like [`run`](Self::run), and adds `bias` to each row. It has an element for each column.
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_with_bias<'a, T: Float>(
        &self,
        on: impl Enqueue,
        c: impl MutPtr<'a, T>,
        a: impl ConstPtr<'a, T>,
        b: impl ConstPtr<'a, T>,
        bias: impl ConstPtr<'a, T>,
    ) -> Result<()> {
        self.enqueue(on, T::ELEMENT, [c.pointer(), a.pointer(), b.pointer(), bias.pointer()], true)
    }

    /// Describes the library that a backend's products use, which it loads.
    ///
    /// ```
    /// assert_eq!(gpu_math::Matmul::library("host")?, "the gemm crate");
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable) with the reason, if they use the portable kernel.
    pub fn library(backend: &str) -> Result<String> {
        library::describe(backend)
    }

    fn enqueue(
        &self,
        mut on: impl Enqueue,
        element: Element,
        pointers: [Pointer<'_>; 4],
        has_bias: bool,
    ) -> Result<()> {
        let Some(product) = self.checked(element, &pointers, has_bias)? else { return Ok(()) };
        let planned = match self.is_portable || on.device().info().is_checking {
            true => None,
            false => {
                let stream = on.state_stream()?;
                let state = stream.state(|| State::open(stream.device()))?;
                let plan = || state.plan(stream.device(), &product, self.is_tuned);
                state.plans.get_or_make(&(product, self.is_tuned), plan)?
            }
        };
        let factors = [self.alpha, self.beta];
        // SAFETY: `checked` has compared the operands with the product, which the plan was made for.
        unsafe {
            let Some(planned) = planned else {
                return portable::multiply(&mut on, &product, pointers, factors);
            };
            let is_unfinished = planned.is_partial() && (has_bias || self.activation.is_some());
            let epilogue =
                is_unfinished.then(|| portable::epilogue(&on, &product, pointers)).transpose()?;
            planned.enqueue(&mut on, pointers, factors)?;
            epilogue.map_or(Ok(()), |enqueue| enqueue(&mut on))
        }
    }

    /// Returns `None` if there is nothing to compute.
    fn checked(
        &self,
        element: Element,
        pointers: &[Pointer<'_>; 4],
        has_bias: bool,
    ) -> Result<Option<Product>> {
        let (batch, [c, a, b]) = (self.batch, self.matrices.map(|it| it.normalized(self.batch)));
        let refuse = |problem: String| Err(invalid(format!("cannot multiply matrices: {problem}")));
        if (a.rows, a.columns, b.columns) != (c.rows, b.rows, c.columns) {
            let [c, a, b] = [c, a, b].map(|it| format!("{} x {}", it.rows, it.columns));
            return refuse(format!("A is {a} and B is {b}, whose product is not C's {c}"));
        }
        if c.span(batch) == 0 {
            return Ok(None);
        }
        let needs = [("C", c.span(batch)), ("A", a.span(batch)), ("B", b.span(batch))];
        let needs = needs.into_iter().chain(has_bias.then_some(("the bias", c.columns)));
        for (index, ((name, needed), pointer)) in needs.zip(pointers).enumerate() {
            let len = pointer.bytes() / element.size();
            if len < needed {
                return refuse(format!("{name} has {len} elements, and needs {needed}"));
            }
            if index > 0 && pointer.overlaps(&pointers[0]) {
                return refuse(format!("C overlaps {name}"));
            }
        }
        if !c.is_nested(batch) {
            return refuse(format!(
                "with the strides {:?}, elements of C overlap or interleave",
                c.strides
            ));
        }
        // A stride of 0 lets a few elements stand for any depth, and the libraries' arithmetic on
        // sizes must not wrap.
        let work = [c.rows, c.columns, a.columns].into_iter().try_fold(batch, usize::checked_mul);
        if work.is_none_or(|work| work > usize::MAX / 16) {
            return refuse(format!("a depth of {} is too large", a.columns));
        }
        // Few distinct values keep the number of plans small.
        let least = pointers.iter().map(Pointer::alignment).fold(256, usize::min);
        let alignment = if least < 256 { least.min(16) } else { least };
        let (activation, allows_tf32) =
            (self.activation, self.allows_tf32 && element == Element::F32);
        Ok(Some(Product { element, c, a, b, batch, has_bias, activation, allows_tf32, alignment }))
    }
}

/// A stream's library, or the reason why it has none, and its plans.
pub(crate) struct State {
    library: Result<Box<dyn MatmulLibrary>>,
    /// By the product and whether it is tuned. `None` stands for the portable kernel.
    plans: Plans<(Product, bool), Option<Arc<Planned>>, 4096>,
}

impl State {
    pub(crate) fn new(library: Result<Box<dyn MatmulLibrary>>) -> Self {
        Self { library, plans: Plans::new() }
    }

    fn open(device: &Device) -> Result<Self> {
        match device.with_current(|_| library::open(device)) {
            Err(error) if error.kind() != ErrorKind::Unavailable => Err(error),
            library => Ok(Self::new(library)),
        }
    }

    #[cold]
    fn plan(
        &self,
        device: &Device,
        product: &Product,
        is_tuned: bool,
    ) -> Result<Option<Arc<Planned>>> {
        let lack = match &self.library {
            Ok(library) => {
                let most = if is_tuned { tuning::CANDIDATES } else { 1 };
                let plans =
                    device.with_current(|_| library.plans(product, most))?.into_iter().take(most);
                let plans: Vec<_> =
                    plans.map(|it| Planned::new(device, "matmul", product, it)).collect();
                if let Some(plan) =
                    plans.get(tuning::fastest(device, library.name(), product, &plans)?)
                {
                    return Ok(Some(Arc::clone(plan)));
                }
                Error::new(
                    ErrorKind::Unsupported,
                    format!("{} cannot compute {product:?}", library.name()),
                )
                .with_remedy("give each matrix a stride of 1 along its rows or its columns")
            }
            Err(error) => error.clone(),
        };
        // An empty sum multiplies nothing, so it is no slow product in disguise.
        let is_forbidden =
            std::env::var_os(NO_FALLBACK).is_some_and(|it| !it.is_empty() && it != "0");
        if !is_forbidden || product.a.columns == 0 {
            return Ok(None);
        }
        let message = format!("{NO_FALLBACK} forbids the portable kernel, and {}", lack.message());
        Err(lack.with_message(message))
    }
}
