//! Events, for order that buffers do not express.

use std::fmt;

use crate::instrument::{Traced, Work};
use crate::order::Position;
use crate::{Result, Stream};

/// The point at which a stream has finished the work that was enqueued before [`Stream::record`].
///
/// The runtime orders streams by their buffers, so events are needed only for other effects, and
/// for the host to follow progress. An event can also be awaited. The default event was never
/// recorded, and counts as complete.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let _zeros = stream.zeros::<f32>(1024)?;
/// let filled = stream.record()?;
/// filled.synchronize()?;
/// assert!(filled.is_passed()?);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUevent", alias = "cudaEvent_t", alias = "hipEvent_t")]
#[derive(Clone, Default)]
pub struct Event(pub(crate) Option<Position>);

impl Event {
    /// Tells, without blocking, whether the event has completed.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if the device's work has failed.
    ///
    /// ```
    /// assert!(gpu_core::Event::default().is_passed()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuEventQuery", alias = "hipEventQuery", alias = "is_complete")]
    pub fn is_passed(&self) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), Position::poll)
    }

    /// Blocks until the event has completed.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if the device's work has failed.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// stream.record()?.synchronize()?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuEventSynchronize", alias = "hipEventSynchronize")]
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
    /// Records an event after the work enqueued so far.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a capturing stream.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let _first = stream.zeros::<f32>(1024)?;
    /// let halfway = stream.record()?;
    /// let _second = stream.zeros::<f32>(1024)?;
    /// halfway.synchronize()?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuEventRecord", alias = "hipEventRecord")]
    pub fn record(&self) -> Result<Event> {
        Ok(Event(Some(self.timeline()?.record()?)))
    }

    /// Makes all later work on this stream wait for the event. The host does not wait, unless the
    /// event is from a device of another backend.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a capturing stream.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let (first, second) = (device.stream()?, device.stream()?);
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// first.callback(move || sender.send(()).unwrap())?;
    /// second.wait(&first.record()?)?;
    /// second.synchronize()?;
    /// assert!(receiver.try_recv().is_ok());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamWaitEvent", alias = "hipStreamWaitEvent")]
    pub fn wait(&self, event: &Event) -> Result<()> {
        match &event.0 {
            Some(position) => self.timeline()?.submit_wait(position),
            None => self.context().check(),
        }
    }
}
