//! Events, for order that buffers do not express.

use std::fmt;

use crate::instrument::{Traced, Work};
use crate::order::Position;
use crate::{Result, Stream};

/// The moment when a stream has finished the work queued before [`Stream::record`].
///
/// Buffers order streams by themselves, so events are needed only for other effects, and for the
/// host to follow progress. The default event was never recorded, and counts as passed.
#[derive(Clone, Default)]
pub struct Event(pub(crate) Option<Position>);

impl Event {
    /// Tells, without waiting, whether the event has passed.
    pub fn is_passed(&self) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), Position::poll)
    }

    /// Waits until the event has passed.
    pub fn synchronize(&self) -> Result<()> {
        let _traced = self
            .0
            .as_ref()
            .map(|position| Traced::on_device(&position.timeline.context, || Work::Wait));
        self.0.as_ref().map_or(Ok(()), Position::wait)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(position) => {
                write!(f, "Event({} on stream {})", position.count, position.timeline.id)
            }
            None => f.write_str("Event(not recorded)"),
        }
    }
}

/// Events.
impl Stream {
    /// Marks the end of the work queued so far.
    pub fn record(&self) -> Result<Event> {
        Ok(Event(Some(self.timeline()?.record()?)))
    }

    /// Makes all later work on this stream wait for the event. The host does not wait, unless the
    /// event is from a device of another backend.
    pub fn wait(&self, event: &Event) -> Result<()> {
        match &event.0 {
            Some(position) => self.timeline()?.submit_wait(position),
            None => self.context().check(),
        }
    }
}
