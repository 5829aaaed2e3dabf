//! Chooses which free block serves a request. It calls no driver.

use std::sync::Arc;

use super::blocks::{Block, Blocks, Free};
use super::shelf::{Shelf, Shelved};
use crate::memory::{Allocation, Segment};
use crate::order::{Points, Timeline};

/// How many freed blocks stay whole, for a request of the same size to take with no search.
const RECENT: usize = 32;
/// How many fitting blocks are looked at for one that needs no wait.
const SEARCH: usize = 16;
/// How many fitting blocks must be busy on other streams before one is reused rather than memory
/// added. Three lets upload, kernel and download overlap, and bounds a host that runs far ahead.
pub(super) const PIPELINE_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Pool {
    pub(super) shelf: Shelf,
    blocks: Blocks,
    /// Oldest first.
    recent: Vec<(Block, Free)>,
    clock: u64,
    pub(super) in_use: usize,
    pub(super) peak_in_use: usize,
}

impl Pool {
    #[inline]
    pub(super) fn unshelve(&mut self, size: usize, timeline: &Timeline) -> Option<Arc<Allocation>> {
        let allocation = self.shelf.take(size, timeline.id)?;
        self.note_use(size);
        Some(allocation)
    }

    #[inline]
    pub(super) fn shelve(&mut self, entry: Shelved) {
        if self.shelf.is_full()
            && let Some((block, pending)) = self.shelf.remove_oldest()
        {
            self.keep_recent(block, pending);
        }
        self.in_use -= entry.size;
        self.shelf.put(entry);
    }

    /// Makes what is shelved available to every request, and tells whether there was any.
    pub(super) fn clear_shelf(&mut self) -> bool {
        let before = self.clock;
        while let Some((block, pending)) = self.shelf.remove_oldest() {
            self.keep_recent(block, pending);
        }
        self.clock != before
    }

    /// A block that `timeline`, or the host, can use with no wait.
    #[inline]
    pub(super) fn take_ready(
        &mut self,
        size: usize,
        timeline: Option<&Timeline>,
    ) -> Option<(Block, Points)> {
        let fits =
            |(block, free): &(Block, Free)| block.size == size && free.pending.are_behind(timeline);
        match self.recent.iter().rposition(fits) {
            Some(index) => Some(self.take_recent(index)),
            None => self.search(size, timeline),
        }
    }

    fn search(&mut self, size: usize, timeline: Option<&Timeline>) -> Option<(Block, Points)> {
        // Busy blocks stay apart, or they would make their free neighbours busy too.
        let ready = |(_, free): &mut (Block, Free)| free.pending.are_behind(timeline);
        for (block, free) in self.recent.extract_if(.., ready) {
            self.blocks.give_back(block, free);
        }
        let is_ready = |(_, free): &(usize, &Free)| free.pending.are_behind(timeline);
        let (id, _) = self.blocks.fitting(size).take(SEARCH).find(is_ready)?;
        let taken = self.blocks.take(id, size);
        Some(self.count(taken))
    }

    /// The fitting block that was freed first, if at least `depth` fit. Its user will have to wait.
    pub(super) fn take_busy(&mut self, size: usize, depth: usize) -> Option<(Block, Points)> {
        let same_size = |(block, _): &(Block, Free)| block.size == size;
        if self.recent.iter().filter(|entry| same_size(entry)).count() >= depth {
            let index = self.recent.iter().position(same_size)?;
            return Some(self.take_recent(index));
        }
        if self.candidates(size).count() < depth && depth > 1 {
            return None;
        }
        self.merge_recent();
        let (id, _) = self.blocks.fitting(size).take(SEARCH).min_by_key(|(_, free)| free.time)?;
        let taken = self.blocks.take(id, size);
        Some(self.count(taken))
    }

    /// What is pending on the blocks that could serve `size`.
    pub(super) fn candidates(&self, size: usize) -> impl Iterator<Item = &Points> {
        let recent = self.recent.iter().filter(move |(block, _)| block.size >= size);
        let merged = self.blocks.fitting(size).take(SEARCH).map(|(_, free)| free);
        recent.map(|(_, free)| free).chain(merged).map(|free| &free.pending)
    }

    pub(super) fn add_and_take(&mut self, segment: Segment, size: usize) -> (Block, Points) {
        let taken = self.blocks.add_and_take(segment, size);
        self.count(taken)
    }

    #[inline]
    pub(super) fn give_back(&mut self, block: Block, pending: Points) {
        self.in_use -= block.size;
        self.keep_recent(block, pending);
    }

    fn keep_recent(&mut self, block: Block, pending: Points) {
        if self.recent.len() == RECENT {
            let (oldest, free) = self.recent.remove(0);
            self.blocks.give_back(oldest, free);
        }
        self.clock += 1;
        self.recent.push((block, Free { pending, time: self.clock }));
    }

    /// Removes the wholly free segments shorter than `len`.
    pub(super) fn remove_unused(&mut self, len: usize) -> Vec<(Segment, Points)> {
        self.clear_shelf();
        self.merge_recent();
        self.blocks.remove_unused(len)
    }

    #[inline]
    pub(super) fn note_use(&mut self, size: usize) {
        self.in_use += size;
        self.peak_in_use = self.peak_in_use.max(self.in_use);
    }

    #[inline]
    fn take_recent(&mut self, index: usize) -> (Block, Points) {
        let (block, free) = self.recent.remove(index);
        self.count((block, free.pending))
    }

    #[inline]
    fn count(&mut self, taken: (Block, Points)) -> (Block, Points) {
        self.note_use(taken.0.size);
        taken
    }

    fn merge_recent(&mut self) {
        for (block, free) in self.recent.drain(..) {
            self.blocks.give_back(block, free);
        }
    }
}
