//! Timing work by the device's clock.

use std::fmt;
use std::time::Duration;

use crate::driver::Recorded;
use crate::order::Point;
use crate::{Result, Stream};

/// A measurement that has begun. See [`Stream::timer`].
pub struct Timer {
    stream: Stream,
    start: Recorded,
}

/// A measurement whose end is queued.
pub struct Timing {
    start: Recorded,
    end: Recorded,
    point: Point,
}

/// Timing.
impl Stream {
    /// Starts timing the work that is queued from here until [`Timer::stop`].
    pub fn timer(&self) -> Result<Timer> {
        Ok(Timer { start: self.note_time()?.0, stream: self.clone() })
    }

    fn note_time(&self) -> Result<(Recorded, Point)> {
        let timeline = self.timeline()?;
        let point = timeline.end();
        timeline.driver.check()?;
        // SAFETY: `self` keeps the stream open, and the driver may be called.
        Ok((unsafe { Recorded::on(&timeline.driver, timeline.raw, true) }?, point))
    }
}

impl Timer {
    /// Queues the end of the measurement, without waiting.
    pub fn stop(self) -> Result<Timing> {
        let (end, point) = self.stream.note_time()?;
        Ok(Timing { start: self.start, end, point })
    }
}

impl Timing {
    /// Waits for the timed work, and gives the device's time from its start to its end. Work on
    /// other streams can lengthen it. GPUs resolve about a microsecond.
    pub fn elapsed(&self) -> Result<Duration> {
        // SAFETY: both events are alive, timed and recorded, and the later one is waited for.
        let time = self.point.timeline.driver.call(|raw| unsafe {
            raw.synchronize_event(self.end.raw())?;
            raw.elapsed(self.start.raw(), self.end.raw())
        })?;
        self.point.note_passed();
        Ok(time)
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
