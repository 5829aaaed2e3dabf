//! Finds which steps must wait for which, from the bytes that they read and write.

use std::collections::BTreeMap;
use std::ops::Range;

use gpu_core::RangeMap;

/// For how many chains a step remembers what it comes after. Forgetting costs a needless edge.
const REMEMBERED: usize = 16;

/// Memory that no other space overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Space {
    Output(usize),
    Real(usize),
    /// A value that has no place in the arena yet.
    Temporary(usize),
    Arena,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub(super) space: Space,
    pub(super) bytes: Range<u64>,
    pub(super) is_written: bool,
}

impl Access {
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let (a, b) = (&self.bytes, &other.bytes);
        self.space == other.space && a.start.max(b.start) < a.end.min(b.end)
    }
}

/// The last write of some bytes, and the reads since.
#[derive(Clone, Default)]
struct Uses {
    write: Option<usize>,
    reads: Vec<usize>,
}

#[derive(Default)]
struct History(BTreeMap<Space, RangeMap<Uses>>);

impl History {
    /// Notes an access, and adds the steps that it conflicts with.
    fn note(&mut self, step: usize, access: &Access, conflicts: &mut Vec<usize>) {
        let (map, bytes) = (self.0.entry(access.space).or_default(), access.bytes.clone());
        if access.is_written {
            let written = Uses { write: Some(step), reads: Vec::new() };
            map.replace(bytes, written, |_, old| {
                conflicts.extend(old.write.into_iter().chain(old.reads))
            });
        } else {
            for uses in map.update(bytes) {
                conflicts.extend(uses.write);
                uses.reads.push(step);
            }
        }
    }
}

pub(super) struct Order {
    /// For each step, those that it waits for, without most that others among them imply.
    pub(super) after: Vec<Vec<usize>>,
    /// For each step, the number of a chain, in which every step waits for the one before.
    pub(super) chains: Vec<usize>,
}

impl Order {
    pub(super) fn of(steps: &[Vec<Access>]) -> Self {
        let (mut history, mut after, mut chains) = (History::default(), Vec::new(), Vec::new());
        // Each chain's last step, and for each step the latest that it follows in some chains.
        let (mut ends, mut clocks) = (Vec::new(), Vec::<Vec<usize>>::new());
        for (step, accesses) in steps.iter().enumerate() {
            let mut waits = Vec::new();
            accesses.iter().for_each(|access| history.note(step, access, &mut waits));
            waits.sort_unstable_by(|a, b| b.cmp(a));
            waits.dedup();

            let mut clock = Vec::<usize>::new();
            waits.retain(|&other| {
                let implies = |&known: &usize| chains[known] == chains[other] && known >= other;
                let is_needed = other != step && !clock.iter().any(implies);
                if is_needed {
                    clock.extend(clocks[other].iter().chain([&other]));
                    clock.sort_unstable_by_key(|&known| (chains[known], usize::MAX - known));
                    clock.dedup_by_key(|known| chains[*known]);
                    clock.sort_unstable_by(|a, b| b.cmp(a));
                    clock.truncate(REMEMBERED);
                }
                is_needed
            });

            let continued = waits.iter().find(|&&other| ends[chains[other]] == other);
            let chain: usize = continued.map_or(ends.len(), |&other| chains[other]);
            ends.resize(ends.len().max(chain + 1), step);
            ends[chain] = step;
            chains.push(chain);
            clocks.push(clock);
            after.push(waits);
        }
        Self { after, chains }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn access() -> impl Strategy<Value = Access> {
        (0usize..12, 0u64..6, 0u64..6, any::<bool>()).prop_map(|(space, start, len, is_written)| {
            Access { space: Space::Output(space), bytes: start..start + len, is_written }
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_conflict_is_ordered_and_every_edge_is_a_conflict(
            steps in prop::collection::vec(prop::collection::vec(access(), 0..4), 0..100),
        ) {
            let conflict = |a: usize, b: usize| steps[a].iter().any(|x| {
                steps[b].iter().any(|y| x.overlaps(y) && (x.is_written || y.is_written))
            });
            let mut ancestors = Vec::<u128>::new();
            for (step, after) in Order::of(&steps).after.iter().enumerate() {
                prop_assert!(after.iter().all(|&other| other < step && conflict(step, other)));
                let own = after.iter().fold(0, |all, &other| all | ancestors[other] | 1 << other);
                prop_assert!((0..step).all(|other| own >> other & 1 == 1 || !conflict(step, other)));
                ancestors.push(own);
            }
        }
    }
}
