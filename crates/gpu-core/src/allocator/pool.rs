//! Chooses which free range serves a request. It calls no driver.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::free_list::AnyFreeList;
use super::free_ranges::{Block, Free, FreeRanges, State, Usable};
use crate::order::{Position, Positions};

/// The largest block that counts as small. Small and large blocks have separate addresses, so that
/// small buffers which live long do not keep large physical allocations from being moved.
const SMALL: usize = 8 << 20;
/// How many blocks a stream must have handed to other streams, and dropped, before it waits for one
/// of them. Three lets upload, kernel and download overlap, and bounds a host that runs far ahead.
const PIPELINE_DEPTH: usize = 3;

/// A block, and the work that its first use must come after.
pub(super) type Taken = (Block, Positions);

#[derive(Clone, Copy)]
pub(super) struct Request {
    /// A multiple of the alignment.
    pub(super) size: usize,
    /// The id of the timeline that uses the memory first, or [`HOST`](super::free_ranges::HOST).
    pub(super) requester: u64,
}

impl Request {
    pub(super) fn is_small(self) -> bool {
        self.size <= SMALL
    }
}

/// Counts of bytes.
#[derive(Default)]
pub(super) struct Figures {
    /// Handed out by the pool, to buffers and to streams' free lists.
    lent: usize,
    /// In free lists, as of each list's last report.
    pub(super) parked: usize,
    pub(super) peak: usize,
    pub(super) peak_since_trim: usize,
}

impl Figures {
    pub(super) fn in_use(&self) -> usize {
        self.lent.saturating_sub(self.parked)
    }

    pub(super) fn lend(&mut self, size: usize) {
        self.lent += size;
        self.note_peak(self.in_use());
    }

    pub(super) fn take_back(&mut self, size: usize) {
        self.lent -= size;
    }

    /// Takes a list's report: what it held at its last one, the least since, and what it holds now.
    pub(super) fn update_parked(&mut self, reported: usize, lowest: usize, now: usize) {
        if lowest < reported {
            self.note_peak(self.lent.saturating_sub(self.parked - reported + lowest));
        }
        self.parked = self.parked - reported + now;
    }

    fn note_peak(&mut self, in_use: usize) {
        self.peak = self.peak.max(in_use);
        self.peak_since_trim = self.peak_since_trim.max(in_use);
    }
}

#[derive(Default)]
pub(super) struct Pool {
    /// Large ranges, then small ones.
    pub(super) free: [FreeRanges; 2],
    /// The size and requester of every block that is lent, by its address.
    pub(super) lent: HashMap<u64, (usize, u64), FixedState>,
    /// The streams' free lists that may have entries, by their timelines' ids.
    pub(super) lists: HashMap<u64, Arc<dyn AnyFreeList>, FixedState>,
    pub(super) figures: Figures,
}

impl Pool {
    pub(super) fn ranges(&mut self, is_small: bool) -> &mut FreeRanges {
        &mut self.free[usize::from(is_small)]
    }

    /// The fast search: one range that is idle, or that the requester itself has freed.
    pub(super) fn take_best(&mut self, request: Request) -> Option<Taken> {
        let ranges = self.ranges(request.is_small());
        let fit = ranges.best_fit(request.size, request.requester)?;
        // An idle range may continue one of the requester's. A block between them would split both.
        let run = ranges.widen(fit, &|free| free.is_ready_for(request.requester));
        Some(self.take_from(run, request))
    }

    /// The full search: the shortest run of adjacent ranges that are `usable`.
    pub(super) fn take_run(
        &mut self,
        is_small: bool,
        request: Request,
        usable: Usable<'_>,
    ) -> Option<Taken> {
        let run = *self.ranges(is_small).runs(request.size, usable).first()?;
        Some(self.take_from(run, request))
    }

    /// The busy range that was freed first, among those that fit.
    pub(super) fn take_oldest(&mut self, request: Request, usable: Usable<'_>) -> Option<Taken> {
        let busy = self.ranges(request.is_small()).busy();
        let fitting = busy.filter(|free| free.block.size >= request.size && usable(free));
        let oldest = fitting.min_by_key(|free| free.time)?.block;
        Some(self.take_from(oldest, request))
    }

    /// Whether the requester has dropped so many blocks like this one, which other streams still
    /// use, that it should wait for one of them. Together they have at least `least` bytes.
    pub(super) fn is_far_ahead(&mut self, request: Request, least: usize) -> bool {
        let ranges = self.ranges(request.is_small());
        let similar = ranges.of_state(State::Crossed(request.requester), request.size / 2 + 1);
        let (count, bytes) = similar.fold((0, 0), |(n, sum), it| (n + 1, sum + it.block.size));
        count >= PIPELINE_DEPTH && bytes >= least
    }

    /// Takes the request's bytes from the start of a run of free ranges.
    pub(super) fn take_from(&mut self, run: Block, request: Request) -> Taken {
        let block = Block { size: request.size, requester: request.requester, ..run };
        let pending = self.ranges(block.is_small).remove(block.bytes());
        self.lend(block.start(), block.size, block.requester);
        (block, pending)
    }

    pub(super) fn lend(&mut self, address: u64, size: usize, requester: u64) {
        self.report(requester);
        self.lent.insert(address, (size, requester));
        self.figures.lend(size);
    }

    /// Ends a loan. The caller has had the requester's list [`report`](Self::report).
    pub(super) fn take_back(&mut self, address: u64) {
        let size = self.lent.remove(&address).map_or(0, |(size, _)| size);
        self.figures.take_back(size);
    }

    pub(super) fn give_back(&mut self, block: Block, pending: Positions) {
        self.take_back(block.start());
        self.ranges(block.is_small).insert(block, pending);
    }

    /// Has one stream's free list bring the figures up to date.
    pub(super) fn report(&mut self, stream: u64) {
        if let Some(list) = self.lists.get(&stream).cloned() {
            list.report(self);
        }
    }

    pub(super) fn report_all(&mut self) {
        let lists = mem::take(&mut self.lists);
        lists.values().for_each(|list| list.report(self));
        self.lists = lists;
    }

    /// Takes back what the streams' free lists hold. Lists in heavy use keep theirs unless `urgent`.
    pub(super) fn drain_lists(&mut self, urgent: bool) {
        let mut lists = mem::take(&mut self.lists);
        lists.retain(|_, list| !list.drain(self, urgent));
        self.lists = lists;
    }

    pub(super) fn settle(&mut self) {
        self.free.iter_mut().for_each(FreeRanges::settle);
    }

    /// The free ranges that the requester would have to wait for.
    pub(super) fn busy_elsewhere(&self, requester: u64) -> impl Iterator<Item = &Free> {
        let busy = self.free.iter().flat_map(FreeRanges::busy);
        busy.filter(move |free| !free.is_ready_for(requester))
    }

    pub(super) fn busy_bytes(&self, requester: u64) -> usize {
        self.busy_elsewhere(requester).map(|free| free.block.size).sum()
    }

    /// The work on other streams that keeps free ranges from the requester.
    pub(super) fn work_elsewhere(&self, requester: u64) -> Vec<Position> {
        let pending = self.busy_elsewhere(requester).flat_map(|free| free.pending.iter());
        pending.filter(|position| position.timeline.id != requester).cloned().collect()
    }
}
