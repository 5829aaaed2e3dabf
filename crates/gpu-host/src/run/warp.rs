//! Decides which of a warp's waiting lanes go on.

use std::mem::take;

use super::context::{Block, Exchange, LANES, WARPS, request};
use super::platform::equal_lanes;
use crate::image::Lines;

/// Lanes that seem to poll hold the warp's other lanes back for this many rounds. That keeps a warp
/// together across an access that only looked like polling.
const POLLING_PATIENCE: u32 = 4;
/// Any lanes at an earlier `volatile` access hold the others back for this many rounds at most.
const LOCKSTEP_PATIENCE: u32 = 4096;

/// Each set of lanes is a `u32`. A live lane in no other set waits at the block's barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Warp {
    /// The lanes that are fibers and have not ended.
    pub(super) live: u32,
    /// Those that can go on.
    pub(super) ready: u32,
    /// Those that have run, and whose requests have not been read yet.
    pub(super) unread: u32,
    masked: u32,
    converged: u32,
    lockstep: u32,
    /// Those of them that are about to read what they read last.
    rereading: u32,
    /// For how many rounds lanes have been held back for the sake of others.
    rounds_held: u32,
    /// The source line at which each masked or converged lane waits, or the address that a lane in
    /// lockstep reads.
    lines: [u32; LANES],
}

/// What the threads at the block's barrier have asked of it.
#[derive(Default)]
pub(super) struct Barrier {
    pub(super) votes: u32,
    pub(super) spans_grid: bool,
}

/// Why lanes are ready, from the weakest sign of progress to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    None,
    Polling,
    Working,
}

impl Warp {
    /// Starts a block, in which these lanes are fibers already.
    pub(super) fn reset(&mut self, fibers: u32) {
        (self.live, self.ready, self.unread) = (fibers, fibers, 0);
        (self.masked, self.converged, self.lockstep, self.rounds_held) = (0, 0, 0, 0);
    }

    /// Reads the new requests, and readies the lanes whose requests are met. No lane is ready before.
    /// `source` puts `volatile` accesses in order.
    #[inline]
    pub(super) fn settle(
        &mut self,
        index: usize,
        block: &mut Block,
        barrier: &mut Barrier,
        source: Option<&Lines>,
    ) -> Progress {
        let index = index % WARPS;
        let (values, masks) = (&block.values[index], &mut block.masks[index]);
        let outcome = &mut block.context.exchanges[index];
        let (mut unread, mut asleep) = (take(&mut self.unread), 0);
        let requests = take(&mut block.requests[index]);
        while let Some(first) = lanes(unread).next() {
            let (kind, line) = (requests[first] & 0xff, requests[first] >> 8);
            let same = unread & equal_lanes(&requests, requests[first]);
            unread &= !same;
            match kind {
                request::PLAIN_BARRIER => {}
                request::WHOLE_WARP if same == u32::MAX => {
                    (outcome.values, self.ready) = (*values, same);
                }
                request::EXIT => self.live &= !same,
                request::YIELD => self.ready |= same,
                request::SLEEP => asleep |= same,
                request::LOCKSTEP => {
                    self.rereading &= !same;
                    for lane in lanes(same) {
                        let last = std::mem::replace(&mut self.lines[lane], masks[lane]);
                        self.rereading |= u32::from(last == masks[lane] && last != 0) << lane;
                    }
                    self.lockstep |= same;
                }
                request::BARRIER | request::GRID_BARRIER => {
                    barrier.votes += lanes(same).map(|lane| values[lane] as u32).sum::<u32>();
                    barrier.spans_grid |= kind == request::GRID_BARRIER;
                }
                request::CONVERGED => {
                    lanes(same).for_each(|lane| self.lines[lane] = line);
                    self.converged |= same;
                }
                request::MASKED | request::WHOLE_WARP => {
                    let extra = if kind == request::WHOLE_WARP { u32::MAX } else { 0 };
                    for lane in lanes(same) {
                        (self.lines[lane], masks[lane]) = (line, masks[lane] | extra | 1 << lane);
                    }
                    self.masked |= same;
                }
                // A failure ends the launch before this, and no kernel makes any other request.
                _ => {}
            }
        }
        if self.masked != 0 {
            self.release_masked(values, masks, outcome);
        }
        // The others wait until no lane can still catch up with them.
        let progress = match self.ready {
            0 if self.converged | self.lockstep == 0 => Progress::None,
            0 => self.release_earliest(values, outcome, asleep != 0, source),
            _ => Progress::Working,
        };
        self.ready |= asleep;
        if asleep == 0 { progress } else { progress.max(Progress::Polling) }
    }

