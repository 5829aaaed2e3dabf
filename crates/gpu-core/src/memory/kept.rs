//! Memory that recorded work uses, and so keeps alive.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Allocation, Origin, Span};
use crate::order::{Access, Touch};
use crate::{Error, Result};

/// How many ranges of one allocation a graph tells apart. More are merged into one.
const MAX_RANGES: usize = 8;

/// An access to a range of bytes that is made again at every replay.
#[derive(Clone)]
pub(crate) struct Kept {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) start: u64,
    /// It is `u64::MAX` for a range that ends with a growable buffer, and so grows with it.
    pub(crate) end: u64,
    /// The least length that the allocation must have, in bytes.
    needed: usize,
    pub(crate) access: Access,
}

impl Kept {
    pub(crate) fn new(span: Span<'_>, access: Access) -> Self {
        let (allocation, needed) = (Arc::clone(span.allocation), span.offset + span.len);
        let is_open =
            matches!(&allocation.origin, Origin::Growable(it) if it.note_recorded(needed));
        let end = if is_open { u64::MAX } else { needed as u64 };
        Self { allocation, start: span.offset as u64, end, needed, access }
    }

    /// A write of all of an allocation.
    pub(crate) fn whole(allocation: Arc<Allocation>) -> Self {
        Self { allocation, start: 0, end: u64::MAX, needed: 0, access: Access::Write }
    }

    #[inline]
    pub(crate) fn touch(&self) -> Touch<'_> {
        let Self { start, end, access, .. } = *self;
        Touch { usage: self.allocation.usage(), start, end, access }
    }

    /// The most bytes that it can have at a replay.
    pub(crate) fn max_len(&self) -> u64 {
        match &self.allocation.origin {
            Origin::Growable(growth) => self.end.min(growth.capacity as u64) - self.start,
            _ => self.end - self.start,
        }
    }

    /// Refuses a range that a growable buffer no longer has.
    #[inline]
    pub(crate) fn check_length(&self) -> Result<()> {
        match &self.allocation.origin {
            Origin::Growable(growth) if growth.len() < self.needed => Err(Error::invalid(format!(
                "the recorded work uses {} bytes of a growable buffer that has shrunk to {}",
                self.needed,
                growth.len()
            ))
            .with_remedy("grow the buffer again, or record the work on a shorter slice")),
            _ => Ok(()),
        }
    }

    fn absorb(&mut self, other: &Self) {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        (self.needed, self.access) = (self.needed.max(other.needed), self.access.min(other.access));
    }

    /// A short list of accesses that covers all of these.
    pub(crate) fn merge_all<'a>(all: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        let mut by_allocation = HashMap::<_, Vec<Self>>::new();
        for kept in all {
            let known = by_allocation.entry(Arc::as_ptr(&kept.allocation)).or_default();
            let mut new = kept.clone();
            let is_full = known.len() == MAX_RANGES;
            known.retain(|old| {
                let covers = |a: &Self, b: &Self| {
                    a.access <= b.access && a.start <= b.start && b.end <= a.end
                };
                let adjoins =
                    old.access == new.access && old.start <= new.end && new.start <= old.end;
                let merges = is_full || adjoins || covers(old, &new) || covers(&new, old);
                if merges {
                    new.absorb(old);
                }
                !merges
            });
            known.push(new);
        }
        by_allocation.into_values().flatten().collect()
    }
}
