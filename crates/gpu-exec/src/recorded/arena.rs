//! Plans the arena: one allocation in which temporaries whose lifetimes do not overlap share
//! memory.

use std::collections::{BTreeMap, BTreeSet};

use gpu_core::Result;

use crate::invalid;

const ALIGNMENT: u64 = 256;
/// Reusing memory makes one step wait for another. So that independent chains of steps still
/// overlap, up to this many get separate regions of the arena.
const REGIONS: usize = 16;
/// Separate regions are used if they add at most this much, or an eighth, to the smallest plan.
const EXTRA_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Temporary {
    pub(super) len: u64,
    /// The first and the last step that use it.
    pub(super) first: usize,
    pub(super) last: usize,
    /// The chain of dependent steps that its first step belongs to.
    pub(super) chain: usize,
}

/// Returns each temporary's offset, and the length of the arena.
pub(super) fn plan(temporaries: &[Option<Temporary>]) -> Result<(Vec<u64>, usize)> {
    let all = temporaries.iter().flatten();
    if all.fold(0, |sum, it| (it.len + ALIGNMENT).saturating_add(sum)) > isize::MAX as u64 {
        return Err(invalid("the temporaries are too large"));
    }
    let (tight, parallel) = (in_regions(temporaries, 1), in_regions(temporaries, REGIONS));
    let is_cheap = parallel.1 <= tight.1 + (tight.1 / 8).max(EXTRA_BYTES);
    let (offsets, len) = if is_cheap { parallel } else { tight };
    Ok((offsets, len as usize))
}

fn in_regions(temporaries: &[Option<Temporary>], regions: usize) -> (Vec<u64>, u64) {
    let (mut offsets, mut end) = (vec![0; temporaries.len()], 0);
    for region in 0..regions {
        let is_here = |it: &Temporary| it.len > 0 && it.chain % regions == region;
        let members = (0..).zip(temporaries).filter_map(|(at, it)| Some((at, it.filter(is_here)?)));
        let (indices, members): (Vec<usize>, Vec<_>) = members.unzip();
        let (places, len) = smallest_plan(&members);
        indices.into_iter().zip(places).for_each(|(index, place)| offsets[index] = end + place);
        end += len;
    }
    (offsets, end)
}

/// The better of two plans. Largest-first usually wins, but it gives up when very many temporaries
/// are alive at once, because it would take quadratic time.
fn smallest_plan(temporaries: &[Temporary]) -> (Vec<u64>, u64) {
    let in_order = best_fit(temporaries);
    largest_first(temporaries).filter(|greedy| greedy.1 < in_order.1).unwrap_or(in_order)
}

fn size(temporary: &Temporary) -> u64 {
    temporary.len.next_multiple_of(ALIGNMENT)
}

/// Places each temporary, from the largest down, at the lowest offset that is free for its whole
/// lifetime. Returns `None` if that takes more than linear time.
fn largest_first(temporaries: &[Temporary]) -> Option<(Vec<u64>, u64)> {
    const BUCKET: usize = 16;
    let mut budget = 256 * temporaries.len();
    let mut order: Vec<_> = (0..temporaries.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(temporaries[index].len));
    let (mut offsets, mut end) = (vec![0; temporaries.len()], 0);
    // The temporaries placed so far, listed under each bucket of steps in which they are alive.
    let mut alive = BTreeMap::<usize, Vec<usize>>::new();
    for index in order {
        let (own, mut taken) = (&temporaries[index], Vec::new());
        for bucket in own.first / BUCKET..=own.last / BUCKET {
            let others = alive.entry(bucket).or_default();
            budget = budget.checked_sub(others.len() + 1)?;
            let meets = |&&other: &&usize| {
                temporaries[other].first <= own.last && own.first <= temporaries[other].last
            };
            taken.extend(
                others.iter().filter(meets).map(|&it| (offsets[it], size(&temporaries[it]))),
            );
            others.push(index);
        }
        taken.sort_unstable();
        let past = |at: u64, &(start, len): &(u64, u64)| match start < at + size(own) {
            true => at.max(start + len),
            false => at,
        };
        offsets[index] = taken.iter().fold(0, past);
        end = (offsets[index] + size(own)).max(end);
    }
    Some((offsets, end))
}

/// Simulates a best-fit allocator over the steps in order.
fn best_fit(temporaries: &[Temporary]) -> (Vec<u64>, u64) {
    let events =
        |(index, it): (usize, &Temporary)| [(it.first, false, index), (it.last, true, index)];
    let mut events: Vec<_> = temporaries.iter().enumerate().flat_map(events).collect();
    events.sort_unstable();
    let (mut offsets, mut free_list, mut end) =
        (vec![0; temporaries.len()], FreeList::default(), 0);
    for (_, is_free, index) in events {
        let size = size(&temporaries[index]);
        if is_free {
            free_list.free(offsets[index], size);
        } else {
            offsets[index] = free_list.take(size);
            end = free_list.top.max(end);
        }
    }
    (offsets, end)
}

/// The free ranges below `top`. Everything from `top` up is free too.
#[derive(Default)]
struct FreeList {
    top: u64,
    by_start: BTreeMap<u64, u64>,
    by_len: BTreeSet<(u64, u64)>,
}

impl FreeList {
    fn take(&mut self, len: u64) -> u64 {
        let Some(&(room, start)) = self.by_len.range((len, 0)..).next() else {
            self.top += len;
            return self.top - len;
        };
        self.remove(start);
        if room > len {
            self.free(start + len, room - len);
        }
        start
    }

    fn free(&mut self, mut start: u64, mut len: u64) {
        len += self.remove(start + len);
        if let Some((&before, &room)) = self.by_start.range(..start).next_back()
            && before + room == start
        {
            (start, len) = (before, len + self.remove(before));
        }
        if start + len == self.top {
            self.top = start;
        } else {
            self.by_start.insert(start, len);
            self.by_len.insert((len, start));
        }
    }

    /// Removes the free range that starts at `start`, and returns its length, or zero if there is
    /// none.
    fn remove(&mut self, start: u64) -> u64 {
        let len = self.by_start.remove(&start).unwrap_or(0);
        self.by_len.remove(&(len, start));
        len
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn temporary() -> impl Strategy<Value = Temporary> {
        (1u64..64 << 20, 0usize..60, 0usize..10, 0usize..40).prop_map(
            |(len, first, life, chain)| Temporary { len, first, last: first + life, chain },
        )
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn those_alive_together_never_overlap_and_the_arena_is_near_their_peak(
            all in prop::collection::vec(temporary(), 1..60),
        ) {
            let listed: Vec<_> = all.iter().copied().map(Some).collect();
            for (offsets, len) in [best_fit(&all), in_regions(&listed, 1), in_regions(&listed, REGIONS)] {
                for (a, x) in all.iter().enumerate() {
                    prop_assert!(offsets[a] % ALIGNMENT == 0 && offsets[a] + x.len <= len);
                    for (b, y) in all[..a].iter().enumerate() {
                        let apart = offsets[a] + x.len <= offsets[b] || offsets[b] + y.len <= offsets[a];
                        prop_assert!(apart || x.last < y.first || y.last < x.first);
                    }
                }
            }
            let alive = |step| all.iter().filter(|it| (it.first..=it.last).contains(&step)).map(size).sum();
            let peak: u64 = (0..70).map(alive).max().unwrap();
            prop_assert!(plan(&listed).unwrap().1 as u64 <= peak + peak / 2 + EXTRA_BYTES);
        }
    }
}
