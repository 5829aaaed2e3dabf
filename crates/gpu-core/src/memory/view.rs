//! Device memory with many owners.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::slice::{range_methods, readable};
use super::{Buffer, Owner, Slice, SliceMut};
use crate::{Error, Refused, Result};

/// A reference-counted range of device memory, for libraries whose tensors share storage.
///
/// Rust's borrows cannot tell whether work on a shared range reads or writes it, so each use says
/// so with [`read`](Self::read) or [`write`](Self::write). Uses take effect in the order in which
/// they were enqueued, on whichever streams. The memory lives as long as any view of it.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let matrix = stream.zeros::<u8>(4)?.into_view();
/// let second_row = matrix.view(2..)?;
/// stream.fill(second_row.write(), 1)?;
/// assert_eq!(stream.download(&matrix)?, [0, 0, 1, 1]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone)]
pub struct View<T: Pod> {
    /// Never pinned memory, which the host could be borrowing.
    allocation: Owner,
    /// From the start of the allocation, in bytes.
    offset: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> View<T> {
    /// The elements lie within the allocation, and are aligned.
    pub(crate) fn new(allocation: impl Into<Owner>, offset: usize, len: usize) -> Self {
        Self { allocation: allocation.into(), offset, len, element: PhantomData }
    }

    fn of(slice: Slice<'_, T>) -> Self {
        let span = slice.span();
        Self::new(Arc::clone(span.allocation), span.offset, slice.len())
    }

    #[inline]
    fn whole(&self) -> Slice<'_, T> {
        Slice::new(&self.allocation, self.offset, self.len)
    }

    /// The elements, for work that reads them. `&view` means the same.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let view = stream.upload(&[1, 2])?.into_view();
    /// assert_eq!(stream.download(view.read())?, [1, 2]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[inline]
    pub fn read(&self) -> Slice<'_, T> {
        self.whole()
    }

    /// The elements, for work that writes them. Nothing prevents the same launch from also taking a
    /// view that overlaps this one.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let view = stream.alloc::<u8>(2)?.into_view();
    /// stream.fill(view.write(), 4)?;
    /// assert_eq!(stream.download(&view)?, [4, 4]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[inline]
    pub fn write(&self) -> SliceMut<'_, T> {
        SliceMut(self.whole())
    }

    /// A view of a range of this one's elements.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the range is out of bounds.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let tail = stream.upload(&[1, 2, 3])?.into_view().view(1..)?;
    /// assert_eq!(stream.download(&tail)?, [2, 3]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "narrow")]
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice(range).map(Self::of)
    }

    /// A view of the same bytes as elements of another type.
    ///
    /// # Errors
    /// As for [`Slice::cast`].
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// assert_eq!(stream.alloc::<u64>(2)?.into_view().cast::<u16>()?.len(), 8);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn cast<U: Pod>(&self) -> Result<View<U>> {
        self.whole().cast().map(View::of)
    }

    /// The same memory as bytes.
    pub fn into_bytes(self) -> View<u8> {
        View::new(self.allocation, self.offset, self.len * size_of::<T>())
    }

    /// Whether anything else refers to the allocation: another view, a graph, a module or another
    /// library.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let view = stream.alloc::<u8>(8)?.into_view();
    /// assert!(!view.is_shared());
    /// let _part = view.view(..4)?;
    /// assert!(view.is_shared());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.allocation) > 1
            || self.allocation.is_global()
            || self.allocation.is_adopted()
    }

    /// Converts the view back to a [`Buffer`].
    ///
    /// # Errors
    /// If it [is shared](Self::is_shared), or does not start at the start of its allocation. The
    /// error holds the view.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let view = stream.alloc::<u8>(8)?.into_view();
    /// assert!(view.clone().into_buffer().is_err());
    /// assert_eq!(view.into_buffer()?.len(), 8);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn into_buffer(mut self) -> Result<Buffer<T>, Refused<Self>> {
        let problem = match Arc::get_mut(&mut self.allocation) {
            None => "other views share its memory",
            Some(allocation) if allocation.is_global() => "it is a module's variable",
            Some(allocation) if allocation.is_adopted() => "it is another library's",
            Some(_) if self.offset != 0 => "it starts in the middle of its memory",
            Some(_) => return Ok(Buffer::new(self.allocation, self.len)),
        };
        let error = Error::invalid(format!("a view cannot become a buffer while {problem}"));
        Err(Refused { error, value: self })
    }
}

impl<T: Pod> From<Buffer<T>> for View<T> {
    fn from(buffer: Buffer<T>) -> Self {
        buffer.into_view()
    }
}

range_methods!(View);
readable!(View);
