//! Device memory with many owners.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::slice::{range_methods, readable};
use super::{Buffer, Owner, Slice, SliceMut};
use crate::{Error, Refused, Result};

/// An owned, cloneable range of device memory, for libraries whose tensors share storage.
///
/// Each use says whether it [`read`](Self::read)s or [`write`](Self::write)s, and uses take effect
/// in the order in which they were queued, on whichever streams. The memory lives as long as any
/// view of it.
#[derive(Clone)]
pub struct View<T: Pod> {
    /// Never pinned memory, which the host could be borrowing.
    allocation: Owner,
    /// In bytes.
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

    /// The elements, to be read.
    #[inline]
    pub fn read(&self) -> Slice<'_, T> {
        self.whole()
    }

    /// The elements, to be written. Nothing stops a launch from also reading a view that overlaps.
    #[inline]
    pub fn write(&self) -> SliceMut<'_, T> {
        SliceMut(self.whole())
    }

    /// A view of a part of this one.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice(range).map(Self::of)
    }

    /// The same bytes as elements of another type, if they make a whole, aligned number of them.
    pub fn cast<U: Pod>(&self) -> Result<View<U>> {
        self.whole().cast().map(View::of)
    }

    /// The same memory as bytes.
    pub fn into_bytes(self) -> View<u8> {
        View::new(self.allocation, self.offset, self.len * size_of::<T>())
    }

    /// Whether anything else has its memory: another view, a graph, a module or another library.
    #[inline]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.allocation) > 1
            || self.allocation.is_global()
            || self.allocation.is_adopted()
    }

    /// Makes a buffer again, if this is the only view and starts where the buffer did.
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
