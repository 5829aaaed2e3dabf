//! Timing work by the device's clock.

use std::fmt;
use std::time::Duration;

use crate::order::{Position, RecordedEvent};
use crate::{Error, ErrorKind, Result, Stream};

/// A measurement of device time that has started. [`Stream::timer`] starts one.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let timer = stream.timer()?;
/// let _zeros = stream.zeros::<f32>(1 << 20)?;
/// println!("the fill took {:?}", timer.stop()?.elapsed()?);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub struct Timer {
    stream: Stream,
    start: RecordedEvent,
}

/// A pair of timed events around some work on a stream. [`Timer::stop`] returns one.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let timing = stream.timer()?.stop()?;
/// let time = timing.elapsed()?;
/// assert!(timing.is_passed()? && timing.elapsed()? == time);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub struct Timing {
    start: RecordedEvent,
    end: RecordedEvent,
    position: Position,
}

/// Timing.
impl Stream {
    /// Starts to time, by the device's clock, the work that is enqueued from here until
    /// [`Timer::stop`].
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) on a capturing stream.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let timer = stream.timer()?;
    /// let _buffer = stream.upload(&[0u8; 4096])?;
    /// println!("the upload took {:?}", timer.stop()?.elapsed()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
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
    /// Records the event that ends the measurement. It does not block.
    ///
    /// # Errors
    /// The driver's error.
    pub fn stop(self) -> Result<Timing> {
        let (end, position) = self.stream.note_time()?;
        Ok(Timing { start: self.start, end, position })
    }
}

impl Timing {
    /// Blocks until the timed work has finished, and returns the device's time from its start to
    /// its end. Work on other streams can lengthen it. A GPU's resolution is about a microsecond.
    ///
    /// # Errors
    /// [`DeviceFault`](ErrorKind::DeviceFault) if the device's work has failed.
    #[doc(alias = "cuEventElapsedTime", alias = "hipEventElapsedTime")]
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

/// Queries for building a timeline.
impl Timing {
    /// Tells, without blocking, whether the timed work has finished.
    ///
    /// # Errors
    /// [`DeviceFault`](ErrorKind::DeviceFault) if the device's work has failed.
    pub fn is_passed(&self) -> Result<bool> {
        let driver = &self.position.timeline.context;
        // SAFETY: the event is alive.
        driver.unless_failed(driver.call(|raw| unsafe { raw.query_event(self.end.raw()) }))
    }

    /// Blocks until both measurements have finished, and returns the device's time from the start
    /// of `earlier` to the start of this one.
    ///
    /// # Errors
    /// [`WrongDevice`](ErrorKind::WrongDevice) if they were made on different devices.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let (first, second) = (stream.timer()?.stop()?, stream.timer()?.stop()?);
    /// assert!(second.since(&first)? >= first.elapsed()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let driver = &self.position.timeline.context;
        if !std::sync::Arc::ptr_eq(driver, &earlier.position.timeline.context) {
            return Err(Error::new(ErrorKind::WrongDevice, "the timings are of two devices"));
        }
        self.elapsed().and(earlier.elapsed())?;
        // SAFETY: both events are alive, timed, recorded and complete.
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
