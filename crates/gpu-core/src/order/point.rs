//! Places in the work of streams.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Timeline;
use crate::driver::{Recorded, process};
use crate::{Error, ErrorKind, Result};

/// The moment when a stream has finished its first `count` operations, all of which are queued.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) count: u64,
}

impl Point {
    /// Whether it is known to have passed, without asking the driver.
    #[inline]
    pub(crate) fn is_passed(&self) -> bool {
        self.timeline.passed() >= self.count
    }

    /// Notes that the caller has seen it pass.
    pub(crate) fn note_passed(&self) {
        self.timeline.note_passed(self.count);
    }

    /// Records its event now, so that the event covers no later work.
    pub(crate) fn record(&self) -> Result<()> {
        self.event().map(drop)
    }

    /// An event at or after it, unless it is known to have passed.
    pub(crate) fn event(&self) -> Result<Option<Arc<Recorded>>> {
        self.timeline.driver.check()?;
        Ok(self.timeline.mark(self.count)?.map(|mark| mark.event))
    }

    /// Asks the driver whether it has passed.
    pub(crate) fn poll(&self) -> Result<bool> {
        self.timeline.driver.check()?;
        self.timeline.driver.unless_failed(self.query())
    }

    fn query(&self) -> Result<bool> {
        let Some(mark) = self.timeline.mark(self.count)? else { return Ok(true) };
        let driver = &self.timeline.driver;
        // SAFETY: the mark keeps its event alive, and both callers may call the driver.
        let passed = driver.noted(unsafe { driver.raw().query_event(mark.event.raw()) })?;
        if passed {
            self.timeline.note_passed(mark.count);
        }
        Ok(passed)
    }

    /// Blocks until it has passed.
    pub(crate) fn wait(&self) -> Result<()> {
        let driver = &self.timeline.driver;
        driver.check()?;
        if let Some(mark) = self.timeline.mark(self.count)? {
            // SAFETY: the mark keeps its event alive.
            driver.call(|raw| unsafe { raw.synchronize_event(mark.event.raw()) })?;
            self.timeline.note_passed(mark.count);
        }
        driver.unless_failed(Ok(()))
    }

    /// Whether its device has faulted, and the work before it will touch nothing more.
    pub(super) fn is_void(&self) -> bool {
        let fault = self.timeline.driver.check().err();
        fault.is_some_and(|fault| fault.kind() == ErrorKind::DeviceFault)
            && !process::in_callback()
            && self.has_ended()
    }

    /// For the janitor: whether the work before it has finished or will never run.
    pub(crate) fn has_ended(&self) -> bool {
        let is_final =
            |error: Error| matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::ShuttingDown);
        // A failed record says nothing of the work, so the stream itself has the last word.
        self.query().or_else(|_| self.timeline.is_idle()).unwrap_or_else(is_final)
    }
}

/// The latest of some points on each timeline.
#[derive(Clone, Default)]
pub(crate) struct Points(SmallVec<[Point; 1]>);

impl Points {
    pub(crate) fn add(&mut self, point: Point) {
        match self.0.iter_mut().find(|known| known.timeline.id == point.timeline.id) {
            Some(known) => known.count = known.count.max(point.count),
            None => {
                self.forget_passed();
                self.0.push(point);
            }
        }
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        if !other.0.is_empty() {
            other.0.into_iter().for_each(|point| self.add(point));
        }
    }

    pub(crate) fn forget_passed(&mut self) {
        self.0.retain(|point| !point.is_passed());
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Point> {
        self.0.iter()
    }

    /// Whether work on that timeline, or on the host, is known to need no wait for any of them.
    #[inline]
    pub(crate) fn are_behind(&self, timeline: Option<&Timeline>) -> bool {
        self.iter().all(|point| {
            timeline.is_some_and(|own| std::ptr::eq(own, &*point.timeline)) || point.is_passed()
        })
    }

    /// Asks the driver whether all have passed. Each gets its mark, whatever the answer.
    pub(crate) fn poll(&self) -> Result<bool> {
        self.iter().try_fold(true, |all, point| Ok(point.poll()? && all))
    }

    /// Blocks until all have passed.
    pub(crate) fn wait(&self) -> Result<()> {
        self.iter().try_for_each(Point::wait)
    }
}

impl From<Point> for Points {
    #[inline]
    fn from(point: Point) -> Self {
        Self(SmallVec::from_buf([point]))
    }
}
