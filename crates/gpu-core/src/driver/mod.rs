//! The one way to a backend's device: it knows when calls are allowed, remembers the first fatal
//! error, and outlives every handle that came from it.

mod captures;
mod events;
mod janitor;
pub(crate) mod process;

use std::mem::{self, ManuallyDrop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

use events::EventPool;
pub(crate) use events::Recorded;
pub(crate) use janitor::Frees;
use janitor::Janitor;
use process::Birth;

use crate::contract::RawDevice;
use crate::order::{Points, Timeline};
use crate::sync::Mutex;
use crate::{DeviceInfo, Error, ErrorKind, Result};

pub(crate) struct Driver {
    raw: ManuallyDrop<Box<dyn RawDevice>>,
    pub(crate) info: DeviceInfo,
    pub(crate) janitor: Arc<Janitor>,
    birth: Birth,
    fault: OnceLock<Error>,
    events: EventPool,
    /// Every stream that is alive or has work left.
    timelines: Mutex<Vec<Weak<Timeline>>>,
}

impl Driver {
    pub(crate) fn new(raw: Box<dyn RawDevice>) -> Arc<Self> {
        let info = raw.info().clone();
        process::watch(&info.backend);
        let driver = Arc::new(Self {
            raw: ManuallyDrop::new(raw),
            info,
            janitor: Arc::default(),
            birth: Birth::now(),
            fault: OnceLock::new(),
            events: EventPool::default(),
            timelines: Mutex::default(),
        });
        if driver.raw().must_idle_at_exit() {
            process::idle_at_exit(&driver);
        }
        driver
    }

    /// The backend, for code that has passed [`check`](Self::check) or runs as a janitor's job.
    #[inline]
    pub(crate) fn raw(&self) -> &dyn RawDevice {
        &**self.raw
    }

    #[inline]
    pub(crate) fn is_forked(&self) -> bool {
        self.birth.is_forked()
    }

    /// Whether the driver may be called from here. Every public entry asks before it locks anything.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_forked() || process::in_callback() || self.fault.get().is_some() {
            return Err(self.refusal());
        }
        Ok(())
    }

    /// Ends a wait. The work that it saw pass may have been cut short by [`Device::fail`](crate::Device::fail).
    #[inline]
    pub(crate) fn unless_failed<T>(&self, outcome: Result<T>) -> Result<T> {
        self.fault.get().map_or(outcome, |fault| Err(fault.clone()))
    }

    #[cold]
    fn refusal(&self) -> Error {
        let error = if self.is_forked() {
            Error::new(ErrorKind::Forked, "a device cannot be used in the child of a fork")
                .with_remedy("open devices after the fork, or start the child as a new program")
        } else if let Some(fault) = self.fault.get() {
            fault.clone()
        } else {
            Error::new(ErrorKind::InCallback, "a device cannot be used inside a host callback")
                .with_remedy("send the work to another thread")
        };
        error.on_device(&self.info)
    }

    /// Checks, calls the backend, and notes the outcome.
    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&dyn RawDevice) -> Result<T>) -> Result<T> {
        self.check()?;
        self.noted(call(self.raw()))
    }

    /// Runs another library's code with the device current, and catches its panic. The caller has
    /// passed [`check`](Self::check).
    pub(crate) fn run_foreign<T>(
        &self,
        call: impl FnOnce() -> Result<T>,
    ) -> std::thread::Result<Result<T>> {
        let (mut call, mut outcome) = (Some(call), None);
        let mut body = || outcome = call.take().map(|call| catch_unwind(AssertUnwindSafe(call)));
        // SAFETY: the caller's promise, and the body does not unwind.
        let bound = unsafe { self.raw().with_current(&mut body) };
        let unbound = || Ok(bound.and(Err(Error::unsupported("making the device current"))));
        outcome.unwrap_or_else(unbound).map(|outcome| self.noted(outcome))
    }

    /// Names the device in an error. A fatal one is kept, and the first stands for all later ones.
    #[inline]
    pub(crate) fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.note(error))
    }

    #[cold]
    pub(crate) fn note(&self, error: Error) -> Error {
        let error = error.on_device(&self.info);
        match error.kind() {
            ErrorKind::DeviceFault => self.fault.get_or_init(|| error).clone(),
            _ => error,
        }
    }

    /// Whether the two can share events and pinned memory.
    pub(crate) fn is_related(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (!other.is_forked() && self.raw().is_related(other.raw()))
    }

    pub(crate) fn note_timeline(&self, timeline: &Arc<Timeline>) {
        let mut timelines = self.timelines.lock();
        timelines.retain(|known| known.strong_count() > 0);
        timelines.push(Arc::downgrade(timeline));
    }

    /// The end of what each stream has queued so far.
    pub(crate) fn queued_work(&self) -> Points {
        let mut points = Points::default();
        for timeline in self.timelines.lock().iter().filter_map(Weak::upgrade) {
            points.add(timeline.end());
        }
        points
    }

    /// Has the janitor run `release` once `after` has ended. In a forked child it is leaked.
    pub(crate) fn release_after(
        self: &Arc<Self>,
        after: Points,
        frees: Frees,
        release: impl FnOnce(&dyn RawDevice) -> Result<()> + Send + 'static,
    ) {
        if self.is_forked() {
            return mem::forget((after, release));
        }
        let driver = Arc::clone(self);
        // Nobody is left to tell of a failure, except that a fatal one is kept for the next call.
        let job = move || drop(driver.noted(release(driver.raw())));
        self.janitor.add(after, frees, Box::new(job));
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.is_forked() {
            return;
        }
        // SAFETY: the field is not used again.
        let raw = unsafe { ManuallyDrop::take(&mut self.raw) };
        let events = self.events.take_all();
        let close = move || {
            for event in events {
                // SAFETY: every `Recorded` keeps the driver alive, so all are back in the pool.
                let _ = unsafe { raw.destroy_event(event) };
            }
        };
        self.janitor.add(Points::default(), Frees::Other, Box::new(close));
    }
}
