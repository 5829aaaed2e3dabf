//! Device memory with one owner.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::slice::{range_methods, readable, writable};
use super::{Owner, Slice, View};
use crate::Refused;

/// An array in device memory, with one owner.
///
/// Work that is given `&buffer` reads it, work that is given `&mut buffer` may write it, and the
/// runtime orders streams to match. A buffer can be dropped at any time, on any thread: that does
/// not block, and the memory is not reused until the work on it has finished.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let input = stream.upload(&[1, 2, 3])?;
/// let mut output = stream.alloc(3)?;
/// stream.copy(&mut output, &input)?;
/// drop(input); // The copy may not have run yet, and is not affected.
/// assert_eq!(stream.download(&output)?, [1, 2, 3]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CudaSlice", alias = "DeviceBuffer")]
pub struct Buffer<T: Pod> {
    /// No other buffer or view refers to it.
    pub(super) allocation: Owner,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// The allocation is the caller's alone, and starts with `len` aligned elements.
    #[inline]
    pub(crate) fn new(allocation: impl Into<Owner>, len: usize) -> Self {
        Self { allocation: allocation.into(), len, element: PhantomData }
    }

    #[inline]
    pub(super) fn whole(&self) -> Slice<'_, T> {
        Slice::new(&self.allocation, 0, self.len)
    }

    /// Reinterprets the buffer's bytes as elements of another type.
    ///
    /// # Errors
    /// If the bytes are not a whole number of `U`s. The error holds the buffer.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let bits = stream.upload(&[1.0f32])?.cast::<u32>()?;
    /// assert_eq!(stream.download(&bits)?, [0x3f80_0000]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "transmute", alias = "reinterpret_cast")]
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>, Refused<Self>> {
        match self.whole().span().count_of::<U>() {
            Ok(len) => Ok(Buffer::new(self.allocation, len)),
            Err(error) => Err(Refused { error, value: self }),
        }
    }

    /// Converts the buffer to a [`View`], which can be cloned.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let view = stream.zeros::<f32>(8)?.into_view();
    /// assert_eq!(view.clone().address(), view.address());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn into_view(self) -> View<T> {
        View::new(self.allocation, 0, self.len)
    }
}

range_methods!(Buffer);
readable!(Buffer);
writable!(Buffer);
