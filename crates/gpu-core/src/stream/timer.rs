//! Timing work by the device's clock.

use std::fmt;
use std::time::Duration;

use crate::order::{Position, RecordedEvent};
use crate::{Error, ErrorKind, Result, Stream};

/// A measurement that has begun. See [`Stream::timer`].
pub struct Timer {
    stream: Stream,
    start: RecordedEvent,
}

/// A measurement whose end is queued.
pub struct Timing {
    start: RecordedEvent,
    end: RecordedEvent,
    position: Position,
}

/// Timing.
impl Stream {
    /// Starts timing the work that is queued from here until [`Timer::stop`].
    pub fn timer(&self) -> Result<Timer> {
        Ok(Timer { start: self.note_time()?.0, stream: self.clone() })
    }

    fn note_time(&self) -> Result<(RecordedEvent, Position)> {
        let timeline = self.timeline()?;
        let position = timeline.end();
        timeline.context.check()?;
        Ok((timeline.record_timed()?, position))
    }
}

impl Timer {
    /// Queues the end of the measurement, without waiting.
    pub fn stop(self) -> Result<Timing> {
        let (end, position) = self.stream.note_time()?;
        Ok(Timing { start: self.start, end, position })
    }
}

impl Timing {
    /// Waits for the timed work, and gives the device's time from its start to its end. Work on
    /// other streams can lengthen it. GPUs resolve about a microsecond.
    pub fn elapsed(&self) -> Result<Duration> {
        // SAFETY: both events are alive, timed and recorded, and the later one is waited for.
        let time = self.position.timeline.context.call(|raw| unsafe {
            raw.synchronize_event(self.end.raw())?;
            raw.elapsed(self.start.raw(), self.end.raw())
        })?;
        self.position.note_complete();
        self.position.timeline.context.unless_failed(Ok(time))
    }
}

/// Placing work in time.
impl Timing {
    /// Tells, without waiting, whether the timed work has ended.
    pub fn is_passed(&self) -> Result<bool> {
        let driver = &self.position.timeline.context;
        // SAFETY: the event is alive.
        driver.unless_failed(driver.call(|raw| unsafe { raw.query_event(self.end.raw()) }))
    }

    /// Waits for both, and gives the device's time from the start of `earlier` to the start of this.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let driver = &self.position.timeline.context;
        if !std::sync::Arc::ptr_eq(driver, &earlier.position.timeline.context) {
            return Err(Error::new(ErrorKind::WrongDevice, "the timings are of two devices"));
        }
        self.elapsed().and(earlier.elapsed())?;
        // SAFETY: both events are alive, timed, recorded and passed.
        driver.call(|raw| unsafe { raw.elapsed(earlier.start.raw(), self.start.raw()) })
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timer").field(&self.stream).finish()
    }
}

impl fmt::Debug for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timing").finish_non_exhaustive()
    }
}
