//! Keeps calls that wait for the whole device from running during a capture in the driver, which
//! they would invalidate.

use std::sync::{Condvar, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::sync::Mutex;

/// How long to wait for another thread's capture, which may itself be waiting for this thread.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Captures {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The thread of each capture that is under way.
    capturing: Vec<ThreadId>,
    device_wide_calls: usize,
}

/// A guard for one capture, which holds its thread's id, or for one device-wide call, which holds `None`.
pub(crate) struct Turn<'a>(&'a Captures, Option<ThreadId>);

impl Captures {
    /// Begins a capture. It waits for device-wide calls to end, and allows no new one until the
    /// result is dropped.
    pub(crate) fn begin(&self) -> Turn<'_> {
        let (mut state, thread) = (self.state.lock(), thread::current().id());
        state.capturing.push(thread);
        let waited = self.changed.wait_while(state, |state| state.device_wide_calls > 0);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        Turn(self, Some(thread))
    }

    /// Allows a device-wide call, unless a capture is under way.
    pub(crate) fn unless_capturing(&self) -> Option<Turn<'_>> {
        self.allow_call(&mut self.state.lock())
    }

    /// Like [`unless_capturing`](Self::unless_capturing), but first waits for other threads' captures.
    pub(super) fn after_other_threads(&self) -> Option<Turn<'_>> {
        let must_wait = |state: &mut State| {
            !state.capturing.is_empty() && !state.capturing.contains(&thread::current().id())
        };
        let waited = self.changed.wait_timeout_while(self.state.lock(), PATIENCE, must_wait);
        self.allow_call(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    fn allow_call(&self, state: &mut State) -> Option<Turn<'_>> {
        state.capturing.is_empty().then(|| {
            state.device_wide_calls += 1;
            Turn(self, None)
        })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        match state.capturing.iter().position(|&thread| Some(thread) == self.1) {
            Some(index) => _ = state.capturing.swap_remove(index),
            None => state.device_wide_calls -= 1,
        }
        self.0.changed.notify_all();
    }
}
