//! Device memory with one owner.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::slice::{range_methods, readable, writable};
use super::{Owner, Slice, View};
use crate::Refused;

/// Elements in device memory.
///
/// Work that is given `&buffer` reads it, work that is given `&mut buffer` may write it, and the
/// runtime orders streams to match. It can be dropped at any time: its memory is not reused until
/// the work queued on it has finished.
pub struct Buffer<T: Pod> {
    /// No other handle has it.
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

    /// The same memory as elements of another type, if it makes a whole number of them.
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>, Refused<Self>> {
        match self.whole().span().count_of::<U>() {
            Ok(len) => Ok(Buffer::new(self.allocation, len)),
            Err(error) => Err(Refused { error, value: self }),
        }
    }

    /// Shares the buffer.
    pub fn into_view(self) -> View<T> {
        View::new(self.allocation, 0, self.len)
    }
}

range_methods!(Buffer);
readable!(Buffer);
writable!(Buffer);
