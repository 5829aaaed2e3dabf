//! Positions in the work of streams.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{RecordedEvent, Timeline};
use crate::driver::process;
use crate::{ErrorKind, Result};

/// The moment when a stream has completed its first `count` operations.
#[derive(Clone)]
pub(crate) struct Position {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) count: u64,
}

impl Position {
    /// Whether the work up to here is known to have completed. It does not ask the driver.
    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        self.timeline.completed() >= self.count
    }

    /// Notes that the caller has seen the work up to here complete.
    pub(crate) fn note_complete(&self) {
        self.timeline.note_completed(self.count);
    }

    /// Records its event now, so that the event covers no later work.
    pub(crate) fn record(&self) -> Result<()> {
        self.event().map(drop)
    }

    /// An event at or after it, unless it is known to be complete.
    pub(crate) fn event(&self) -> Result<Option<Arc<RecordedEvent>>> {
        self.timeline.context.check()?;
        Ok(self.timeline.event(self.count)?.map(|counted| counted.event))
    }

    /// Asks the driver whether it is complete.
    pub(crate) fn poll(&self) -> Result<bool> {
        self.timeline.context.check()?;
        self.timeline.context.unless_failed(self.query())
    }

    fn query(&self) -> Result<bool> {
        self.timeline.event(self.count)?.map_or(Ok(true), |event| self.timeline.query(&event))
    }

    /// Like [`poll`](Self::poll), but for a stream that is not the caller's. It records no event,
    /// since that could block behind a full queue, and so may miss that the position is complete.
    pub(crate) fn poll_quietly(&self) -> bool {
        // Another device's fault is not the caller's, and its own shows in its next driver call.
        self.timeline.context.check().is_ok() && self.query_quietly().unwrap_or(false)
    }

    fn query_quietly(&self) -> Result<bool> {
        match self.timeline.recorded_event(self.count) {
            Some(event) => self.timeline.query(&event),
            None if self.is_complete() => Ok(true),
            None if self.timeline.is_enqueuing() => Ok(false),
            None => self.timeline.is_idle().map(|_| self.is_complete()),
        }
    }

    /// Blocks until it is complete.
    pub(crate) fn wait(&self) -> Result<()> {
        let context = &self.timeline.context;
        context.check()?;
        if let Some(counted) = self.timeline.event(self.count)? {
            // SAFETY: `counted` keeps the event and its stream alive.
            context.call(|raw| unsafe { raw.synchronize_event(counted.event.raw()) })?;
            self.timeline.note_completed(counted.count);
        }
        context.unless_failed(Ok(()))
    }

    /// Whether its device has faulted, and the work up to here will touch nothing more.
    pub(super) fn is_cancelled(&self) -> bool {
        let fault = self.timeline.context.check().err();
        fault.is_some_and(|fault| fault.kind() == ErrorKind::DeviceFault)
            && !process::in_callback()
            && self.has_ended()
    }

    /// Whether the work up to here has completed or will never run. Unlike [`poll`](Self::poll) it
    /// asks even a device that has been marked as failed. The caller may call the driver.
    pub(crate) fn has_ended(&self) -> bool {
        // A failure to record an event says nothing of the work, so the stream is asked instead.
        let answer = self.query().or_else(|error| match self.timeline.recorded_event(self.count) {
            Some(_) if self.timeline.is_adopted() => Err(error),
            _ => self.timeline.is_idle(),
        });
        answer.unwrap_or_else(|error| self.timeline.ends_all_work(&error))
    }

    /// Like [`has_ended`](Self::has_ended), but records no event.
    pub(super) fn has_ended_quietly(&self) -> bool {
        self.query_quietly().unwrap_or_else(|error| self.timeline.ends_all_work(&error))
    }
}

/// The latest of some positions on each stream, sorted by the timelines' ids.
#[derive(Clone, Default)]
pub(crate) struct Positions(SmallVec<[Position; 1]>);

impl Positions {
    fn find(&self, id: u64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |known| known.timeline.id)
    }

    pub(crate) fn add(&mut self, position: Position) {
        let id = position.timeline.id;
        // Forgetting only when the list is full keeps the cost of an addition constant on average.
        if self.0.len() == self.0.capacity() && self.find(id).is_err() {
            self.forget_complete();
            self.0.reserve(self.0.len() / 2);
        }
        match self.find(id) {
            Ok(index) => self.0[index].count = self.0[index].count.max(position.count),
            Err(index) => self.0.insert(index, position),
        }
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() {
            self.extend(other.0);
        }
    }

    pub(crate) fn forget_complete(&mut self) {
        self.0.retain(|position| !position.is_complete());
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Position> {
        self.0.iter()
    }

    pub(super) fn pop(&mut self) -> Option<Position> {
        self.0.pop()
    }

    /// Whether work on that stream, or on the host for `None`, is known to need no wait for any.
    #[inline]
    pub(crate) fn need_no_wait_on(&self, timeline: Option<&Timeline>) -> bool {
        self.iter().all(|position| {
            timeline.is_some_and(|own| std::ptr::eq(own, &*position.timeline))
                || position.is_complete()
        })
    }

    /// Blocks until all are complete.
    pub(crate) fn wait(&self) -> Result<()> {
        self.iter().try_for_each(Position::wait)
    }

    /// Learns how far the streams of `positions` have come, without recording an event. It finds
    /// each stream's first unfinished position by bisection.
    pub(crate) fn refresh(mut positions: Vec<Position>) {
        positions.sort_unstable_by_key(|position| (position.timeline.id, position.count));
        for stream in positions.chunk_by(|a, b| a.timeline.id == b.timeline.id) {
            let _ = stream.partition_point(|it| it.is_complete() || it.poll_quietly());
        }
    }
}

impl From<Position> for Positions {
    #[inline]
    fn from(position: Position) -> Self {
        Self(SmallVec::from_buf([position]))
    }
}

impl Extend<Position> for Positions {
    fn extend<I: IntoIterator<Item = Position>>(&mut self, positions: I) {
        positions.into_iter().for_each(|position| self.add(position));
    }
}

impl FromIterator<Position> for Positions {
    fn from_iter<I: IntoIterator<Item = Position>>(positions: I) -> Self {
        let mut all = Self::default();
        all.extend(positions);
        all
    }
}

impl IntoIterator for Positions {
    type Item = Position;
    type IntoIter = smallvec::IntoIter<[Position; 1]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
