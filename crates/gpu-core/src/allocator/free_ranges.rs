//! Free memory, indexed by address and by size. It calls no driver.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Address;
use crate::order::{Position, Positions};

/// Stands in for a timeline's id where the host is the first to use some memory.
pub(super) const HOST: u64 = 0;

/// A range of memory that is in use, or free.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) address: Address,
    pub(crate) size: usize,
    /// The start of its segment or reservation. Only blocks of one region can be merged.
    pub(super) region: u64,
    pub(super) is_small: bool,
    /// The id of the timeline that last asked for it, or [`HOST`].
    pub(super) requester: u64,
}

impl Block {
    pub(super) fn start(&self) -> u64 {
        self.address.on_device().0
    }

    pub(super) fn end(&self) -> u64 {
        self.start() + self.size as u64
    }

    pub(super) fn bytes(&self) -> Range<u64> {
        self.start()..self.end()
    }

    /// The block of the same region with these addresses, which start no earlier than this one.
    pub(super) fn at(&self, bytes: Range<u64>) -> Self {
        let address = self.address.offset((bytes.start - self.start()) as usize);
        Self { address, size: (bytes.end - bytes.start) as usize, ..*self }
    }
}

/// Who can use a free range with no wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// Anyone.
    Idle,
    /// The stream that allocated it, since all its pending work is on that stream.
    Own(u64),
    /// Not the stream that allocated it. Such ranges are not merged, so that each keeps the exact
    /// work that it waits for.
    Crossed(u64),
}

pub(super) struct Free {
    pub(super) block: Block,
    pub(super) pending: Positions,
    pub(super) state: State,
    /// When it was freed, as a count of frees.
    pub(super) time: u64,
}

impl Free {
    fn classify(&mut self) {
        self.pending.forget_complete();
        let requester = self.block.requester;
        self.state = match self.pending.iter().as_slice() {
            [] => State::Idle,
            [only] if only.timeline.id == requester => State::Own(requester),
            _ => State::Crossed(requester),
        };
    }

    /// Whether that timeline, or the host, can use it with no wait.
    pub(super) fn is_ready_for(&self, requester: u64) -> bool {
        self.pending.iter().all(|position| position.timeline.id == requester)
    }

    fn key(&self) -> (State, usize, u64) {
        (self.state, self.block.size, self.block.start())
    }
}

/// Tells which free ranges a request may take. It accepts every idle one.
pub(super) type Usable<'a> = &'a dyn Fn(&Free) -> bool;

#[derive(Default)]
pub(super) struct FreeRanges {
    by_address: BTreeMap<u64, Free>,
    by_size: BTreeSet<(State, usize, u64)>,
    clock: u64,
}

impl FreeRanges {
    pub(super) fn insert(&mut self, block: Block, pending: Positions) {
        self.clock += 1;
        self.merge_in(Free { block, pending, state: State::Idle, time: self.clock });
    }

    fn merge_in(&mut self, mut free: Free) {
        free.classify();
        if !matches!(free.state, State::Crossed(_)) {
            let neighbours = [self.before(&free.block), self.after(&free.block)];
            let neighbours = neighbours.map(|it| it.filter(|it| it.state == free.state));
            for start in neighbours.map(|it| it.map(|it| it.block.start())).into_iter().flatten() {
                let Some(other) = self.unlist(start) else { continue };
                free.block.size += other.block.size;
                if start < free.block.start() {
                    free.block.address = other.block.address;
                }
                free.pending.merge(other.pending);
            }
        }
        self.list(free);
    }

    fn list(&mut self, free: Free) {
        self.by_size.insert(free.key());
        self.by_address.insert(free.block.start(), free);
    }

    fn unlist(&mut self, start: u64) -> Option<Free> {
        let free = self.by_address.remove(&start)?;
        self.by_size.remove(&free.key());
        Some(free)
    }

    /// The free range that ends where `block` starts.
    fn before(&self, block: &Block) -> Option<&Free> {
        let (_, free) = self.by_address.range(..block.start()).next_back()?;
        (free.block.end() == block.start() && free.block.region == block.region).then_some(free)
    }

    fn after(&self, block: &Block) -> Option<&Free> {
        self.by_address.get(&block.end()).filter(|free| free.block.region == block.region)
    }

    /// Widens `block` over the usable free ranges on both sides of it.
    pub(super) fn widen(&self, mut block: Block, usable: Usable<'_>) -> Block {
        while let Some(before) = self.before(&block).filter(|free| usable(free)) {
            (block.address, block.size) = (before.block.address, before.block.size + block.size);
        }
        while let Some(after) = self.after(&block).filter(|free| usable(free)) {
            block.size += after.block.size;
        }
        block
    }

    /// Removes addresses that are all free, and gives the work that is pending on them.
    pub(super) fn remove(&mut self, bytes: Range<u64>) -> Positions {
        let mut pending = Positions::default();
        while let Some((&start, last)) = self.by_address.range(..bytes.end).next_back()
            && last.block.end() > bytes.start
            && !bytes.is_empty()
            && let Some(free) = self.unlist(start)
        {
            for rest in [start..bytes.start, bytes.end..free.block.end()] {
                if !rest.is_empty() {
                    self.list(Free {
                        block: free.block.at(rest),
                        pending: free.pending.clone(),
                        ..free
                    });
                }
            }
            pending.merge(free.pending);
        }
        pending.forget_complete();
        pending
    }

    /// The tightest single range of at least `size` bytes that is idle or the requester's own.
    pub(super) fn best_fit(&self, size: usize, requester: u64) -> Option<Block> {
        let tightest = |state| self.of_state(state, size).next();
        let fits = [State::Own(requester), State::Idle].into_iter().filter_map(tightest);
        fits.map(|free| free.block).min_by_key(|block| block.size)
    }

    /// The ranges in one state that have at least `size` bytes, tightest first.
    pub(super) fn of_state(&self, state: State, size: usize) -> impl Iterator<Item = &Free> {
        let keys = self.by_size.range((state, size, 0)..=(state, usize::MAX, u64::MAX));
        keys.filter_map(|(_, _, start)| self.by_address.get(start))
    }

    /// The ranges that had unfinished work when they were last looked at.
    pub(super) fn busy(&self) -> impl Iterator<Item = &Free> {
        let keys = self.by_size.range((State::Own(0), 0, 0)..);
        keys.filter_map(|(_, _, start)| self.by_address.get(start))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Free> {
        self.by_address.values()
    }

    /// Every longest run of adjacent usable ranges that has at least `size` bytes, shortest first.
    pub(super) fn runs(&self, size: usize, usable: Usable<'_>) -> Vec<Block> {
        let seeds = self.of_state(State::Idle, size).chain(self.busy().filter(|free| usable(free)));
        let mut seeds: Vec<Block> = seeds.map(|free| free.block).collect();
        seeds.sort_unstable_by_key(Block::start);
        let mut runs = Vec::<Block>::new();
        for seed in seeds {
            if runs.last().is_none_or(|run| run.end() <= seed.start()) {
                runs.push(self.widen(seed, usable));
            }
        }
        runs.retain(|run| run.size >= size);
        runs.sort_by_key(|run| run.size);
        runs
    }

    /// Moves the ranges whose work is now known to be complete to their new state.
    pub(super) fn settle(&mut self) {
        let has_changed = |free: &&Free| free.pending.iter().any(Position::is_complete);
        let changed: Vec<u64> =
            self.busy().filter(has_changed).map(|it| it.block.start()).collect();
        for start in changed {
            if let Some(free) = self.unlist(start) {
                self.merge_in(free);
            }
        }
    }
}
