//! What all the streams of one device share.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release as ReleaseOrder};
use std::sync::{Arc, Weak};

use super::events::EventPool;
use super::reclaimer::Reclaimer;
use super::stream_pool::StreamPool;
use super::waiter::Waiter;
use super::{Positions, Release, Timeline};
use crate::Result;
use crate::contract::RawDevice;
use crate::driver::{Driver, process};
use crate::sync::Mutex;
use crate::sync::modelled::{AtomicU64, spin_until};

/// A device's driver, its pools of streams and events, and its background threads. Everything that
/// came from the driver holds this, so the driver is closed last.
pub(crate) struct Context {
    driver: ManuallyDrop<Driver>,
    pub(crate) reclaimer: Arc<Reclaimer>,
    pub(super) waiter: Arc<Waiter>,
    pub(super) events: EventPool,
    pub(super) streams: StreamPool,
    /// Every stream that is alive or has unfinished work.
    timelines: Mutex<Vec<Weak<Timeline>>>,
    /// How many streams can still be given work.
    pub(super) open_streams: AtomicUsize,
    /// One while [`while_idle`](Self::while_idle) keeps new work from starting, else zero.
    is_paused: AtomicU64,
}

impl Deref for Context {
    type Target = Driver;

    #[inline]
    fn deref(&self) -> &Driver {
        &self.driver
    }
}

impl Context {
    pub(crate) fn new(raw: Box<dyn RawDevice>) -> Arc<Self> {
        let context = Arc::new(Self {
            driver: ManuallyDrop::new(Driver::new(raw)),
            reclaimer: Arc::default(),
            waiter: Arc::default(),
            events: EventPool::default(),
            streams: StreamPool::default(),
            timelines: Mutex::default(),
            open_streams: AtomicUsize::new(0),
            is_paused: AtomicU64::new(0),
        });
        if context.raw().must_idle_at_exit() {
            process::idle_at_exit(Arc::<Self>::downgrade(&context));
        }
        context
    }

    pub(super) fn register(&self, timeline: &Arc<Timeline>) {
        let mut timelines = self.timelines.lock();
        if timelines.len() == timelines.capacity() {
            timelines.retain(|known| known.strong_count() > 0);
            let len = timelines.len();
            timelines.reserve(len);
        }
        timelines.push(Arc::downgrade(timeline));
        self.open_streams.fetch_add(1, Relaxed);
    }

    fn timelines(&self) -> Vec<Arc<Timeline>> {
        self.timelines.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// The end of each stream's work so far, unless that is known to be complete.
    pub(crate) fn queued_work(&self) -> Positions {
        let ends = self.timelines().into_iter().map(|timeline| timeline.end());
        ends.filter(|end| !end.is_complete()).collect()
    }

    /// Whether no stream has unfinished work. The caller may call the driver.
    pub(super) fn is_idle(&self) -> bool {
        self.timelines().iter().all(|timeline| timeline.is_drained())
    }

    /// Runs `stalling` if the device is idle, and keeps new work from starting until it returns.
    /// A driver call that waits for the whole device then has nothing to wait for.
    ///
    /// Only one thread calls this at a time, and it may call the driver.
    pub(super) fn while_idle(&self, stalling: impl FnOnce()) -> bool {
        if !self.is_idle() {
            return false;
        }
        // An operation takes its position under its stream's tracking lock, and then reads the
        // flag. The check below takes each of those locks, so one side always sees the other.
        self.is_paused.store(1, Relaxed);
        let is_idle = self.timelines().iter().all(|timeline| timeline.is_known_drained());
        if is_idle {
            stalling();
        }
        self.is_paused.store(0, ReleaseOrder);
        is_idle
    }

    /// Waits while [`while_idle`](Self::while_idle) runs a call.
    #[inline]
    pub(super) fn wait_while_paused(&self) {
        if self.is_paused.load(Acquire) != 0 {
            spin_until(|| self.is_paused.load(Acquire) == 0);
        }
    }

    /// Has the reclaimer run `release` once the work up to `after` has ended. In a forked child
    /// it is leaked.
    pub(crate) fn release_after(
        self: &Arc<Self>,
        after: Positions,
        kind: Release,
        release: impl FnOnce(&dyn RawDevice) -> Result<()> + Send + 'static,
    ) {
        if self.is_forked() {
            return mem::forget((after, release));
        }
        let context = Arc::clone(self);
        // Nobody is left to tell of a failure, except that a fatal one is kept for the next call.
        let job = move || drop(context.noted(release(context.raw())));
        let stalls = kind.stalling_bytes.filter(|_| self.stalls.on_release || self.stalls.on_unmap);
        let stalls = stalls.map(|bytes| (Arc::clone(self), bytes));
        self.reclaimer.add(after, kind.frees, stalls, Box::new(job));
    }
}

impl process::HasWork for Context {
    fn has_work(&self) -> bool {
        self.check().is_ok() && !self.timelines().iter().all(|it| it.is_own_work_drained())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_forked() {
            return;
        }
        // SAFETY: the field is not used again.
        let driver = unsafe { ManuallyDrop::take(&mut self.driver) };
        let (events, streams) = (self.events.take_all(), self.streams.take_all());
        // SAFETY: every event and stream in use holds the context, so all are back in the pools,
        // and a stream returns only once its work has ended.
        let close = move || unsafe {
            events.into_iter().for_each(|event| drop(driver.raw().destroy_event(event)));
            streams.into_iter().for_each(|stream| drop(driver.raw().destroy_stream(stream)));
        };
        self.reclaimer.add(Positions::default(), Release::HANDLE.frees, None, Box::new(close));
    }
}
