//! Streams, and the work that is queued on them.

mod alloc;
mod callback;
mod copy;
mod event;
mod fill;
mod foreign;
mod future;
mod timer;

use std::fmt;
use std::sync::Arc;

pub use event::Event;
pub use future::Passing;
pub use timer::{Timer, Timing};

use crate::graph::Recording;
use crate::memory::{Address, Space, Span};
use crate::order::Timeline;
use crate::raw::Keeper;
use crate::sync::Mutex;
use crate::trace::{self, Work};
use crate::value::RawStream;
use crate::{Device, Error, Result};

/// A queue of work on a device. Calls return once the work is queued, and it runs in that order.
///
/// Different streams run side by side, except that work which reads a buffer waits for earlier
/// writes to it, and work which writes one waits for all earlier uses. Clones are the same stream.
/// Work goes on after the last clone is dropped.
#[derive(Clone)]
pub struct Stream(Arc<Inner>);

struct Inner {
    device: Device,
    timeline: Arc<Timeline>,
    priority: u32,
    /// The first panic of a callback that `synchronize` has not yet reported.
    panic: Arc<Mutex<Option<Error>>>,
    /// A capturing stream gives its work to this, and has no use for its timeline.
    recording: Option<Box<Recording>>,
    /// Another library's stream has one.
    keeper: Option<Keeper>,
}

impl Inner {
    fn new(device: &Device, timeline: Arc<Timeline>) -> Self {
        device.driver().note_timeline(&timeline);
        device.cache(Space::Device).note_stream_opened();
        let (device, panic) = (device.clone(), Arc::default());
        Self { device, timeline, priority: 0, panic, recording: None, keeper: None }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.device.cache(Space::Device).note_stream_closed();
        self.timeline.close(self.keeper.take());
    }
}

impl Stream {
    pub(crate) fn open(device: &Device, priority: u32) -> Result<Self> {
        let priority = priority.min(device.info().stream_priorities.saturating_sub(1));
        let mut inner = Inner::new(device, Timeline::open(device.driver(), priority)?);
        inner.priority = priority;
        Ok(Self(Arc::new(inner)))
    }

    pub(crate) fn for_capture(device: &Device) -> Result<Self> {
        let mut inner = Inner::new(device, Timeline::open(device.driver(), 0)?);
        inner.recording = Some(Box::new(Recording::new(device.stream()?)));
        Ok(Self(Arc::new(inner)))
    }

    pub(crate) fn adopt(device: &Device, raw: RawStream, keeper: Keeper) -> Self {
        let mut inner = Inner::new(device, Timeline::on(device.driver(), raw));
        inner.keeper = Some(keeper);
        Self(Arc::new(inner))
    }

    /// A number that no other stream of the process has.
    pub fn id(&self) -> u64 {
        self.0.timeline.id
    }

    /// The device that the stream runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The stream's priority. Higher runs sooner.
    pub fn priority(&self) -> u32 {
        self.0.priority
    }

    /// Whether it is a [`Capture`](crate::Capture)'s, so that what it is given does not run now.
    pub fn is_capturing(&self) -> bool {
        self.recording().is_some()
    }

    /// Waits for all work queued so far, and reports a callback that has panicked since last time.
    pub fn synchronize(&self) -> Result<()> {
        self.device().driver().check()?;
        let _span = trace::Span::on(self, || Work::Wait);
        // SAFETY: `self` keeps the stream open, and the driver may be called.
        unsafe { self.timeline()?.synchronize() }?;
        self.0.panic.lock().take().map_or(Ok(()), |panic| Err(self.device().driver().note(panic)))
    }

    /// Tells, without waiting, whether all work queued so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.device().driver().check()?;
        self.device().driver().unless_failed(self.timeline()?.is_idle())
    }

    #[inline]
    pub(crate) fn recording(&self) -> Option<&Recording> {
        self.0.recording.as_deref()
    }

    /// Where work is queued for real. Whatever a capture cannot take is refused here.
    #[inline]
    pub(crate) fn timeline(&self) -> Result<&Arc<Timeline>> {
        self.recording().map_or(Ok(&self.0.timeline), |recording| Err(recording.refusal()))
    }

    /// Whether plain copies and fills on this stream can use the memory.
    #[inline]
    fn reaches(&self, span: Span<'_>) -> bool {
        let owner = &span.allocation.device;
        owner == self.device()
            || matches!(span.allocation.address, Address::Pinned(_))
                && self.device().driver().is_related(owner.driver())
    }

    /// Passes the driver's check, and refuses memory that the stream does not reach.
    #[inline]
    fn admit(&self, span: Span<'_>) -> Result<()> {
        self.device().driver().check()?;
        if self.reaches(span) {
            Ok(())
        } else {
            Err(self.device().wrong_device("memory", &span.allocation.device))
        }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.0.timeline.id, self.device().info())
    }
}
