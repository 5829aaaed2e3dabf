//! A value for every byte of some memory, stored once for each run of bytes that share it.

use std::ops::Range;

/// Maps byte offsets to values, all of which start as the default. It tracks who has read and
/// written each part of an allocation, both here and in `gpu-exec`.
#[derive(Clone, Debug, Default)]
pub struct RangeMap<V> {
    /// Sorted. Each value holds from its offset up to the next entry's.
    entries: Vec<(u64, V)>,
}

impl<V: Clone + Default> RangeMap<V> {
    /// The values of the runs that overlap `bytes`. Bytes that were never set may be left out.
    pub fn overlapping(&self, bytes: Range<u64>) -> impl Iterator<Item = &V> {
        let first = self.entries.partition_point(|(start, _)| *start <= bytes.start);
        let end = if bytes.is_empty() { 0 } else { bytes.end };
        let entries = self.entries[first.saturating_sub(1)..].iter();
        entries.take_while(move |(start, _)| *start < end).map(|(_, value)| value)
    }

    /// The values of exactly `bytes`, to be changed. Runs that cross either end are split there.
    pub fn update(&mut self, bytes: Range<u64>) -> impl Iterator<Item = &mut V> {
        let indices = self.split(bytes);
        self.entries[indices].iter_mut().map(|(_, value)| value)
    }

    /// Makes `bytes` one run. Its value is `value`, after `absorb` has seen each one it replaces.
    pub fn replace(&mut self, bytes: Range<u64>, mut value: V, mut absorb: impl FnMut(&mut V, V)) {
        let indices = self.split(bytes);
        if !indices.is_empty() {
            let rest = self.entries.drain(indices.start + 1..indices.end);
            rest.for_each(|(_, old)| absorb(&mut value, old));
            let first = &mut self.entries[indices.start].1;
            absorb(&mut value, std::mem::take(first));
            *first = value;
        }
    }

    /// Makes both ends of `bytes` start a run, and gives the indices of the runs between them.
    fn split(&mut self, bytes: Range<u64>) -> Range<usize> {
        if bytes.is_empty() {
            return 0..0;
        }
        let [start, end] = [bytes.start, bytes.end].map(|at| {
            self.entries.binary_search_by_key(&at, |(start, _)| *start).unwrap_or_else(|index| {
                let before = index.checked_sub(1).map(|before| self.entries[before].1.clone());
                self.entries.insert(index, (at, before.unwrap_or_default()));
                index
            })
        });
        start..end
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Resets every byte, and keeps the capacity.
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.entries.clear();
    }

    /// Every run with its value.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (Range<u64>, &V)> {
        self.entries.windows(2).map(|pair| (pair[0].0..pair[1].0, &pair[0].1))
    }

    /// Resets every byte, and gives the values.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = V> {
        self.entries.drain(..).map(|(_, value)| value)
    }

    /// Keeps the number of runs within `limit`. It first lets `expire` empty the values that no
    /// longer matter, and tell whether it has. If that is not enough it merges neighbours in pairs.
    #[inline]
    pub(crate) fn bound(
        &mut self,
        limit: usize,
        mut expire: impl FnMut(&mut V) -> bool,
        mut merge: impl FnMut(&mut V, V),
    ) {
        if self.entries.len() <= limit {
            return;
        }
        let mut follows_empty = true;
        self.entries.retain_mut(|(_, value)| {
            let is_empty = expire(value);
            !(std::mem::replace(&mut follows_empty, is_empty) && is_empty)
        });
        if self.entries.len() > limit / 4 * 3 {
            // The last entry only marks the end, so it stays as it is.
            let (end, mut is_second) = (self.entries.pop(), false);
            self.entries.dedup_by(|(_, later), (_, earlier)| {
                is_second = !is_second;
                if is_second {
                    merge(earlier, std::mem::take(later));
                }
                is_second
            });
            self.entries.extend(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Each step replaces or adds its own bit in a range. Gives the map, and the bits of each byte.
    fn replay(steps: &[(u64, u64, bool)], limit: usize) -> (RangeMap<u64>, [u64; 64]) {
        let (mut map, mut bytes) = (RangeMap::default(), [0; 64]);
        for (step, &(start, len, replaces)) in steps.iter().enumerate() {
            let (range, bit) = (start..start + len, 1 << step);
            for byte in &mut bytes[start as usize..range.end as usize] {
                *byte = if replaces { bit } else { *byte | bit };
            }
            match replaces {
                true => map.replace(range, bit, |_, _| ()),
                false => map.update(range).for_each(|bits| *bits |= bit),
            }
            map.bound(limit, |bits| *bits == 0, |bits, other| *bits |= other);
        }
        (map, bytes)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn map_is_exact_until_it_is_bounded_and_then_loses_nothing(
            steps in prop::collection::vec((0u64..50, 0u64..12, any::<bool>()), 0..60),
        ) {
            let ((exact, bytes), (bounded, _)) = (replay(&steps, usize::MAX), replay(&steps, 8));
            prop_assert!(bounded.entries.len() <= 8);
            for (at, expected) in (0..).zip(bytes) {
                let bits = |map: &RangeMap<u64>| map.overlapping(at..at + 1).fold(0, |a, b| a | b);
                prop_assert_eq!(bits(&exact), expected);
                prop_assert_eq!(bits(&bounded) & expected, expected);
                prop_assert_eq!(exact.overlapping(at..at).count(), 0);
            }
        }
    }
}
