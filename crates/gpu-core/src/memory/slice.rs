//! Borrowed ranges of device or pinned memory.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::span::resolve;
use super::{Allocation, Span};
use crate::Result;

/// A range of elements that queued work reads.
///
/// `&buffer` converts to one. Work is ordered by the bytes that it names, so streams that use
/// separate slices of one buffer run side by side.
#[derive(Clone, Copy)]
pub struct Slice<'a, T: Pod> {
    allocation: &'a Arc<Allocation>,
    /// In bytes.
    offset: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A range of elements that queued work may write. `&mut buffer` converts to one.
pub struct SliceMut<'a, T: Pod>(pub(super) Slice<'a, T>);

impl<'a, T: Pod> Slice<'a, T> {
    /// The elements lie within the allocation, and are aligned.
    #[inline]
    pub(crate) fn new(allocation: &'a Arc<Allocation>, offset: usize, len: usize) -> Self {
        Self { allocation, offset, len, element: PhantomData }
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'a> {
        Span { allocation: self.allocation, offset: self.offset, len: self.len * size_of::<T>() }
    }

    #[inline]
    pub(super) fn whole(&self) -> Self {
        *self
    }

    #[inline]
    pub(super) fn element_count(&self) -> usize {
        self.len
    }

    /// A part of the slice.
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (start, len) = resolve(range, self.len)?;
        Ok(Self::new(self.allocation, self.offset + start * size_of::<T>(), len))
    }

    /// The same memory as bytes.
    pub fn bytes(self) -> Slice<'a, u8> {
        Slice::new(self.allocation, self.offset, self.span().len)
    }

    /// The same bytes as elements of another type, if they make a whole, aligned number of them.
    pub fn cast<U: Pod>(self) -> Result<Slice<'a, U>> {
        Ok(Slice::new(self.allocation, self.offset, self.span().count_of::<U>()?))
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    #[inline]
    pub(crate) fn span(&self) -> Span<'a> {
        self.0.span()
    }

    #[inline]
    pub(super) fn whole(&self) -> Slice<'_, T> {
        self.0
    }

    /// The same memory as bytes.
    pub fn bytes(self) -> SliceMut<'a, u8> {
        SliceMut(self.0.bytes())
    }

    /// The same bytes as elements of another type, if they make a whole, aligned number of them.
    pub fn cast<U: Pod>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast().map(SliceMut)
    }
}

impl<'a, T: Pod> From<&Slice<'a, T>> for Slice<'a, T> {
    #[inline]
    fn from(slice: &Slice<'a, T>) -> Self {
        *slice
    }
}

impl<'a, T: Pod> From<SliceMut<'a, T>> for Slice<'a, T> {
    #[inline]
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0
    }
}

/// Gives a type with `fn whole(&self) -> Slice<T>` what every range of elements has.
macro_rules! range_methods {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<$($life,)? T: bytemuck::Pod> $name<$($life,)? T> {
            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                self.whole().element_count()
            }

            /// Whether there are no elements.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device that the memory belongs to.
            #[inline]
            pub fn device(&self) -> &$crate::Device {
                &self.whole().span().allocation.device
            }

            /// The address of the first element, as kernels see it.
            #[inline]
            pub fn address(&self) -> $crate::DevicePtr {
                self.whole().span().address().on_device()
            }
        }

        impl<$($life,)? T: bytemuck::Pod> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let (name, element) = (stringify!($name), std::any::type_name::<T>());
                let (len, address, device) = (self.len(), self.address(), self.device().info());
                write!(f, "{name}([{element}; {len}] at {address:?} on {device})")
            }
        }
    };
}

/// Lets a type with `whole` be read through `&`.
macro_rules! readable {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<$($life,)? T: bytemuck::Pod> $name<$($life,)? T> {
            /// A range of the elements, to be read.
            #[inline]
            pub fn slice(
                &self,
                range: impl std::ops::RangeBounds<usize>,
            ) -> $crate::Result<$crate::Slice<'_, T>> {
                self.whole().slice(range)
            }
        }

        impl<'r, $($life,)? T: bytemuck::Pod> From<&'r $name<$($life,)? T>> for $crate::Slice<'r, T> {
            #[inline]
            fn from(memory: &'r $name<$($life,)? T>) -> Self {
                memory.whole()
            }
        }
    };
}

/// Lets a type with `whole` be written through `&mut`.
macro_rules! writable {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<$($life,)? T: bytemuck::Pod> $name<$($life,)? T> {
            /// A range of the elements, to be written.
            #[inline]
            pub fn slice_mut(
                &mut self,
                range: impl std::ops::RangeBounds<usize>,
            ) -> $crate::Result<$crate::SliceMut<'_, T>> {
                self.whole().slice(range).map(super::slice::SliceMut)
            }

            /// The elements before `middle` and those from it on, both to be written.
            pub fn split_at_mut(
                &mut self,
                middle: usize,
            ) -> $crate::Result<($crate::SliceMut<'_, T>, $crate::SliceMut<'_, T>)> {
                let whole = self.whole();
                let (first, second) = (whole.slice(..middle)?, whole.slice(middle..)?);
                Ok((super::slice::SliceMut(first), super::slice::SliceMut(second)))
            }
        }

        impl<'r, $($life,)? T: bytemuck::Pod> From<&'r mut $name<$($life,)? T>>
            for $crate::SliceMut<'r, T>
        {
            #[inline]
            fn from(memory: &'r mut $name<$($life,)? T>) -> Self {
                Self(memory.whole())
            }
        }
    };
}

pub(super) use {range_methods, readable, writable};

range_methods!(Slice<'a>);
range_methods!(SliceMut<'a>);
readable!(SliceMut<'a>);
writable!(SliceMut<'a>);
