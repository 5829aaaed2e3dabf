//! Reuses the driver's streams, because creating one can wait for the whole device.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Context, Positions, Release};
use crate::Result;
use crate::driver::Keeper;
use crate::sync::Mutex;
use crate::value::RawStream;

/// How many idle streams of each priority are kept, beyond the backend's spare ones.
const KEPT: usize = 32;

/// Idle streams, by priority.
#[derive(Default)]
pub(super) struct StreamPool(Mutex<HashMap<u32, Vec<RawStream>>>);

impl StreamPool {
    pub(super) fn take_all(&mut self) -> Vec<RawStream> {
        self.0.get_mut().drain().flat_map(|(_, streams)| streams).collect()
    }

    fn idle_count(&self) -> usize {
        self.0.lock().get(&0).map_or(0, Vec::len)
    }
}

/// A stream of the driver's. Its timeline holds it until its work has ended, and each event that
/// was recorded on it holds it too, because HIP looks at an event's stream in every query.
pub(crate) struct DriverStream {
    pub(super) context: Arc<Context>,
    pub(super) raw: RawStream,
    priority: u32,
    /// Whether another library has the raw handle, and so may enqueue work that is not counted.
    pub(super) is_exposed: AtomicBool,
    /// For an adopted stream, the owner that keeps the raw handle alive.
    keeper: Option<Keeper>,
}

impl DriverStream {
    /// Takes a stream from the pool, or creates one. `priority` is within the device's range.
    pub(super) fn open(context: &Arc<Context>, priority: u32) -> Result<Self> {
        context.check()?;
        // Asking whether the device is idle visits every stream, so it is done only now and then.
        let open = context.open_streams.load(Relaxed);
        if open.is_multiple_of(16) {
            context.refill_streams();
        }
        let idle = context.streams.0.lock().get_mut(&priority).and_then(Vec::pop);
        let raw = match idle {
            Some(raw) => raw,
            // SAFETY: the priority is in range, and `call` checks that the driver may be called.
            None => context.call(|raw| unsafe { raw.create_stream(priority) })?,
        };
        let (context, is_exposed) = (Arc::clone(context), AtomicBool::new(false));
        Ok(Self { context, raw, priority, is_exposed, keeper: None })
    }

    pub(super) fn adopt(context: &Arc<Context>, raw: RawStream, keeper: Keeper) -> Self {
        let (context, is_exposed) = (Arc::clone(context), AtomicBool::new(true));
        Self { context, raw, priority: 0, is_exposed, keeper: Some(keeper) }
    }
}

impl Context {
    /// Creates the backend's spare streams if half of them are gone and the device is idle. The
    /// caller may call the driver.
    pub(crate) fn refill_streams(&self) {
        let wanted = self.stalls.spare_streams;
        if self.streams.idle_count() >= wanted.div_ceil(2) || !self.is_idle() {
            return;
        }
        for _ in self.streams.idle_count()..wanted {
            // SAFETY: every device has priority 0, and the caller may call the driver.
            let created = self.noted(unsafe { self.raw().create_stream(0) });
            // Whoever needs a stream that could not be created here gets the error.
            let Ok(stream) = created else { return };
            self.streams.0.lock().entry(0).or_default().push(stream);
        }
    }
}

impl Drop for DriverStream {
    fn drop(&mut self) {
        let (context, raw, keeper) = (&self.context, self.raw, self.keeper.take());
        if !context.is_forked() && !*self.is_exposed.get_mut() {
            let mut pool = context.streams.0.lock();
            let idle = pool.entry(self.priority).or_default();
            if idle.len() < KEPT + context.stalls.spare_streams {
                return idle.push(raw);
            }
        }
        context.release_after(Positions::default(), Release::HANDLE, move |device| match keeper {
            Some(_) => Ok(()),
            // SAFETY: the timeline held this stream until its work had ended.
            None => unsafe { device.destroy_stream(raw) },
        });
    }
}
