//! The types and sizes of arrays.

use std::fmt;

use gpu_core::{Pod, Result};
use smallvec::SmallVec;

use crate::{Tree, invalid};

macro_rules! element_types {
    ($($name:ident $text:literal $size:literal,)*) => {
        /// What an array holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $text, "`")] $name,)*
        }

        impl ElementType {
            /// The bytes of one element.
            pub fn size(self) -> usize {
                match self { $(Self::$name => $size,)* }
            }
        }

        impl fmt::Display for ElementType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$name => $text,)* })
            }
        }
    };
}

element_types! {
    Bool "bool" 1,
    I8 "i8" 1, I16 "i16" 2, I32 "i32" 4, I64 "i64" 8,
    U8 "u8" 1, U16 "u16" 2, U32 "u32" 4, U64 "u64" 8,
    F16 "f16" 2, Bf16 "bf16" 2, F32 "f32" 4, F64 "f64" 8,
}

/// A Rust type that arrays can hold.
pub trait Element: Pod + sealed::Sealed {
    /// Its tag.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty: $name:ident),*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const TYPE: ElementType = ElementType::$name;
        }
    )*};
}

elements!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
elements!(f32: F32, f64: F64);
#[cfg(feature = "half")]
elements!(gpu_core::f16: F16, gpu_core::bf16: Bf16);

/// An element type, and a size along each axis. It displays as `f32[4, 256]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShape {
    element: ElementType,
    dims: SmallVec<[usize; 4]>,
}

impl ArrayShape {
    /// With no axis, it is one element.
    pub fn new(element: ElementType, dims: impl AsRef<[usize]>) -> Self {
        Self { element, dims: SmallVec::from_slice(dims.as_ref()) }
    }

    /// The same, for a Rust type.
    pub fn of<T: Element>(dims: impl AsRef<[usize]>) -> Self {
        Self::new(T::TYPE, dims)
    }

    /// What it holds.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size along each axis, the slowest first.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// Its bytes with no padding, unless no memory could hold them.
    pub fn byte_len(&self) -> Result<usize> {
        const MOST: usize = 1 << (usize::BITS - 4);
        let product =
            self.dims.iter().fold(self.element.size(), |len, &dim| len.saturating_mul(dim));
        if product <= MOST { Ok(product) } else { Err(invalid(format!("{self} is too large"))) }
    }
}

impl fmt::Display for ArrayShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.element, self.dims)
    }
}

impl From<ArrayShape> for Tree<ArrayShape> {
    fn from(shape: ArrayShape) -> Self {
        Self::Leaf(shape)
    }
}