    /// The lane and line of a masked operation that is still waiting.
    pub(super) fn waiting(&self) -> Option<(usize, u32)> {
        lanes(self.masked).next().map(|lane| (lane, self.lines[lane]))
    }

    fn release_masked(&mut self, values: &[u64; LANES], masks: &[u32; LANES], to: &mut Exchange) {
        let (mut rest, mut released) = (self.masked, 0);
        while let Some(first) = lanes(rest).next() {
            let group = rest & equal_lanes(masks, masks[first]);
            rest &= !group;
            if group == masks[first] & self.live {
                match released {
                    0 => publish(group, values, to),
                    _ => lanes(group).for_each(|lane| to.groups[lane] = group),
                }
                if masks[first] == u32::MAX {
                    // A lane that has ended reads as zero, and these readers do not look at the group.
                    lanes(!group).for_each(|lane| to.values[lane] = 0);
                }
                released |= group;
            }
        }
        self.masked &= !released;
        self.ready |= released;
    }

    /// Readies the lanes that are furthest behind in the source, so that lanes which took a branch
    /// catch up with the others, as they do on a GPU.
    #[inline(never)]
    fn release_earliest(
        &mut self,
        values: &[u64; LANES],
        outcome: &mut Exchange,
        has_sleepers: bool,
        source: Option<&Lines>,
    ) -> Progress {
        self.rounds_held += 1;
        if has_sleepers && self.rounds_held <= POLLING_PATIENCE {
            return Progress::None;
        }
        let first = source.map_or(self.lockstep, |source| earliest(self.lockstep, values, source));
        let is_polling = first != 0 && first & !self.rereading == 0;
        let patience = if is_polling { POLLING_PATIENCE } else { LOCKSTEP_PATIENCE };
        let is_out_of_patience = self.rounds_held > patience;
        self.ready = if is_out_of_patience { self.lockstep } else { first };
        self.lockstep &= !self.ready;
        let mut progress =
            if self.ready & !self.rereading == 0 { Progress::Polling } else { Progress::Working };
        if self.converged != 0 && (self.ready == 0 || is_out_of_patience) {
            let line = lanes(self.converged).map(|lane| self.lines[lane]).min().unwrap_or_default();
            let group = self.converged & equal_lanes(&self.lines, line);
            publish(group, values, outcome);
            self.converged &= !group;
            self.ready |= group;
            progress = Progress::Working;
        }
        if is_out_of_patience || self.converged | self.lockstep == 0 {
            self.rounds_held = 0;
        }
        progress
    }
}

/// Readers look only at their own group's lanes, so what the other lanes hold does not matter.
fn publish(group: u32, values: &[u64; LANES], outcome: &mut Exchange) {
    outcome.values = *values;
    outcome.groups = [group; LANES];
    outcome.votes = !equal_lanes(&values.map(|value| (value | value >> 32) as u32), 0);
}

/// Those lanes of a set that wait at the earliest place in the source. The compiler copies and moves
/// code, so the order of the addresses says nothing.
fn earliest(set: u32, addresses: &[u64; LANES], source: &Lines) -> u32 {
    let low_halves = addresses.map(|address| address as u32);
    let (mut rest, mut best) = (set, None);
    while let Some(first) = lanes(rest).next() {
        let group = rest & equal_lanes(&low_halves, low_halves[first]);
        if group == set {
            return set;
        }
        rest &= !group;
        let place = source.place(addresses[first]);
        match &mut best {
            Some((earlier, _)) if *earlier < place => {}
            Some((same, found)) if *same == place => *found |= group,
            _ => best = Some((place, group)),
        }
    }
    best.map_or(0, |(_, found)| found)
}

pub(super) fn lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lane)
    })
}
