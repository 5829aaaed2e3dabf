//! The types and sizes of arrays.

use std::fmt;

use gpu_core::{Pod, Result};
use smallvec::SmallVec;

use crate::{Tree, invalid};

macro_rules! element_types {
    ($($name:ident $text:literal $size:literal,)*) => {
        /// The type of an array's elements, as a value.
        ///
        /// ```
        /// let half = gpu_exec::ElementType::F16;
        /// assert_eq!((half.size(), half.to_string()), (2, "f16".into()));
        /// ```
        #[doc(alias = "dtype")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $text, "`")] $name,)*
        }

        impl ElementType {
            /// The size of one element in bytes.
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
///
/// ```
/// use gpu_exec::{Element, ElementType};
///
/// assert_eq!(f32::TYPE, ElementType::F32);
/// ```
pub trait Element: Pod + sealed::Sealed {
    /// The same type, as a value.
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
///
/// ```
/// let shape = gpu_exec::ArrayShape::of::<f32>([4, 256]);
/// assert_eq!((shape.dims(), shape.byte_len()?), (&[4, 256][..], 4096));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShape {
    element: ElementType,
    dims: SmallVec<[usize; 4]>,
}

impl ArrayShape {
    /// Makes a shape. With no dimensions, it describes a single element.
    pub fn new(element: ElementType, dims: impl AsRef<[usize]>) -> Self {
        Self { element, dims: SmallVec::from_slice(dims.as_ref()) }
    }

    /// Like [`new`](Self::new), with the element type given as a Rust type.
    pub fn of<T: Element>(dims: impl AsRef<[usize]>) -> Self {
        Self::new(T::TYPE, dims)
    }

    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size along each axis, from the outermost in.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The size of such an array in bytes, with no padding.
    ///
    /// # Errors
    /// `InvalidArgument` if it is larger than any address space.
    pub fn byte_len(&self) -> Result<usize> {
        const MAX_BYTES: usize = 1 << (usize::BITS - 4);
        let product =
            self.dims.iter().fold(self.element.size(), |len, &dim| len.saturating_mul(dim));
        if product <= MAX_BYTES {
            Ok(product)
        } else {
            Err(invalid(format!("{self} is too large")))
        }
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
