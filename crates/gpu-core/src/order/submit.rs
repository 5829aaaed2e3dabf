//! Enqueues an operation after the work that it depends on.
//!
//! An operation first makes its stream wait for every conflict. Only then does it reserve its count
//! and enter the allocations' histories, all of them in one step. Last comes the driver's call,
//! under no lock that another stream needs. Another stream that finds the reserved count waits for
//! that call to return, which it depends on anyway.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::history::Conflict;
use super::lease::Tracking;
use super::timeline::Ownership;
use super::usage::Shared;
use super::{Position, Timeline, Touch};
use crate::Result;
use crate::contract::RawDevice;
use crate::sync::modelled::MutexGuard;
use crate::value::RawStream;

/// For how many other streams a stream remembers what it has waited for. Forgetting costs one more
/// wait.
const REMEMBERED_WAITS: usize = 256;

/// What a stream no longer has to wait for.
#[derive(Default)]
pub(super) struct Waits {
    /// What it is ordered after, as a count for each other timeline's id.
    done: HashMap<u64, u64, FixedState>,
    /// The same for work that a fault of its device has cancelled.
    cancelled: HashMap<u64, u64, FixedState>,
}

impl Waits {
    fn forget_if_many(&mut self) {
        if self.done.len() + self.cancelled.len() > REMEMBERED_WAITS {
            *self = Self::default();
        }
    }
}

fn covers(counts: &HashMap<u64, u64, FixedState>, position: &Position) -> bool {
    counts.get(&position.timeline.id).is_some_and(|&count| count >= position.count)
}

/// Where an operation gets events, so that other streams can wait for no more than they need.
#[derive(Clone, Copy, Default)]
struct Events {
    before: bool,
    after: bool,
}

/// The accesses of one operation to one allocation.
type Group<'g, 'a> = &'g [Touch<'a>];

/// Marks an operation as queued, whether its call succeeds, fails or unwinds. It may have enqueued
/// a part of its work, and other streams may be waiting for its count.
struct Enqueuing<'a>(&'a Timeline, u64);

impl Drop for Enqueuing<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.queued.store(self.1, Release);
    }
}

/// These methods are for the stream's owner, who keeps it open meanwhile, and has checked that this
/// thread may use it.
impl Timeline {
    /// Enqueues `operation` after all work that conflicts with `touches`, and gives its count.
    #[inline]
    pub(crate) fn submit<'a>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'a>> + Clone,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> Result<u64> {
        let (count, outcome) = self.submit_counted(touches, operation)?;
        outcome.map(|()| count)
    }

    /// Like [`submit`](Self::submit), but gives the count of an operation that has failed too.
    #[inline]
    pub(crate) fn submit_counted<'a>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'a>> + Clone,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> Result<(u64, Result<()>)> {
        self.context.check()?;
        let mut waits = self.submit.lock();
        let events = match self.reserve_leased(touches.clone()) {
            Some(events) => events,
            None => {
                let mut all = SmallVec::<[_; 16]>::new();
                touches.for_each(|touch| all.push(touch));
                self.reserve_shared(&mut waits, &mut all)?
            }
        };
        Ok(self.enqueue(events, operation))
    }

