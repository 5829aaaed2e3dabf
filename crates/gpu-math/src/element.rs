//! The floating-point types, and this crate's own kernels for each.

use gpu_core::{Pod, bf16, f16};

/// A floating-point type, as a value.
///
/// ```
/// assert_eq!(gpu_math::backend::Element::Bf16.size(), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the Rust type of its name")]
pub enum Element {
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// `f16`, `bf16`, `f32` or `f64`. Arithmetic on the first two is done in `f32`.
///
/// ```
/// fn bytes<T: gpu_math::Float>(len: usize) -> usize {
///     len * T::ELEMENT.size()
/// }
/// assert_eq!(bytes::<gpu_core::bf16>(3), 6);
/// ```
pub trait Float: Pod + Send + Sync + sealed::Sealed {
    /// The type as a value.
    const ELEMENT: Element;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! floats {
    ($($float:ty: $element:ident),*) => {$(
        impl sealed::Sealed for $float {}

        impl Float for $float {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

floats!(f16: F16, bf16: Bf16, f32: F32, f64: F64);

/// A source file as one module for each [`Element`], in that order. The source sees the element as
/// `T`, the type to compute in as `Wide`, and the bits of the significand as `DIGITS`.
macro_rules! module_for_each_element {
    ($file:literal) => {
        $crate::element::module_for_each_element!($file:
            "#include <cuda_fp16.h>\ntypedef __half T;\ntypedef float Wide;\n#define DIGITS 11\n",
            "#include <cuda_bf16.h>\ntypedef __nv_bfloat16 T;\ntypedef float Wide;\n#define DIGITS 8\n",
            "typedef float T;\ntypedef float Wide;\n#define DIGITS 24\n",
            "typedef double T;\ntypedef double Wide;\n#define DIGITS 53\n")
    };
    ($file:literal: $($types:literal),*) => {
        [$(gpu_core::ModuleSpec::from_source(concat!($types, include_str!($file)))),*]
    };
}

pub(crate) use module_for_each_element;
