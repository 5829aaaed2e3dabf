//! Keeps calls that wait for the whole device from running during a capture in the driver, which
//! they would invalidate.

use std::sync::{Condvar, PoisonError};

use crate::sync::Mutex;

#[derive(Default)]
pub(crate) struct Captures {
    /// How many captures are under way, and how many device-wide calls.
    counts: Mutex<[usize; 2]>,
    changed: Condvar,
}

pub(crate) struct Turn<'a>(&'a Captures, usize);

impl Captures {
    /// Begins a capture. It waits for device-wide calls to end, and allows no new one until the
    /// result is dropped.
    pub(crate) fn begin(&self) -> Turn<'_> {
        let mut counts = self.counts.lock();
        counts[0] += 1;
        let waited = self.changed.wait_while(counts, |counts| counts[1] > 0);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        Turn(self, 0)
    }

    /// Allows a device-wide call, unless a capture is under way.
    pub(crate) fn unless_capturing(&self) -> Option<Turn<'_>> {
        let mut counts = self.counts.lock();
        (counts[0] == 0).then(|| {
            counts[1] += 1;
            Turn(self, 1)
        })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.counts.lock()[self.1] -= 1;
        self.0.changed.notify_all();
    }
}