    /// Enqueues an operation that may hold the stream up for reasons of its own. Earlier work gets
    /// an event first, so that a stream which needs that work does not wait for this as well.
    pub(crate) fn submit_blocking(
        &self,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> Result<()> {
        self.context.check()?;
        let _waits = self.submit.lock();
        self.event(self.queued.load(Relaxed))?;
        self.enqueue_alone(operation).1
    }

    /// Makes all later work wait for `position`.
    pub(crate) fn submit_wait(&self, position: &Position) -> Result<()> {
        self.context.check()?;
        if !self.context.is_related(&position.timeline.context) {
            return position.wait();
        }
        let mut waits = self.submit.lock();
        if self.is_after(&waits, position) {
            return Ok(());
        }
        waits.forget_if_many();
        self.order_after(&mut waits, position)?;
        self.enqueue_alone(|_, _| Ok(())).1
    }

    /// Records an event after all work so far, other libraries' too, and gives its position.
    pub(crate) fn record(self: &Arc<Self>) -> Result<Position> {
        self.context.check()?;
        // With nothing new on the stream the last event serves, and the driver's queue stays short.
        let end = match self.may_have_uncounted_work() {
            true => self.position(self.submit(std::iter::empty(), |_, _| Ok(()))?),
            false => self.end(),
        };
        end.record().map(|()| end)
    }

    /// Records an event now for the operation of that count, so that it covers no later work.
    pub(crate) fn record_after(self: &Arc<Self>, count: u64) -> Position {
        // The operation is queued either way. If this fails, whoever needs the event tries again.
        let _ = self.event(count);
        self.position(count)
    }

    /// Lends the raw stream to `enqueue`, whose work the caller counts afterwards.
    pub(crate) fn lend<T>(&self, enqueue: impl FnOnce(RawStream) -> T) -> T {
        self.foreign_scopes.fetch_add(1, Relaxed);
        let outcome = enqueue(self.raw);
        self.foreign_scopes.fetch_sub(1, Relaxed);
        outcome
    }

    /// Lends the raw stream to `capture`, which has the driver capture it. Other threads' work on
    /// the stream waits until then, and their queries are answered by an event.
    pub(crate) fn lend_for_capture<T>(&self, capture: impl FnOnce(RawStream) -> T) -> Result<T> {
        self.check_observable()?;
        let _waits = self.submit.lock();
        self.event(self.queued.load(Relaxed))?;
        let _captured = self.capture.write();
        Ok(capture(self.raw))
    }

    /// Counts work that is queued already, on a device where [`submit`](Self::submit) refuses. It
    /// orders that work after nothing, so the earlier uses stay in each history.
    #[cold]
    pub(crate) fn count_after_fault<'a>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'a>>,
    ) {
        let waits = self.submit.lock();
        let (count, _) = self.enqueue_alone(|_, _| Ok(()));
        drop(waits);
        touches.for_each(|touch| touch.usage.note_unordered(touch.access, self.position(count)));
    }

