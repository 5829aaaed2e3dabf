//! Lets a stream use an allocation without taking the allocation's lock.
//!
//! A stream that is ordered after all earlier uses can hold an *exclusive lease*: the allocation is
//! then single-stream. Any number of streams that are ordered after all earlier writes can each
//! hold a *read lease*. A holder only writes its operations' counts in a [`Log`], which its own
//! `tracking` lock protects. Whoever needs conflicting access revokes the lease, and moves the log
//! into the allocation's history.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::history::{History, MAX_RANGES};
use super::{Access, Timeline, Touch};
use crate::range_map::RangeMap;

/// The counts of one stream's last write and last read of some bytes, or zero for none.
#[derive(Clone, Copy, Default)]
struct Counts {
    write: u64,
    read: u64,
}

impl Counts {
    fn merge(&mut self, other: Self) {
        (self.write, self.read) = (self.write.max(other.write), self.read.max(other.read));
    }

    fn latest(self) -> u64 {
        self.write.max(self.read)
    }
}

/// What one stream has done to an allocation under a lease.
#[derive(Default)]
pub(super) struct Log {
    whole: Counts,
    parts: RangeMap<Counts>,
}

impl Log {
    /// Tells whether the access is to a part of memory that the stream has used before.
    #[inline]
    pub(super) fn note(&mut self, touch: Touch<'_>, count: u64, timeline: &Timeline) -> bool {
        match (touch.part(), touch.access) {
            (None, Access::Read) => self.whole.read = count,
            (None, Access::Write) => {
                self.whole = Counts { write: count, read: 0 };
                self.parts.clear();
            }
            (Some(_), _) => return self.note_part(touch, count, timeline.completed()),
        }
        false
    }

    #[inline(never)]
    fn note_part(&mut self, touch: Touch<'_>, count: u64, completed: u64) -> bool {
        let (bytes, was_used) = (touch.start..touch.end, !self.is_empty());
        match touch.access {
            Access::Read => self.parts.update(bytes).for_each(|counts| counts.read = count),
            Access::Write => self.parts.replace(bytes, Counts { write: count, read: 0 }, |_, _| ()),
        }
        let expire = |counts: &mut Counts| {
            let is_over = counts.latest() <= completed;
            if is_over {
                *counts = Counts::default();
            }
            is_over
        };
        self.parts.bound(MAX_RANGES, expire, Counts::merge);
        was_used
    }

    pub(super) fn is_empty(&self) -> bool {
        self.whole.latest() == 0 && self.parts.is_empty()
    }

    /// The count of the last operation that conflicts with an access to the whole allocation.
    #[inline]
    pub(super) fn last_conflict(&self, access: Access) -> u64 {
        let mut all = self.whole;
        self.parts.runs().for_each(|(_, counts)| all.merge(*counts));
        if access == Access::Write { all.latest() } else { all.write }
    }

    pub(super) fn move_into(self, history: &mut History, timeline: &Arc<Timeline>) {
        let parts = self.parts.runs().map(|(bytes, counts)| (Some(bytes), *counts));
        for (bytes, Counts { write, read }) in [(None, self.whole)].into_iter().chain(parts) {
            if write != 0 {
                history.note(bytes.clone(), Access::Write, timeline.position(write));
            }
            if read > write {
                history.note(bytes, Access::Read, timeline.position(read));
            }
        }
    }
}

/// What a timeline's `tracking` lock protects, along with the logs of its exclusive leases.
#[derive(Default)]
pub(super) struct Tracking {
    /// The count of the latest operation, which may still be in the driver's call.
    pub(super) reserved: u64,
    /// The logs of the stream's read leases, by the id of the allocation's usage.
    pub(super) read_leases: HashMap<u64, Log, FixedState>,
    /// See [`may_record_early`](Self::may_record_early).
    early_event_debt: u64,
}

impl Tracking {
    /// Whether to record an event before an operation on a part of a single-stream allocation.
    /// Another stream that needs a different part can then wait for that event, and not for this
    /// operation too. Such events are rationed, since most are never used.
    pub(super) fn may_record_early(&mut self) -> bool {
        const OPERATIONS_PER_EVENT: u64 = 256;
        const BURST: u64 = 8;
        let debt = self.early_event_debt.max(self.reserved) + OPERATIONS_PER_EVENT;
        let is_allowed = debt <= self.reserved + BURST * OPERATIONS_PER_EVENT;
        if is_allowed {
            self.early_event_debt = debt;
        }
        is_allowed
    }
}
