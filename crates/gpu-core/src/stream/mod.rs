//! Streams, and the work that is queued on them.

mod alloc;
mod callback;
mod capturing;
mod copy;
mod enqueue;
mod event;
mod fill;
mod foreign;
mod future;
mod launch;
mod timer;

use std::fmt;
use std::sync::Arc;

pub(crate) use capturing::Capturing;
pub use event::Event;
pub use future::Passing;
pub use timer::{Timer, Timing};

use crate::allocator::{Address, Space};
use crate::driver::Keeper;
use crate::instrument::{Traced, Work};
use crate::memory::{Span, StreamFreeList};
use crate::order::{Context, Timeline};
use crate::sync::Mutex;
use crate::value::RawStream;
use crate::{Device, Error, Result};

/// A queue of work on a device. Calls return once the work is queued, and it runs in that order.
///
/// Different streams run side by side, except that work which reads some bytes waits for earlier
/// writes to them, and work which writes them waits for all earlier uses. Clones are the same
/// stream. Work goes on after the last clone is dropped.
#[derive(Clone)]
pub struct Stream(Arc<Inner>);

struct Inner {
    device: Device,
    timeline: Arc<Timeline>,
    free_list: Arc<StreamFreeList>,
    priority: u32,
    /// The first panic of a callback that `synchronize` has not yet reported.
    panic: Arc<Mutex<Option<Error>>>,
    /// A capture's stream records its work here. Its timeline and free list are then those of the
    /// ordinary stream in this field.
    capturing: Option<Box<Capturing>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.capturing.is_none() {
            if !self.device.context().is_forked() {
                self.device.cache(Space::Device).close(&self.free_list);
            }
            self.timeline.close();
        }
    }
}

/// Streams.
impl Device {
    /// Makes a stream.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Makes a stream whose work runs ahead of that of lower priorities. The default is 0, and one
    /// that is beyond [`DeviceInfo::stream_priorities`](crate::DeviceInfo::stream_priorities)
    /// becomes the highest.
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream> {
        let priority = priority.min(self.info().stream_priorities.saturating_sub(1));
        Ok(Stream::new(self, Timeline::open(self.context(), priority)?, priority))
    }
}

impl Stream {
    fn new(device: &Device, timeline: Arc<Timeline>, priority: u32) -> Self {
        let (device, free_list) = (device.clone(), StreamFreeList::new(timeline.id));
        let (panic, capturing) = Default::default();
        Self(Arc::new(Inner { device, timeline, free_list, priority, panic, capturing }))
    }

    pub(crate) fn for_capture(device: &Device) -> Result<Self> {
        let real = device.stream()?;
        let (timeline, free_list) = (Arc::clone(&real.0.timeline), Arc::clone(&real.0.free_list));
        let (device, capturing) = (device.clone(), Some(Box::new(Capturing::new(real))));
        let panic = Arc::default();
        Ok(Self(Arc::new(Inner { device, timeline, free_list, priority: 0, panic, capturing })))
    }

    pub(crate) fn adopt(device: &Device, raw: RawStream, keeper: Keeper) -> Self {
        Self::new(device, Timeline::adopt(device.context(), raw, keeper), 0)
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
        self.capturing().is_some()
    }

    /// Waits for all work queued so far, and reports a callback that has panicked since last time.
    pub fn synchronize(&self) -> Result<()> {
        self.context().check()?;
        let _traced = self.trace(|| Work::Wait);
        // SAFETY: `self` keeps the stream open, and the driver may be called.
        unsafe { self.timeline()?.synchronize() }?;
        self.0.panic.lock().take().map_or(Ok(()), |panic| Err(self.context().note(panic)))
    }

    /// Tells, without waiting, whether all work queued so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.context().check()?;
        self.context().unless_failed(self.timeline()?.is_idle())
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        self.device().context()
    }

    #[inline(always)]
    pub(crate) fn trace<'a>(&self, work: impl FnOnce() -> Work<'a>) -> Option<Box<Traced>> {
        Traced::on_stream(self.context(), self, work)
    }

    #[inline]
    pub(crate) fn capturing(&self) -> Option<&Capturing> {
        self.0.capturing.as_deref()
    }

    /// The timeline, for work that cannot be captured. It is refused in a capture of the runtime's,
    /// and on an adopted stream that its owner is capturing.
    #[inline]
    pub(crate) fn timeline(&self) -> Result<&Arc<Timeline>> {
        let timeline = self.driver_timeline()?;
        if timeline.is_adopted() {
            self.context().check()?;
            timeline.check_observable()?;
        }
        Ok(timeline)
    }

    /// The timeline, for work that another library's capture of the stream can take.
    #[inline]
    pub(crate) fn driver_timeline(&self) -> Result<&Arc<Timeline>> {
        self.capturing().map_or(Ok(&self.0.timeline), |capturing| Err(capturing.refusal()))
    }

    /// Whether plain copies and fills on this stream can use the memory.
    #[inline]
    pub(crate) fn reaches(&self, span: Span<'_>) -> bool {
        let owner = &span.allocation.device;
        owner == self.device()
            || matches!(span.allocation.address, Address::Pinned(_))
                && self.context().is_related(owner.context())
    }

    /// Checks that the driver may be called, and that the stream reaches the memory.
    #[inline]
    pub(crate) fn check_reaches(&self, span: Span<'_>) -> Result<()> {
        self.context().check()?;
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
