//! Borrowed ranges of device or pinned memory.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::span::resolve;
use super::{Allocation, Span};
use crate::Result;

/// A borrowed range of device or pinned memory, which enqueued work reads.
///
/// `&buffer` converts to one. Dependencies are tracked by byte range, so streams that use disjoint
/// slices of one buffer run concurrently.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let buffer = stream.upload(&[10, 20, 30, 40])?;
/// let middle = buffer.slice(1..3)?;
/// assert_eq!(stream.download(middle)?, [20, 30]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CudaView")]
#[derive(Clone, Copy)]
pub struct Slice<'a, T: Pod> {
    allocation: &'a Arc<Allocation>,
    /// From the start of the allocation, in bytes.
    offset: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A borrowed range of device or pinned memory, which enqueued work may write. `&mut buffer`
/// converts to one.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let mut buffer = stream.zeros::<u8>(4)?;
/// stream.fill(buffer.slice_mut(2..)?, 1)?;
/// assert_eq!(stream.download(&buffer)?, [0, 0, 1, 1]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CudaViewMut")]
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

    /// A range of the slice's elements.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the range is out of bounds.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let buffer = stream.upload(&[1, 2, 3, 4])?;
    /// assert_eq!(stream.download(buffer.slice(1..)?.slice(..2)?)?, [2, 3]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (start, len) = resolve(range, self.len)?;
        Ok(Self::new(self.allocation, self.offset + start * size_of::<T>(), len))
    }

    /// The same memory as bytes.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// assert_eq!(stream.alloc::<f32>(3)?.slice(..)?.bytes().len(), 12);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn bytes(self) -> Slice<'a, u8> {
        Slice::new(self.allocation, self.offset, self.span().len)
    }

    /// Reinterprets the bytes as elements of another type.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if they are not a whole number of
    /// `U`s, or are misaligned for them.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let bytes = stream.alloc::<u8>(16)?;
    /// assert_eq!(bytes.slice(4..12)?.cast::<f32>()?.len(), 2);
    /// assert!(bytes.slice(1..9)?.cast::<f32>().is_err());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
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

    /// Reinterprets the bytes as elements of another type.
    ///
    /// # Errors
    /// As for [`Slice::cast`].
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let mut bytes = stream.alloc::<u8>(4)?;
    /// stream.fill(bytes.slice_mut(..)?.cast::<u32>()?, u32::MAX)?;
    /// assert_eq!(stream.download(&bytes)?, [255; 4]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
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

/// Implements `len`, `device`, `address` and `Debug` for a type with `fn whole(&self) -> Slice<T>`.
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

            /// The address of the first element, as kernels see it. The runtime does not track uses
            /// of a raw address; see [`Stream::foreign`](crate::Stream::foreign).
            ///
            /// ```
            /// # let stream = gpu_host::new_device()?.stream()?;
            /// let buffer = stream.alloc::<f32>(8)?;
            /// assert_eq!(buffer.slice(2..)?.address(), buffer.address().offset(8));
            /// # Ok::<(), gpu_core::Error>(())
            /// ```
            #[doc(alias = "device_ptr", alias = "data_ptr")]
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
            /// A range of the elements, for work that reads them.
            ///
            /// # Errors
            /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the range is out of
            /// bounds.
            ///
            /// ```
            /// # let stream = gpu_host::new_device()?.stream()?;
            /// let buffer = stream.upload(&[1, 2, 3])?;
            /// assert_eq!(stream.download(buffer.slice(1..)?)?, [2, 3]);
            /// # Ok::<(), gpu_core::Error>(())
            /// ```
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
            /// A range of the elements, for work that writes them.
            ///
            /// # Errors
            /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the range is out of
            /// bounds.
            ///
            /// ```
            /// # let stream = gpu_host::new_device()?.stream()?;
            /// let mut buffer = stream.zeros::<u8>(3)?;
            /// stream.fill(buffer.slice_mut(..1)?, 9)?;
            /// assert_eq!(stream.download(&buffer)?, [9, 0, 0]);
            /// # Ok::<(), gpu_core::Error>(())
            /// ```
            #[inline]
            pub fn slice_mut(
                &mut self,
                range: impl std::ops::RangeBounds<usize>,
            ) -> $crate::Result<$crate::SliceMut<'_, T>> {
                self.whole().slice(range).map(super::slice::SliceMut)
            }

            /// Splits the elements at `middle` into two ranges, which can be written at the same
            /// time.
            ///
            /// # Errors
            /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `middle` is past the end.
            ///
            /// ```
            /// # let device = gpu_host::new_device()?;
            /// # let stream = device.stream()?;
            /// let mut buffer = stream.alloc::<u8>(4)?;
            /// let (left, right) = buffer.split_at_mut(2)?;
            /// stream.fill(left, 1)?;
            /// device.stream()?.fill(right, 2)?;
            /// assert_eq!(stream.download(&buffer)?, [1, 1, 2, 2]);
            /// # Ok::<(), gpu_core::Error>(())
            /// ```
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
