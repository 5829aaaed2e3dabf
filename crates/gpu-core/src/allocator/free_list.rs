//! A stream's own list of dropped buffers, kept whole for its next request of the same size.
//!
//! A buffer that comes from here needs no heap allocation and no shared lock, and its stream still
//! holds its lease. So a temporary costs almost nothing from its allocation, through its launches,
//! to its drop, however many threads do the same.
//!
//! A few small buffers that other streams have used are kept too, in a queue. Each is reused once
//! that work is known to be complete, which keeps a pipeline of short chunks away from the pool.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Block;
use super::pool::Pool;
use crate::order::{Position, Positions};
use crate::sync::modelled::SpinLock;

const MAX_ENTRIES: usize = 128;
const MAX_BYTES: usize = 64 << 20;
/// Larger blocks go straight to the pool, where they can be split and merged.
const MAX_BLOCK: usize = 16 << 20;
/// The limits of the queue. Once it is half full, the driver is asked about its older half. A
/// query costs as much as a copy's call, so it must serve many blocks.
const MAX_HANDED: usize = 32;
const MAX_HANDED_BYTES: usize = 8 << 20;
const MAX_HANDED_BLOCK: usize = 1 << 20;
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
    /// The same for the queue, each with the work on it that other streams had left unfinished.
    handed: VecDeque<((usize, u64, T), Positions)>,
    /// Those of both, and those of the queue.
    bytes: usize,
    handed_bytes: usize,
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
        self.entries.len() < MAX_ENTRIES && self.bytes - self.handed_bytes + size <= MAX_BYTES
    }

    fn can_hand(&self, size: usize) -> bool {
        self.handed.len() < MAX_HANDED && self.handed_bytes + size <= MAX_HANDED_BYTES
    }

    #[inline]
    fn note_taken(&mut self, size: usize) {
        self.bytes -= size;
        self.lowest = self.lowest.min(self.bytes);
        self.hits = self.hits.saturating_add(1);
    }

    fn take_handed(&mut self, size: usize) -> Option<T> {
        let index = self.handed.iter().position(|(entry, _)| entry.0 == size)?;
        self.handed[index].1.iter().all(Position::is_complete).then_some(())?;
        self.handed_bytes -= size;
        self.note_taken(size);
        self.handed.remove(index).map(|(entry, _)| entry.2)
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

    /// Moves that many of the oldest entries, and of the queue's, to the pool.
    fn evict(&mut self, count: usize, handed: usize, pool: &mut Pool) {
        self.report(pool);
        let handed = self.handed.drain(..handed).map(|(entry, _)| entry);
        for (size, _, entry) in
            self.entries.drain(..count).chain(handed.inspect(|it| self.handed_bytes -= it.0))
        {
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
        let (entries, handed, is_registered, is_closed) = Default::default();
        let (bytes, handed_bytes, reported, lowest, hits) = Default::default();
        let state = State {
            entries,
            handed,
            bytes,
            handed_bytes,
            reported,
            lowest,
            hits,
            is_registered,
            is_closed,
        };
        Arc::new(Self { stream, state: SpinLock::new(state) })
    }

    /// The newest entry whose block has exactly that size.
    #[inline]
    pub(crate) fn take(&self, size: usize) -> Option<T> {
        let mut state = self.state.lock();
        let (_, _, entry) = match state.entries.iter().rposition(|entry| entry.0 == size) {
            Some(last) if last + 1 == state.entries.len() => state.entries.pop()?,
            Some(index) => state.entries.remove(index),
            None if state.handed.is_empty() => return None,
            None => {
                drop(state);
                return self.take_handed(size);
            }
        };
        state.note_taken(size);
        Some(entry)
    }

    /// The queue's oldest entry of that size, if other streams have finished with it.
    #[inline(never)]
    fn take_handed(&self, size: usize) -> Option<T> {
        let mut state = self.state.lock();
        if let Some(entry) = state.take_handed(size) {
            return Some(entry);
        }
        let is_half_full =
            state.handed.len() >= MAX_HANDED / 2 || state.handed_bytes >= MAX_HANDED_BYTES / 2;
        let is_wanted = state.handed.iter().any(|(entry, _)| entry.0 == size);
        let (_, middle) =
            state.handed.get(state.handed.len() / 2).filter(|_| is_half_full && is_wanted)?;
        let middle = middle.clone();
        drop(state);
        middle.iter().all(Position::poll_quietly).then(|| self.state.lock().take_handed(size))?
    }

    /// Whether the queue takes blocks of that size.
    pub(crate) fn queues(size: usize) -> bool {
        size <= MAX_HANDED_BLOCK
    }

    /// Queues an entry that other streams have work on, or gives it back if the queue is full or the
    /// pool does not know the list.
    pub(crate) fn try_hand(
        &self,
        block: &Block,
        entry: T,
        others: Positions,
    ) -> Result<(), (T, Positions)> {
        let mut state = self.state.lock();
        if !state.is_registered || !state.can_hand(block.size) {
            return Err((entry, others));
        }
        (state.bytes, state.handed_bytes) =
            (state.bytes + block.size, state.handed_bytes + block.size);
        state.hits = state.hits.saturating_add(2);
        state.handed.push_back(((block.size, block.start(), entry), others));
        Ok(())
    }

    /// Makes room for [`try_hand`](Self::try_hand), unless the list is closed.
    pub(super) fn make_room(self: &Arc<Self>, size: usize, pool: &mut Pool) {
        let mut state = self.state.lock();
        self.register(&mut state, pool);
        while !state.can_hand(size) {
            state.evict(0, 1, pool);
        }
    }

    fn register(self: &Arc<Self>, state: &mut State<T>, pool: &mut Pool) {
        if !state.is_closed && !std::mem::replace(&mut state.is_registered, true) {
            pool.lists.insert(self.stream, Arc::clone(self) as _);
        }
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
        self.register(&mut state, pool);
        while !state.has_room(block.size) {
            let count = state.entries.len().div_ceil(8);
            state.evict(count, 0, pool);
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
        let (count, handed) = (state.entries.len(), state.handed.len());
        state.evict(count, handed, pool);
        (state.hits, state.is_registered) = (0, false);
        true
    }

    fn addresses(&self) -> Vec<u64> {
        let state = self.state.lock();
        let handed = state.handed.iter().map(|(entry, _)| entry);
        state.entries.iter().chain(handed).map(|&(_, address, _)| address).collect()
    }
}
