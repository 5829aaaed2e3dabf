//! Reuses the driver's events, which cost more to create than to record.

use std::sync::Arc;

use super::stream_pool::DriverStream;
use crate::Result;
use crate::sync::Mutex;
use crate::value::RawEvent;

/// Idle events: those without timing, then those with it.
#[derive(Default)]
pub(super) struct EventPool([Mutex<Vec<RawEvent>>; 2]);

impl EventPool {
    pub(super) fn take_all(&mut self) -> Vec<RawEvent> {
        self.0.iter_mut().flat_map(|idle| std::mem::take(idle.get_mut())).collect()
    }
}

/// An event that is recorded once, and goes back to the pool when it is dropped.
pub(crate) struct RecordedEvent {
    stream: Arc<DriverStream>,
    raw: RawEvent,
    is_timed: bool,
}

impl RecordedEvent {
    /// # Safety
    /// The driver may be called from this thread.
    pub(super) unsafe fn record(stream: Arc<DriverStream>, is_timed: bool) -> Result<Self> {
        let idle = stream.context.events.0[usize::from(is_timed)].lock().pop();
        let raw = match idle {
            Some(raw) => raw,
            // SAFETY: the caller may call the driver.
            None => stream.context.noted(unsafe { stream.context.raw().create_event(is_timed) })?,
        };
        let event = Self { stream, raw, is_timed };
        let DriverStream { context, raw: stream, .. } = &*event.stream;
        // SAFETY: the event keeps the stream alive, and no other thread has the event yet.
        context.noted(unsafe { context.raw().record_event(*stream, raw) })?;
        Ok(event)
    }

    pub(crate) fn raw(&self) -> RawEvent {
        self.raw
    }
}

impl Drop for RecordedEvent {
    fn drop(&mut self) {
        let context = &self.stream.context;
        if !context.is_forked() {
            context.events.0[usize::from(self.is_timed)].lock().push(self.raw);
        }
    }
}
