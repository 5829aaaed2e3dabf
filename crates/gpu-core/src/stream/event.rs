//! Events, for order that buffers do not express.

use std::fmt;

use crate::order::Point;
use crate::trace::{Span, Work};
use crate::{Result, Stream};

/// The moment when a stream has finished the work queued before [`Stream::record`].
///
/// Buffers order streams by themselves, so events are needed only for other effects, and for the
/// host to follow progress. The default event was never recorded, and counts as passed.
#[derive(Clone, Default)]
pub struct Event(pub(crate) Option<Point>);

impl Event {
    /// Tells, without waiting, whether the event has passed.
    pub fn is_passed(&self) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), Point::poll)
    }

    /// Waits until the event has passed.
    pub fn synchronize(&self) -> Result<()> {
        let _span =
            self.0.as_ref().map(|point| Span::on_driver(&point.timeline.driver, || Work::Wait));
        self.0.as_ref().map_or(Ok(()), Point::wait)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(point) => write!(f, "Event({} on stream {})", point.count, point.timeline.id),
            None => f.write_str("Event(not recorded)"),
        }
    }
}

/// Events.
impl Stream {
    /// Marks the end of the work queued so far.
    pub fn record(&self) -> Result<Event> {
        let timeline = self.timeline()?;
        let point = timeline.point(timeline.submit(std::iter::empty(), |_, _| Ok(()))?);
        point.record()?;
        Ok(Event(Some(point)))
    }

    /// Makes all later work on this stream wait for the event. The host does not wait, unless the
    /// event is from a device whose driver this one does not know.
    pub fn wait(&self, event: &Event) -> Result<()> {
        match &event.0 {
            Some(point) => self.timeline()?.submit_wait(point),
            None => self.device().driver().check(),
        }
    }
}