    /// Reserves and enqueues an operation that touches no memory. The `submit` lock is held.
    fn enqueue_alone(
        &self,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> (u64, Result<()>) {
        self.tracking.lock().reserved = self.queued.load(Relaxed) + 1;
        self.enqueue(Events::default(), operation)
    }

    /// Makes the driver's call for the reserved operation. The `submit` lock is held.
    #[inline]
    fn enqueue(
        &self,
        events: Events,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> (u64, Result<()>) {
        let count = self.queued.load(Relaxed) + 1;
        let enqueuing = Enqueuing(self, count);
        self.context.wait_while_paused();
        // If either event cannot be recorded, whoever needs it tries again.
        if events.before {
            let _ = self.event(count - 1);
        }
        let outcome = self.context.noted(operation(self.context.raw(), self.raw));
        drop(enqueuing);
        // No other thread can record on a per-thread stream, so each operation there gets its event.
        if events.after || matches!(self.ownership, Ownership::PerThread(_)) {
            let _ = self.event(count);
        }
        (count, outcome)
    }

    /// The fast path: reserves the next count if the stream holds a lease for every access.
    #[inline]
    fn reserve_leased<'a>(
        &self,
        touches: impl Iterator<Item = Touch<'a>> + Clone,
    ) -> Option<Events> {
        let mut tracking = self.tracking.lock();
        if !touches.clone().all(|touch| touch.is_leased(self, &tracking)) {
            return None;
        }
        tracking.reserved = self.queued.load(Relaxed) + 1;
        let mut follows_other_part = false;
        for touch in touches {
            // SAFETY: `tracking` is this timeline's, and is locked.
            follows_other_part |= unsafe { touch.note_leased(self, &mut tracking) };
        }
        let before = follows_other_part && self.wants_early_event(&mut tracking);
        Some(Events { before, after: false })
    }

    fn wants_early_event(&self, tracking: &mut Tracking) -> bool {
        self.context.open_streams.load(Relaxed) > 1
            && self.completed() + 1 < tracking.reserved
            && tracking.may_record_early()
    }

    /// The slow path: waits for conflicts until none is left, and then reserves the next count.
    #[inline(never)]
    fn reserve_shared(
        self: &Arc<Self>,
        waits: &mut Waits,
        touches: &mut [Touch<'_>],
    ) -> Result<Events> {
        waits.forget_if_many();
        // A write sorts first in its group, so the first access is the strongest.
        touches.sort_unstable_by_key(|touch| (touch.usage.lock_order(), touch.access));
        let groups = || touches.chunk_by(|a, b| std::ptr::eq(a.usage, b.usage));
        let mut conflicts = SmallVec::<[Conflict<Position>; 4]>::new();
        loop {
            // `partition` would copy both lists for each group, and a pipeline is always on this path.
            let mut leased = SmallVec::<[Group; 8]>::new();
            let mut unleased = SmallVec::<[Group; 8]>::new();
            let tracking = self.tracking.lock();
            for group in groups() {
                let is_leased = group[0].is_leased(self, &tracking);
                if is_leased { &mut leased } else { &mut unleased }.push(group);
            }
            drop(tracking);

            let mut locked = SmallVec::<[(Group, MutexGuard<'_, Shared>); 8]>::new();
            for &group in &unleased {
                let mut shared = group[0].usage.lock();
                self.find_conflicts(waits, group, &mut shared, &mut conflicts);
                locked.push((group, shared));
            }
            if conflicts.is_empty()
                && let Some(events) = self.reserve_leased(leased.iter().copied().flatten().copied())
            {
                return Ok(self.enter_histories(waits, &mut locked, events));
            }
            drop(locked);

            // The latest position of each stream goes first, and covers the others.
            conflicts.sort_unstable_by_key(|conflict| std::cmp::Reverse(conflict.position.count));
            for Conflict { position, writes_contents } in conflicts.drain(..) {
                if !writes_contents && position.is_cancelled() {
                    let count = waits.cancelled.entry(position.timeline.id).or_default();
                    *count = position.count.max(*count);
                } else if !self.is_after(waits, &position) {
                    self.order_after(waits, &position)?;
                }
            }
        }
    }

    /// Adds the work that a group of accesses has yet to wait for.
    fn find_conflicts(
        &self,
        waits: &Waits,
        group: Group<'_, '_>,
        shared: &mut Shared,
        conflicts: &mut SmallVec<[Conflict<Position>; 4]>,
    ) {
        group[0].usage.revoke(shared, group[0].access);
        let known = conflicts.len();
        for touch in group {
            shared.history.conflicts(touch.part(), touch.access, |conflict| {
                let Conflict { position, writes_contents } = conflict;
                if !self.is_after(waits, position)
                    && (writes_contents || !covers(&waits.cancelled, position))
                {
                    conflicts.push(Conflict { position: position.clone(), writes_contents });
                }
            });
        }
        if conflicts.len() > known {
            shared.note_crossing();
        }
    }

    /// Notes the reserved operation in histories that the caller has locked, and found no conflict in.
    fn enter_histories(
        self: &Arc<Self>,
        waits: &Waits,
        locked: &mut [(Group<'_, '_>, MutexGuard<'_, Shared>)],
        mut events: Events,
    ) -> Events {
        let count = self.queued.load(Relaxed) + 1;
        for (group, shared) in locked {
            for touch in group.iter() {
                shared.history.note(touch.part(), touch.access, self.position(count));
            }
            let Touch { usage, access, .. } = group[0];
            events.after |=
                usage.finish_access(shared, access, self, |it| self.is_after(waits, it));
            if !events.before && group.iter().any(|touch| touch.part().is_some()) {
                events.before = self.wants_early_event(&mut self.tracking.lock());
            }
        }
        events
    }

    /// Whether this stream's next operation is known to come after `position`.
    fn is_after(&self, waits: &Waits, position: &Position) -> bool {
        position.timeline.id == self.id || position.is_complete() || covers(&waits.done, position)
    }

    /// Makes this stream wait for `position`.
    fn order_after(&self, waits: &mut Waits, position: &Position) -> Result<()> {
        // A capture cannot wait for work outside it, and nor can a device for another driver's.
        if !self.context.is_related(&position.timeline.context)
            || self.is_adopted() && self.is_captured_by_owner()?
        {
            return position.wait();
        }
        position.timeline.context.check()?;
        let Some(counted) = position.timeline.event(position.count)? else { return Ok(()) };
        // What is waited for may be held up. A stream that needs this one's earlier work must not
        // come to wait for that as well.
        self.event(self.queued.load(Relaxed))?;
        // SAFETY: the stream is open, and `counted` keeps alive an event of a related device.
        let waited = unsafe { self.context.raw().wait_event(self.raw, counted.event.raw()) };
        self.context.noted(waited)?;
        waits.done.insert(position.timeline.id, counted.count);
        Ok(())
    }
}
