//! A range of bytes in an allocation, and the checks that every typed range shares.

use std::any::type_name;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::Allocation;
use crate::allocator::Address;
use crate::order::{Access, Touch};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) offset: usize,
    pub(crate) len: usize,
}

impl<'a> Span<'a> {
    #[inline]
    pub(crate) fn address(&self) -> Address {
        self.allocation.address.offset(self.offset)
    }

    #[inline]
    pub(crate) fn touch(&self, access: Access) -> Touch<'a> {
        let (start, end) = (self.offset as u64, (self.offset + self.len) as u64);
        Touch { usage: self.allocation.usage(), start, end, access }
    }

    /// The caller has checked that the part lies within.
    #[inline]
    pub(crate) fn part(&self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset);
        Self { allocation: self.allocation, offset: self.offset + offset, len }
    }

    /// Its consecutive parts of `size` bytes. The last may be shorter.
    pub(crate) fn chunks(self, size: usize) -> impl Iterator<Item = Self> + Clone {
        (0..self.len)
            .step_by(size)
            .map(move |offset| self.part(offset, size.min(self.len - offset)))
    }

    pub(crate) fn overlaps(&self, other: &Span<'_>) -> bool {
        std::ptr::eq(self.allocation.usage(), other.allocation.usage())
            && self.offset < other.offset + other.len
            && other.offset < self.offset + self.len
    }

    /// How many `U` these bytes make, if they make a whole, aligned number.
    pub(crate) fn count_of<U>(&self) -> Result<usize> {
        let (name, size, align) = (type_name::<U>(), size_of::<U>(), align_of::<U>());
        if size == 0 || !self.len.is_multiple_of(size) {
            let len = self.len;
            return Err(Error::invalid(format!(
                "{len} bytes are not a whole number of `{name}`, which has {size}"
            )));
        }
        let address = self.address();
        let host = address.on_host().map_or(0, |host| host.addr().get());
        if !address.on_device().0.is_multiple_of(align as u64) || !host.is_multiple_of(align) {
            let address = address.on_device();
            return Err(Error::invalid(format!(
                "address {address:?} is not aligned to {align} bytes, as `{name}` needs"
            )));
        }
        Ok(self.len / size)
    }
}

/// The start and length of `range` among `len` elements.
#[inline]
pub(crate) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<(usize, usize)> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::invalid(format!("range {start}..{end} is not within {len} elements")));
    }
    Ok((start as usize, (end - start) as usize))
}
