//! Matches up the lanes of a warp that wait in shuffles, votes and the like.

use super::context::{Exchange, LANES};

/// Each `u32` is a set of lanes. A live lane in no other set runs, or waits at a barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Warp {
    pub(super) live: u32,
    pub(super) ready: u32,
    pub(super) asleep: u32,
    masked: u32,
    converged: u32,
    values: [u64; LANES],
    masks: [u32; LANES],
    lines: [u32; LANES],
}

impl Warp {
    pub(super) fn reset(&mut self, live: u32) {
        (self.live, self.ready, self.asleep, self.masked, self.converged) = (live, 0, 0, 0, 0);
    }

    /// Has a lane wait for those of the mask, or with none for those that reach the same line.
    #[inline]
    pub(super) fn wait(&mut self, lane: usize, value: u64, mask: Option<u32>, line: u32) {
        (self.values[lane], self.lines[lane]) = (value, line);
        match mask {
            Some(mask) => {
                self.masks[lane] = mask | 1 << lane;
                self.masked |= 1 << lane;
            }
            None => self.converged |= 1 << lane,
        }
    }

    /// Completes what operations it can, and tells whether there were any. No lane is ready, so
    /// each has read the outcome of its last one.
    #[inline]
    pub(super) fn release(&mut self, outcome: &mut Exchange) -> bool {
        (self.masked != 0 && self.release_masked(outcome))
            || (self.converged != 0 && self.release_converged(outcome))
    }

    /// The lane, mask and line of an operation that is still waiting.
    pub(super) fn waiting(&self) -> Option<(usize, u32, u32)> {
        lanes(self.masked).next().map(|lane| (lane, self.masks[lane], self.lines[lane]))
    }

    fn release_masked(&mut self, outcome: &mut Exchange) -> bool {
        let mut rest = self.masked;
        while let Some(first) = lanes(rest).next() {
            let mask = self.masks[first];
            let group = rest & matching(&self.masks, mask);
            rest &= !group;
            if group == mask & self.live {
                self.masked &= !group;
                self.publish(group, outcome);
            }
        }
        self.ready != 0
    }

    /// The earliest line goes first, so that lanes which took a branch catch up with the others.
    fn release_converged(&mut self, outcome: &mut Exchange) -> bool {
        let line = lanes(self.converged).map(|lane| self.lines[lane]).min().unwrap_or_default();
        let group = self.converged & matching(&self.lines, line);
        self.converged &= !group;
        self.publish(group, outcome);
        true
    }

    fn publish(&mut self, group: u32, outcome: &mut Exchange) {
        // Readers look only at their own group's lanes, and those stay as they are until they run.
        outcome.values = self.values;
        outcome.votes = !matching(&self.values, 0);
        match self.ready {
            0 => outcome.groups = [group; LANES],
            _ => lanes(group).for_each(|lane| outcome.groups[lane] = group),
        }
        self.ready |= group;
    }
}

fn lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lane)
    })
}

fn matching<T: Copy + PartialEq>(values: &[T; LANES], wanted: T) -> u32 {
    values.iter().rev().fold(0, |set, &value| set << 1 | u32::from(value == wanted))
}
