//! A stream's count of operations, and the events recorded along it.

use std::collections::VecDeque;
use std::sync::atomic::{self, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard, TryLockError};
use std::thread::ThreadId;

use super::lease::Tracking;
use super::stream_pool::DriverStream;
use super::submit::Waits;
use super::{Context, Position, RecordedEvent, Release};
use crate::driver::Keeper;
use crate::sync::modelled::{AtomicU64, Mutex, SpinLock, spin_until};
use crate::value::RawStream;
use crate::{Error, ErrorKind, Result};

/// How many events gather before the driver is asked which have completed.
const PRUNE_EVENTS_AT: usize = 64;
/// The count of completed operations once the stream is closed.
const CLOSED: u64 = u64::MAX;

/// Whose stream it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    Own,
    /// Another library's, which may capture it.
    Adopted,
    /// The per-thread default stream of that thread. On others, its handle names another stream.
    PerThread(ThreadId),
}

/// The ordering state of one stream. Positions keep it alive after the stream is gone.
///
/// An operation is first *reserved*: it has its count, and allocations' histories name it. It is
/// *queued* once the driver call has returned, and *completed* once it is known to have run.
// Two streams' counters never share a cache line.
#[repr(align(128))]
pub(crate) struct Timeline {
    /// Never zero, and never reused.
    pub(crate) id: u64,
    pub(crate) context: Arc<Context>,
    /// Valid until the timeline is closed.
    pub(super) raw: RawStream,
    pub(super) ownership: Ownership,
    pub(super) submit: Mutex<Waits>,
    pub(super) tracking: SpinLock<Tracking>,
    /// It changes only under the `submit` lock.
    pub(super) queued: AtomicU64,
    completed: AtomicU64,
    /// How many `foreign` scopes are open, in which work is enqueued before it is counted.
    pub(super) foreign_scopes: atomic::AtomicUsize,
    events: Mutex<Events>,
    /// Held for writing while the runtime has the driver capture the stream, and for reading around
    /// the calls that would spoil that capture. During one, an event covers all the stream's work.
    pub(super) capture: RwLock<()>,
}

/// An event recorded after at least `count` operations.
#[derive(Clone)]
pub(super) struct CountedEvent {
    pub(super) count: u64,
    pub(super) event: Arc<RecordedEvent>,
}

struct Events {
    /// `None` once the timeline is closed.
    stream: Option<Arc<DriverStream>>,
    /// By ascending count.
    list: VecDeque<CountedEvent>,
    prune_at: usize,
}

impl Events {
    fn at_or_after(&self, count: u64) -> Option<CountedEvent> {
        self.list.get(self.count_before(count)).cloned()
    }

    /// How many events have a lower count. It is usually all of them, or all but the last.
    fn count_before(&self, count: u64) -> usize {
        let is_before = |index: usize| self.list[index].count < count;
        match self.list.len() {
            len @ 1.. if is_before(len - 1) => len,
            len @ 2.. if is_before(len - 2) => len - 1,
            _ => self.list.partition_point(|event| event.count < count),
        }
    }
}

impl Timeline {
    /// `priority` is within the device's range.
    pub(crate) fn open(context: &Arc<Context>, priority: u32) -> Result<Arc<Self>> {
        Ok(Self::new(DriverStream::open(context, priority)?, Ownership::Own))
    }

    /// The stream stays valid until `keeper` is dropped.
    pub(crate) fn adopt(context: &Arc<Context>, raw: RawStream, keeper: Keeper) -> Arc<Self> {
        let ownership = match context.raw().shared_streams().is_some_and(|it| it.is_per_thread(raw))
        {
            true => Ownership::PerThread(std::thread::current().id()),
            false => Ownership::Adopted,
        };
        Self::new(DriverStream::adopt(context, raw, keeper), ownership)
    }

