//! Divides segments into blocks: best fit, split on taking, merged on return. It calls no driver.

use std::collections::BTreeSet;
use std::mem;

use crate::memory::{Address, Segment};
use crate::order::Points;

/// The largest block that counts as small. Small and large blocks have separate segments, so that
/// a long-lived scalar does not hold a gigabyte in place.
pub(super) const SMALL: usize = 1 << 20;

/// A block in use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    id: usize,
    pub(crate) address: Address,
    pub(crate) size: usize,
}

struct Node {
    segment: Segment,
    is_small: bool,
    offset: usize,
    size: usize,
    before: Option<usize>,
    after: Option<usize>,
    free: Option<Free>,
}

/// What is known of memory that nobody owns.
pub(super) struct Free {
    pub(super) pending: Points,
    /// When it was freed, on the cache's own clock.
    pub(super) time: u64,
}

impl Free {
    fn absorb(&mut self, other: Self) {
        self.pending.merge(other.pending);
        self.time = self.time.max(other.time);
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    nodes: Vec<Node>,
    spare_ids: Vec<usize>,
    /// The free nodes, as (is small, size, id).
    by_size: BTreeSet<(bool, usize, usize)>,
}

impl Blocks {
    /// Adds a new segment, and takes a block from its start.
    pub(super) fn add_and_take(&mut self, segment: Segment, size: usize) -> (Block, Points) {
        let id = self.insert(Node {
            segment,
            is_small: size <= SMALL,
            offset: 0,
            size: segment.len,
            before: None,
            after: None,
            free: Some(Free { pending: Points::default(), time: 0 }),
        });
        self.take(id, size)
    }

    /// The free blocks that can hold `size` bytes, tightest first.
    pub(super) fn fitting(&self, size: usize) -> impl Iterator<Item = (usize, &Free)> {
        let small = size <= SMALL;
        let keys = self.by_size.range((small, size, 0)..=(small, usize::MAX, usize::MAX));
        keys.filter_map(|&(_, _, id)| Some((id, self.nodes[id].free.as_ref()?)))
    }

    /// Takes at least `size` bytes from the start of a free block, with the uses pending on it.
    pub(super) fn take(&mut self, id: usize, size: usize) -> (Block, Points) {
        let Free { mut pending, time } = self.unlist(id);
        pending.forget_passed();
        let node = &self.nodes[id];
        let rest = node.size - size;
        // A rest that no request of its class can use stays with the block.
        if rest > if node.is_small { 0 } else { SMALL } {
            let free = Some(Free { pending: pending.clone(), time });
            let offset = node.offset + size;
            let rest = self.insert(Node { offset, size: rest, before: Some(id), free, ..*node });
            self.link(rest, self.nodes[id].after);
            self.link(id, Some(rest));
            self.nodes[id].size = size;
        }
        let node = &self.nodes[id];
        (Block { id, address: node.segment.start().offset(node.offset), size: node.size }, pending)
    }

    pub(super) fn give_back(&mut self, block: Block, mut free: Free) {
        let mut id = block.id;
        if let Some(after) = self.if_free(self.nodes[id].after) {
            free.absorb(self.unlist(after));
            self.join(id, after);
        }
        if let Some(before) = self.if_free(self.nodes[id].before) {
            free.absorb(self.unlist(before));
            self.join(before, id);
            id = before;
        }
        self.nodes[id].free = Some(free);
        self.by_size.insert(self.key(id));
    }

    /// Removes the wholly free segments shorter than `len`.
    pub(super) fn remove_unused(&mut self, len: usize) -> Vec<(Segment, Points)> {
        let is_unused = |node: &Node| node.size == node.segment.len && node.size < len;
        let ids = self.by_size.iter().map(|&(_, _, id)| id);
        let ids: Vec<usize> = ids.filter(|&id| is_unused(&self.nodes[id])).collect();
        self.spare_ids.extend(&ids);
        ids.into_iter().map(|id| (self.nodes[id].segment, self.unlist(id).pending)).collect()
    }

    fn key(&self, id: usize) -> (bool, usize, usize) {
        (self.nodes[id].is_small, self.nodes[id].size, id)
    }

    fn if_free(&self, id: Option<usize>) -> Option<usize> {
        id.filter(|&id| self.nodes[id].free.is_some())
    }

    fn insert(&mut self, node: Node) -> usize {
        let id = self.spare_ids.pop().unwrap_or(self.nodes.len());
        match self.nodes.get_mut(id) {
            Some(spare) => *spare = node,
            None => self.nodes.push(node),
        }
        self.by_size.insert(self.key(id));
        id
    }

    fn unlist(&mut self, id: usize) -> Free {
        self.by_size.remove(&self.key(id));
        mem::take(&mut self.nodes[id].free).unwrap_or(Free { pending: Points::default(), time: 0 })
    }

    fn link(&mut self, first: usize, second: Option<usize>) {
        self.nodes[first].after = second;
        if let Some(second) = second {
            self.nodes[second].before = Some(first);
        }
    }

    /// Grows `first` over its neighbour. Neither is listed.
    fn join(&mut self, first: usize, second: usize) {
        self.nodes[first].size += self.nodes[second].size;
        self.link(first, self.nodes[second].after);
        self.spare_ids.push(second);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn blocks_never_overlap_and_merge_back_into_whole_segments(
            steps in prop::collection::vec((1usize..6000, any::<Option<prop::sample::Index>>()), 1..120),
        ) {
            let free = || Free { pending: Points::default(), time: 0 };
            let span = |block: &Block| {
                let start = block.address.on_device().0;
                start..start + block.size as u64
            };
            let (mut blocks, mut live, mut segments) = (Blocks::default(), Vec::new(), 0);
            for (units, release) in steps {
                let size = units * 512;
                let fit = blocks.fitting(size).next().map(|(id, _)| id);
                let (block, _) = match fit {
                    Some(id) => blocks.take(id, size),
                    None => {
                        segments += 1;
                        blocks.add_and_take(Segment::imaginary(segments << 32, 8 << 20), size)
                    }
                };
                let new = span(&block);
                prop_assert!(block.size >= size && new.start % 512 == 0);
                prop_assert!(new.end % (1 << 32) <= 8 << 20);
                prop_assert!(live.iter().map(span).all(|old| old.end <= new.start || new.end <= old.start));
                live.push(block);
                if let Some(index) = release {
                    blocks.give_back(live.swap_remove(index.index(live.len())), free());
                }
            }
            live.into_iter().for_each(|block| blocks.give_back(block, free()));
            prop_assert_eq!(blocks.remove_unused(usize::MAX).len() as u64, segments);
            prop_assert!(blocks.by_size.is_empty());
        }
    }
}
