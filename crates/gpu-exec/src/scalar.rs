//! Numbers that a run takes by value.

use std::cmp::Ordering;
use std::fmt;

use gpu_core::bytemuck::{bytes_of, pod_read_unaligned};

use crate::{Element, ElementType, Input, Storage, Tree};

/// An element type that can be a scalar parameter.
///
/// ```
/// fn width<T: gpu_exec::Number>(value: T) -> usize {
///     value.into().element().size()
/// }
/// assert_eq!((width(1u8), width(1.0f64)), (1, 8));
/// ```
pub trait Number: Element + Into<Scalar> {}

/// A number together with its type. Numbers of different types are never equal, and have no order.
///
/// ```
/// use gpu_exec::Scalar;
///
/// assert!(Scalar::from(2u32) < Scalar::from(3u32));
/// assert_ne!(Scalar::from(2u32), Scalar::from(2i32));
/// ```
#[derive(Clone, Copy)]
pub struct Scalar {
    element: ElementType,
    bytes: [u8; 8],
}

impl Scalar {
    /// Its type.
    pub fn element(self) -> ElementType {
        self.element
    }

    /// Its bytes in native order, padded with zeros.
    pub fn to_bytes(self) -> [u8; 8] {
        self.bytes
    }

    fn get<T: Element>(self) -> T {
        pod_read_unaligned(&self.bytes[..size_of::<T>()])
    }
}

macro_rules! numbers {
    ($($rust:ty),*) => {
        $(
            impl Number for $rust {}

            impl From<$rust> for Scalar {
                fn from(value: $rust) -> Self {
                    let mut bytes = [0; 8];
                    bytes[..size_of::<$rust>()].copy_from_slice(bytes_of(&value));
                    Self { element: <$rust>::TYPE, bytes }
                }
            }

            impl<B: Storage> From<$rust> for Tree<Input<'_, B>> {
                fn from(value: $rust) -> Self {
                    Self::Leaf(Input::Scalar(value.into()))
                }
            }
        )*

        impl PartialOrd for Scalar {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                match self.element {
                    element if element != other.element => None,
                    $(<$rust>::TYPE => self.get::<$rust>().partial_cmp(&other.get()),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for Scalar {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.element {
                    $(<$rust>::TYPE => write!(f, "{:?}", self.get::<$rust>()),)*
                    _ => write!(f, "{:?}", self.bytes),
                }
            }
        }
    };
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.element)
    }
}
