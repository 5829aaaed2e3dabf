//! Checks, queues and counts an operation as one step.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::timeline::Queue;
use super::usage::History;
use super::{Point, Timeline, Touch};
use crate::Result;
use crate::contract::RawDevice;
use crate::sync::modelled::MutexGuard;
use crate::value::RawStream;

type Touches<'a> = SmallVec<[Touch<'a>; 16]>;

/// These methods are for a stream's owner, who keeps it from being closed meanwhile.
impl Timeline {
    /// Queues `operation` after all work that conflicts with `touches`, and gives its count.
    #[inline]
    pub(crate) fn submit<'a>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'a>> + Clone,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> Result<u64> {
        self.driver.check()?;
        let queue = self.queue.lock();
        if touches.clone().all(|touch| touch.usage.is_at_home(self)) {
            let count = self.run(operation)?;
            for touch in touches {
                touch.usage.note_at_home(touch.access, count);
            }
            return Ok(count);
        }
        let mut operation = Some(operation);
        let mut once = || operation.take().map_or(Ok(0), |operation| self.run(operation));
        self.submit_shared(queue, touches.collect(), &mut once)
    }

    /// Queues an operation that may hold the stream up for reasons of its own. Earlier work gets a
    /// mark first, since a stream that needs it later must not come to wait for this as well.
    pub(crate) fn submit_blocking(
        &self,
        operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>,
    ) -> Result<()> {
        self.driver.check()?;
        let _queue = self.queue.lock();
        self.mark(self.queued.load(Ordering::Relaxed))?;
        self.run(operation).map(drop)
    }

    /// Makes all later work wait for `point`.
    pub(crate) fn submit_wait(&self, point: &Point) -> Result<()> {
        self.driver.check()?;
        if !self.driver.is_related(&point.timeline.driver) {
            return point.wait();
        }
        let mut queue = self.queue.lock();
        if !self.is_after(&queue, point) {
            // As in `submit_blocking`: what is waited for may be held up.
            self.mark(self.queued.load(Ordering::Relaxed))?;
            self.order_after(&mut queue, point)?;
            self.run(|_, _| Ok(()))?;
        }
        Ok(())
    }

    /// Records an event now for the operation of that count, so that it covers no later work.
    pub(crate) fn pin_down(self: &Arc<Self>, count: u64) -> Point {
        // The operation is queued either way. If this fails, whoever needs the event tries again.
        let _ = self.mark(count);
        self.point(count)
    }

    /// Counts work that is queued already, where [`submit`](Self::submit) refuses. It orders that
    /// work after nothing, so the earlier uses stay in each history.
    #[cold]
    pub(crate) fn count_after_fault<'a>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'a>>,
    ) {
        let queue = self.queue.lock();
        let Ok(count) = self.run(|_, _| Ok(())) else { return };
        drop(queue);
        touches.for_each(|touch| touch.usage.add(touch.access, self.point(count)));
    }

    /// The queue is locked.
    #[inline]
    fn run(&self, operation: impl FnOnce(&dyn RawDevice, RawStream) -> Result<()>) -> Result<u64> {
        self.driver.noted(operation(self.driver.raw(), self.raw))?;
        let count = self.queued.load(Ordering::Relaxed) + 1;
        self.queued.store(count, Ordering::Release);
        Ok(count)
    }

    fn submit_shared<'a>(
        self: &'a Arc<Self>,
        mut queue: MutexGuard<'a, Queue>,
        mut touches: Touches<'_>,
        run: &mut dyn FnMut() -> Result<u64>,
    ) -> Result<u64> {
        // A write sorts before a read of the same allocation, and so is the one that is kept.
        touches.sort_unstable_by_key(|touch| (std::ptr::from_ref(touch.usage), touch.access));
        touches.dedup_by_key(|touch| std::ptr::from_ref(touch.usage));

        let mut locked: SmallVec<[(Touch<'_>, MutexGuard<'_, History>); 16]> = SmallVec::new();
        loop {
            let away = touches.iter().filter(|touch| !touch.usage.is_at_home(self));
            away.for_each(|touch| locked.push((*touch, touch.usage.lock())));
            let elsewhere = locked.iter().find(|(_, history)| history.has_home());
            let Some(usage) = elsewhere.map(|(touch, _)| touch.usage) else { break };
            locked.clear();
            drop(queue);
            usage.evict();
            queue = self.queue.lock();
        }

        for (touch, history) in &mut locked {
            let mut crossed = false;
            for point in history.conflicts(touch.access) {
                if !self.is_after(&queue, point) {
                    self.order_after(&mut queue, point)?;
                    crossed = true;
                }
            }
            if crossed {
                history.note_crossing();
            }
        }

        let count = run()?;

        let mut eager = false;
        for (touch, history) in &mut locked {
            history.note(touch.access, self.point(count));
            if history.eager_uses > 0 {
                history.eager_uses -= 1;
                eager = true;
            } else if history.reads.iter().all(|read| self.is_after(&queue, read)) {
                touch.usage.settle(history, self);
            }
        }
        for touch in touches.iter().filter(|touch| touch.usage.is_at_home(self)) {
            touch.usage.note_at_home(touch.access, count);
        }
        if eager {
            self.pin_down(count);
        }
        Ok(count)
    }

    fn is_after(&self, queue: &Queue, point: &Point) -> bool {
        point.timeline.id == self.id || point.is_passed() || queue.has_waited_for(point)
    }

    fn order_after(&self, queue: &mut Queue, point: &Point) -> Result<()> {
        if !self.driver.is_related(&point.timeline.driver) {
            return point.wait();
        }
        point.timeline.driver.check()?;
        let Some(mark) = point.timeline.mark(point.count)? else { return Ok(()) };
        // SAFETY: the stream is open, and the mark keeps alive an event of a related device.
        self.driver.noted(unsafe { self.driver.raw().wait_event(self.raw, mark.event.raw()) })?;
        queue.note_wait(point.timeline.id, mark.count);
        Ok(())
    }
}
