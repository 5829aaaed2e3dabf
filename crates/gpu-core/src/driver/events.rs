//! Reuses a driver's events, which cost more to make than to record.

use std::sync::Arc;

use super::Driver;
use crate::Result;
use crate::sync::Mutex;
use crate::value::{RawEvent, RawStream};

/// Idle events: those that note no time, then those that do.
#[derive(Default)]
pub(super) struct EventPool([Mutex<Vec<RawEvent>>; 2]);

impl EventPool {
    pub(super) fn take_all(&mut self) -> Vec<RawEvent> {
        self.0.iter_mut().flat_map(|idle| std::mem::take(idle.get_mut())).collect()
    }
}

/// An event that is recorded once, and goes back to the pool when dropped.
pub(crate) struct Recorded {
    driver: Arc<Driver>,
    raw: RawEvent,
    timed: bool,
}

impl Recorded {
    /// # Safety
    /// The stream is a live one of this driver, which may be called from here.
    pub(crate) unsafe fn on(driver: &Arc<Driver>, stream: RawStream, timed: bool) -> Result<Self> {
        let idle = driver.events.0[usize::from(timed)].lock().pop();
        let raw = match idle {
            Some(raw) => raw,
            // SAFETY: the caller may call the driver.
            None => driver.noted(unsafe { driver.raw().create_event(timed) })?,
        };
        let event = Self { driver: Arc::clone(driver), raw, timed };
        // SAFETY: the stream is live, and nobody else has the event.
        driver.noted(unsafe { driver.raw().record_event(stream, raw) })?;
        Ok(event)
    }

    pub(crate) fn raw(&self) -> RawEvent {
        self.raw
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        if !self.driver.is_forked() {
            self.driver.events.0[usize::from(self.timed)].lock().push(self.raw);
        }
    }
}