    fn new(stream: DriverStream, ownership: Ownership) -> Arc<Self> {
        static NEXT_ID: atomic::AtomicU64 = atomic::AtomicU64::new(1);
        let (context, raw) = (Arc::clone(&stream.context), stream.raw);
        let (stream, list) = (Some(Arc::new(stream)), VecDeque::new());
        let timeline = Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            context,
            raw,
            ownership,
            submit: Mutex::default(),
            tracking: SpinLock::default(),
            queued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            foreign_scopes: atomic::AtomicUsize::new(0),
            events: Mutex::new(Events { stream, list, prune_at: PRUNE_EVENTS_AT }),
            capture: RwLock::default(),
        });
        timeline.context.register(&timeline);
        timeline
    }

    /// Gives up the driver's stream once its work has ended. Nothing more may be enqueued.
    pub(crate) fn close(self: &Arc<Self>) {
        self.context.open_streams.fetch_sub(1, Ordering::Relaxed);
        let end = self.end();
        if !self.context.is_forked() && end.is_complete() {
            return self.note_completed(CLOSED);
        }
        let timeline = Arc::clone(self);
        self.context.release_after(end.into(), Release::HANDLE, move |_| {
            timeline.note_completed(CLOSED);
            Ok(())
        });
    }

    pub(super) fn is_closed(&self) -> bool {
        self.completed() == CLOSED
    }

    /// The raw handle, which is valid until the timeline is closed.
    pub(crate) fn raw(&self) -> RawStream {
        self.raw
    }

    /// The raw handle, for another library to keep. From here on the stream may have work that is
    /// not counted.
    pub(crate) fn expose(&self) -> RawStream {
        if !self.context.is_forked()
            && let Some(stream) = &self.events.lock().stream
        {
            stream.is_exposed.store(true, Ordering::Relaxed);
        }
        self.raw
    }

    /// Whether the stream may have work that its count leaves out.
    pub(super) fn may_have_uncounted_work(&self) -> bool {
        let is_exposed = |stream: &Arc<DriverStream>| stream.is_exposed.load(Ordering::Relaxed);
        self.foreign_scopes.load(Ordering::Relaxed) > 0
            || self.events.lock().stream.as_ref().is_some_and(is_exposed)
    }

    #[inline]
    pub(crate) fn is_adopted(&self) -> bool {
        self.ownership != Ownership::Own
    }

    fn is_on_wrong_thread(&self) -> bool {
        matches!(self.ownership, Ownership::PerThread(id) if id != std::thread::current().id())
    }

    /// Keeps a capture of the runtime's from beginning, unless one has begun.
    fn unless_captured(&self) -> Option<RwLockReadGuard<'_, ()>> {
        match self.capture.try_read() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(guard)) => Some(guard.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Whether another library is capturing the stream. It fails on a thread where the handle names
    /// another stream. The stream is open, and the caller may call the driver.
    pub(crate) fn is_captured_by_owner(&self) -> Result<bool> {
        if self.is_on_wrong_thread() {
            let message = "the per-thread default stream was adopted on another thread";
            let remedy = "adopt it on each thread that uses it, or use an ordinary stream";
            return Err(self.context.note(Error::invalid(message).with_remedy(remedy)));
        }
        let shared = self.context.raw().shared_streams().filter(|_| self.is_adopted());
        let Some(_uncaptured) = self.unless_captured() else { return Ok(false) };
        // SAFETY: the caller keeps the stream open, and may call the driver.
        self.context.noted(shared.map_or(Ok(false), |it| unsafe { it.is_capturing(self.raw) }))
    }

    /// Refuses to query, wait for or record on a stream where that would reach the wrong stream,
    /// or spoil another library's capture. The stream is open, and the caller may call the driver.
    #[inline]
    pub(crate) fn check_observable(&self) -> Result<()> {
        if !self.is_adopted() || !self.is_captured_by_owner()? {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Unsupported, "another library is capturing the stream")
            .with_remedy("until that capture ends, only launch, fill and copy on the device");
        Err(self.context.note(error))
    }

    /// The position after all that is queued so far.
    pub(crate) fn end(self: &Arc<Self>) -> Position {
        self.position(self.queued.load(Ordering::Acquire))
    }

    pub(crate) fn position(self: &Arc<Self>, count: u64) -> Position {
        Position { timeline: Arc::clone(self), count }
    }

    /// How many operations are known to have completed.
    #[inline]
    pub(super) fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    pub(super) fn note_completed(&self, count: u64) {
        let mut events = self.events.lock();
        if count > self.completed() {
            self.completed.store(count, Ordering::Release);
        }
        while events.list.front().is_some_and(|event| event.count <= count) {
            events.list.pop_front();
        }
        if count == CLOSED {
            events.stream = None;
        }
    }

    /// The first event at or after `count` that has been recorded already.
    pub(super) fn recorded_event(&self, count: u64) -> Option<CountedEvent> {
        self.events.lock().at_or_after(count)
    }

    /// The first event at or after `count`, recorded now if there is none, or `None` if that
    /// operation is known to have completed. The caller may call the driver.
    pub(super) fn event(&self, count: u64) -> Result<Option<CountedEvent>> {
        if self.completed() >= count {
            return Ok(None);
        }
        if self.queued.load(Ordering::Acquire) < count {
            // Another thread has reserved the operation, and is in the driver's call for it.
            spin_until(|| self.queued.load(Ordering::Acquire) >= count);
        }
        let events = self.events.lock();
        let Some(stream) = events.stream.as_ref().filter(|_| self.completed() < count) else {
            return Ok(None);
        };
        if let Some(event) = events.at_or_after(count) {
            return Ok(Some(event));
        }
        let stream = Arc::clone(stream);
        drop(events);

        self.check_observable()?;
        let Some(_uncaptured) = self.unless_captured() else { return self.event(count) };
        // Read before recording, so that the event covers at least this many operations.
        let count = self.queued.load(Ordering::Acquire);
        // SAFETY: the caller may call the driver.
        let event = Arc::new(unsafe { RecordedEvent::record(stream, false) }?);
        let event = CountedEvent { count, event };
        self.keep(event.clone());
        Ok(Some(event))
    }

    /// Lists an event. On a stream that nobody waits for, it also asks now and then which events
    /// have completed, so that their number stays in proportion to the unfinished work.
    fn keep(&self, event: CountedEvent) {
        let mut events = self.events.lock();
        if event.count > self.completed() {
            let index = events.count_before(event.count + 1);
            events.list.insert(index, event);
        }
        if events.list.len() >= events.prune_at {
            let middle = events.list[events.list.len() / 2].clone();
            drop(events);
            // A failure shows in the stream's next call.
            let _ = self.query(&middle);
            let mut events = self.events.lock();
            events.prune_at = (events.list.len() / 2 * 3).max(PRUNE_EVENTS_AT);
        }
    }

    /// Asks the driver whether one of this stream's events has completed. The caller may call it.
    pub(super) fn query(&self, event: &CountedEvent) -> Result<bool> {
        // SAFETY: the event is alive and keeps its stream alive, and the driver may be called.
        let answer = unsafe { self.context.raw().query_event(event.event.raw()) };
        let is_complete = self.context.noted(answer)?;
        if is_complete {
            self.note_completed(event.count);
        }
        Ok(is_complete)
    }

    /// Records an event with timing. The caller may call the driver.
    pub(crate) fn record_timed(&self) -> Result<RecordedEvent> {
        let stream = self.events.lock().stream.clone();
        let stream = stream.ok_or_else(|| Error::invalid("the stream is closed"))?;
        let _uncaptured = self.capture.read();
        // SAFETY: the caller may call the driver.
        unsafe { RecordedEvent::record(stream, true) }
    }

    /// Asks the driver whether all work on the stream has ended. The caller may call it.
    pub(crate) fn is_idle(&self) -> Result<bool> {
        let Some(_open) = self.events.lock().stream.clone() else { return Ok(true) };
        self.check_observable()?;
        let count = self.queued.load(Ordering::Acquire);
        let Some(_uncaptured) = self.unless_captured() else {
            return self.event(count)?.map_or(Ok(true), |event| self.query(&event));
        };
        // SAFETY: `_open` keeps the stream alive, and the caller may call the driver.
        let is_idle = self.context.noted(unsafe { self.context.raw().query_stream(self.raw) })?;
        if is_idle {
            self.note_completed(count);
        }
        Ok(is_idle)
    }

    /// Whether all operations so far, the one that a thread is enqueuing now included, are known to
    /// have completed.
    pub(super) fn is_known_drained(&self) -> bool {
        self.tracking.lock().reserved <= self.completed()
    }

    /// Whether a thread is in the driver's call for an operation. That call blocks while the
    /// driver's queue is full, and another call on the stream could block behind it.
    pub(super) fn is_enqueuing(&self) -> bool {
        self.tracking.lock().reserved > self.queued.load(Ordering::Acquire)
    }

    /// Whether the runtime's own work on the stream has ended or will never run. It records no
    /// event. The caller may call the driver.
    pub(super) fn is_own_work_drained(self: &Arc<Self>) -> bool {
        self.is_known_drained() || !self.is_enqueuing() && self.end().has_ended_quietly()
    }

    /// Like [`is_own_work_drained`](Self::is_own_work_drained), but for other libraries' work too.
    pub(super) fn is_drained(self: &Arc<Self>) -> bool {
        let is_shared = self.may_have_uncounted_work() && !self.is_on_wrong_thread();
        self.is_own_work_drained()
            && (!is_shared || self.is_idle().unwrap_or_else(|error| self.ends_all_work(&error)))
    }

    /// Whether an error from a query means that the stream's work will touch nothing more. If so,
    /// the stream no longer keeps the device from counting as idle.
    pub(super) fn ends_all_work(&self, error: &Error) -> bool {
        let is_final = matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::ShuttingDown);
        if is_final {
            self.tracking.lock().reserved = 0;
        }
        is_final
    }

    /// Waits for all queued work, even on a device that has faulted.
    ///
    /// # Safety
    /// The stream is not closed before this returns, and the caller may call the driver.
    pub(crate) unsafe fn synchronize(self: &Arc<Self>) -> Result<()> {
        let count = self.queued.load(Ordering::Acquire);
        let Some(_uncaptured) = self.unless_captured() else { return self.position(count).wait() };
        // SAFETY: the caller keeps the stream open, and may call the driver.
        self.context.noted(unsafe { self.context.raw().synchronize_stream(self.raw) })?;
        self.note_completed(count);
        self.context.unless_failed(Ok(()))
    }
}
