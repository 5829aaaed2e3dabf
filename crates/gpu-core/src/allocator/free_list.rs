//! A stream's own list of dropped buffers, kept whole for its next request of the same size.
//!
//! A buffer that comes from here needs no heap allocation and no shared lock, and its stream still
//! holds its lease. So a temporary costs almost nothing from its allocation, through its launches,
//! to its drop, however many threads do the same.

use std::sync::Arc;

use super::Block;
use super::pool::Pool;
use crate::order::Positions;
use crate::sync::modelled::SpinLock;

const MAX_ENTRIES: usize = 128;
const MAX_BYTES: usize = 64 << 20;
/// Larger blocks go straight to the pool, where they can be split and merged.
const MAX_BLOCK: usize = 16 << 20;
/// A list that has served this many requests lately keeps its blocks when the pool has to grow.
const BUSY_HITS: u32 = 8;

/// The owner of a block, as a free list keeps it.
pub(crate) trait Parked: Send + 'static {
    /// Takes it apart into its block, and the work that is pending on that.
    fn into_block(self) -> Option<(Block, Positions)>;
}

// Two streams' lists never share a cache line.
#[repr(align(128))]
pub(crate) struct FreeList<T> {
    /// The id of the stream's timeline.
    pub(crate) stream: u64,
    state: SpinLock<State<T>>,
}

struct State<T> {
    /// Oldest first, each with its block's size and address.
    entries: Vec<(usize, u64, T)>,
    bytes: usize,
    /// The value of `bytes` that the pool's figures have, and the lowest one since they got it.
    reported: usize,
    lowest: usize,
    hits: u32,
    /// Whether the pool knows of the list. Only then can it have entries.
    is_registered: bool,
    /// Entries keep their device open, so there are none once the stream is gone.
    is_closed: bool,
}

impl<T> State<T> {
    #[inline]
    fn has_room(&self, size: usize) -> bool {
        self.entries.len() < MAX_ENTRIES && self.bytes + size <= MAX_BYTES
    }

    #[inline]
    fn push(&mut self, block: &Block, entry: T) {
        self.bytes += block.size;
        self.entries.push((block.size, block.start(), entry));
    }
}

impl<T: Parked> State<T> {
    fn report(&mut self, pool: &mut Pool) {
        pool.figures.update_parked(self.reported, self.lowest, self.bytes);
        (self.reported, self.lowest) = (self.bytes, self.bytes);
    }

    /// Moves the oldest `count` entries to the pool.
    fn evict(&mut self, count: usize, pool: &mut Pool) {
        self.report(pool);
        for (size, _, entry) in self.entries.drain(..count) {
            self.bytes -= size;
            pool.figures.parked -= size;
            if let Some((block, pending)) = entry.into_block() {
                pool.give_back(block, pending);
            }
        }
        (self.reported, self.lowest) = (self.bytes, self.bytes);
    }
}

impl<T: Parked> FreeList<T> {
    pub(crate) fn new(stream: u64) -> Arc<Self> {
        let (entries, is_registered, is_closed) = (Vec::new(), false, false);
        let state =
            State { entries, bytes: 0, reported: 0, lowest: 0, hits: 0, is_registered, is_closed };
        Arc::new(Self { stream, state: SpinLock::new(state) })
    }

    /// The newest entry whose block has exactly that size.
    #[inline]
    pub(crate) fn take(&self, size: usize) -> Option<T> {
        let mut state = self.state.lock();
        let (_, _, entry) = match state.entries.iter().rposition(|entry| entry.0 == size)? {
            last if last + 1 == state.entries.len() => state.entries.pop()?,
            index => state.entries.remove(index),
        };
        state.bytes -= size;
        state.lowest = state.lowest.min(state.bytes);
        state.hits = state.hits.saturating_add(1);
        Some(entry)
    }

    /// Whether a list takes blocks of that size.
    #[inline]
    pub(crate) fn takes(size: usize) -> bool {
        size <= MAX_BLOCK
    }

    /// Keeps an entry, or gives it back if that takes the pool's lock.
    #[inline]
    pub(crate) fn try_put(&self, block: &Block, entry: T) -> Result<(), T> {
        let mut state = self.state.lock();
        if !state.is_registered || !state.has_room(block.size) {
            return Err(entry);
        }
        state.push(block, entry);
        Ok(())
    }

    /// Keeps an entry, in place of the oldest ones if need be. A closed list gives it back.
    pub(super) fn put(self: &Arc<Self>, block: &Block, entry: T, pool: &mut Pool) -> Option<T> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Some(entry);
        }
        if !std::mem::replace(&mut state.is_registered, true) {
            pool.lists.insert(self.stream, Arc::clone(self) as _);
        }
        while !state.has_room(block.size) {
            let count = state.entries.len().div_ceil(8);
            state.evict(count, pool);
        }
        state.push(block, entry);
        None
    }

    pub(super) fn close(&self, pool: &mut Pool) {
        self.state.lock().is_closed = true;
        self.drain(pool, true);
        pool.lists.remove(&self.stream);
    }
}

/// A free list as the pool sees it. The pool's lock is taken before a list's.
pub(super) trait AnyFreeList: Send + Sync {
    /// Brings the pool's figures up to date.
    fn report(&self, pool: &mut Pool);

    /// Moves all entries to the pool, unless the list is in heavy use and that is not `urgent`.
    /// Tells whether it did, in which case the pool must forget the list.
    fn drain(&self, pool: &mut Pool, urgent: bool) -> bool;

    /// The address of each entry's block.
    fn addresses(&self) -> Vec<u64>;
}

impl<T: Parked> AnyFreeList for FreeList<T> {
    fn report(&self, pool: &mut Pool) {
        self.state.lock().report(pool);
    }

    fn drain(&self, pool: &mut Pool, urgent: bool) -> bool {
        let mut state = self.state.lock();
        if !urgent && state.hits >= BUSY_HITS {
            state.hits = state.hits.min(8 * BUSY_HITS) / 2;
            return false;
        }
        let count = state.entries.len();
        state.evict(count, pool);
        (state.hits, state.is_registered) = (0, false);
        true
    }

    fn addresses(&self) -> Vec<u64> {
        self.state.lock().entries.iter().map(|&(_, address, _)| address).collect()
    }
}
