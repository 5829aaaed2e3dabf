//! Streams, and the work that is queued on them.

mod alloc;
mod callback;
mod capturing;
mod copy;
mod enqueue;
mod event;
mod file;
mod fill;
mod foreign;
mod future;
mod launch;
mod scope;
mod state;
mod timer;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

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

/// An in-order queue of work on a device. A call returns once its work is enqueued.
///
/// Different streams run concurrently, and the runtime inserts the waits between them: work that
/// reads some bytes waits for earlier writes to those bytes, and work that writes them waits for
/// all earlier uses. Clones refer to the same stream, and its work continues after the last clone
/// is dropped.
///
/// Besides its own errors, every method can return [those of an unusable
/// device](Device#errors-from-any-call).
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let (producer, consumer) = (device.stream()?, device.stream()?);
/// let mut buffer = producer.alloc::<u32>(4)?;
/// producer.fill(&mut buffer, 7)?;
/// // No event is needed: this read waits for the fill on the other stream.
/// assert_eq!(consumer.download(&buffer)?, [7; 4]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUstream", alias = "cudaStream_t", alias = "hipStream_t")]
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
    capturing: Option<Arc<Capturing>>,
    /// How many captures take work from the stream: that one, or one for each thread in a scope.
    captures: AtomicUsize,
    states: OnceLock<Box<state::States>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some(states) = self.states.take() {
            self.device.retire(states);
        }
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
    /// Creates a stream. It is non-blocking, so it is not ordered with the legacy default stream.
    ///
    /// # Errors
    /// The driver's error, if it has to create a stream and cannot.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let stream = device.stream()?;
    /// assert!(stream.is_idle()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamCreate", alias = "hipStreamCreate")]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Creates a stream whose work is scheduled ahead of that of lower priorities.
    ///
    /// The default priority is 0 and higher numbers run sooner, which is the opposite of CUDA's
    /// numbering. A value beyond
    /// [`DeviceInfo::stream_priorities`](crate::DeviceInfo::stream_priorities) is clamped.
    ///
    /// # Errors
    /// As for [`stream`](Self::stream).
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let urgent = device.stream_with_priority(u32::MAX)?;
    /// assert_eq!(urgent.priority(), device.info().stream_priorities - 1);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamCreateWithPriority", alias = "hipStreamCreateWithPriority")]
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream> {
        let priority = priority.min(self.info().stream_priorities.saturating_sub(1));
        Ok(Stream::new(self, Timeline::open(self.context(), priority)?, priority))
    }
}

impl Stream {
    fn new(device: &Device, timeline: Arc<Timeline>, priority: u32) -> Self {
        let (device, free_list) = (device.clone(), StreamFreeList::new(timeline.id));
        let (panic, capturing, captures, states) = Default::default();
        Self(Arc::new(Inner {
            device,
            timeline,
            free_list,
            priority,
            panic,
            capturing,
            captures,
            states,
        }))
    }

    pub(crate) fn for_capture(capturing: &Arc<Capturing>) -> Self {
        let Inner { device, timeline, free_list, .. } = &*capturing.real.0;
        Self(Arc::new(Inner {
            device: device.clone(),
            timeline: Arc::clone(timeline),
            free_list: Arc::clone(free_list),
            priority: 0,
            panic: Arc::default(),
            capturing: Some(Arc::clone(capturing)),
            captures: AtomicUsize::new(1),
            states: OnceLock::new(),
        }))
    }

    pub(crate) fn adopt(device: &Device, raw: RawStream, keeper: Keeper) -> Self {
        Self::new(device, Timeline::adopt(device.context(), raw, keeper), 0)
    }

    /// A number that identifies the stream in this process, as in traces and memory snapshots.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// assert_eq!(stream.id(), stream.clone().id());
    /// assert_ne!(stream.id(), device.stream()?.id());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamGetId")]
    pub fn id(&self) -> u64 {
        self.0.timeline.id
    }

    /// The device that the stream runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The stream's priority. Higher runs sooner.
    #[doc(alias = "cuStreamGetPriority")]
    pub fn priority(&self) -> u32 {
        self.0.priority
    }

    /// Whether the stream records this thread's work into a graph, instead of running it.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// assert!(device.capture()?.stream().is_capturing() && !stream.is_capturing());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamIsCapturing", alias = "hipStreamIsCapturing")]
    pub fn is_capturing(&self) -> bool {
        self.capturing().is_some()
    }

    /// Blocks until all the work enqueued so far has finished.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if that work has failed, and
    /// [`CallbackPanicked`](crate::ErrorKind::CallbackPanicked) if a callback has panicked since
    /// the last call.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let _zeros = stream.zeros::<f32>(1 << 20)?;
    /// stream.synchronize()?;
    /// assert!(stream.is_idle()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamSynchronize", alias = "hipStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.context().check()?;
        let _traced = self.trace(|| Work::Wait);
        // SAFETY: `self` keeps the stream open, and the driver may be called.
        unsafe { self.timeline()?.synchronize() }?;
        self.0.panic.lock().take().map_or(Ok(()), |panic| Err(self.context().note(panic)))
    }

    /// Tells, without blocking, whether all the work enqueued so far has finished.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if that work has failed.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let _zeros = stream.zeros::<f32>(1 << 20)?;
    /// while !stream.is_idle()? {
    ///     std::thread::yield_now();
    /// }
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamQuery", alias = "hipStreamQuery")]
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
    pub(crate) fn capturing(&self) -> Option<Arc<Capturing>> {
        if self.0.captures.load(Relaxed) == 0 { None } else { self.find_capturing() }
    }

    /// The handle for another library to keep. A capture's own stream has none.
    pub(crate) fn expose(&self) -> Result<RawStream> {
        self.0
            .capturing
            .as_ref()
            .map_or_else(|| Ok(self.0.timeline.expose()), |it| Err(it.refusal()))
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
