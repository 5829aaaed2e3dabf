//! Dropped buffers that only one stream has used, kept whole for that stream's next request.
//!
//! One that is taken from here needs no heap and no reference counts, and is still at home on its
//! stream, so a temporary costs almost nothing from its allocation through its launches to its drop.

use std::sync::Arc;

use super::blocks::Block;
use crate::memory::Allocation;
use crate::order::Points;

const CAPACITY: usize = 32;

pub(super) struct Shelved {
    pub(super) size: usize,
    /// The id of the timeline that it is kept for.
    pub(super) timeline: u64,
    /// Its only reference.
    pub(super) allocation: Arc<Allocation>,
}

#[derive(Default)]
pub(super) struct Shelf {
    /// Oldest first.
    entries: Vec<Shelved>,
    /// Entries keep their device alive, so there are some only while a stream does that too.
    pub(super) streams: usize,
}

impl Shelf {
    #[inline]
    pub(super) fn take(&mut self, size: usize, timeline: u64) -> Option<Arc<Allocation>> {
        let fits = |entry: &Shelved| entry.size == size && entry.timeline == timeline;
        let entry = match self.entries.iter().rposition(fits)? {
            last if last + 1 == self.entries.len() => self.entries.pop()?,
            index => self.entries.remove(index),
        };
        Some(entry.allocation)
    }

    #[inline]
    pub(super) fn put(&mut self, entry: Shelved) {
        self.entries.push(entry);
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= CAPACITY
    }

    pub(super) fn remove_oldest(&mut self) -> Option<(Block, Points)> {
        let entry = (!self.entries.is_empty()).then(|| self.entries.remove(0))?;
        Arc::into_inner(entry.allocation)?.into_block()
    }
}
