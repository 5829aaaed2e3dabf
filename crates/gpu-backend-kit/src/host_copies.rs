//! Copies within host memory that keep their place on a stream, and do not hold up the caller.

use std::sync::{Arc, PoisonError, RwLock};

use gpu_core::backend::{RawCallback, Rows};

/// Makes callbacks that copy within host memory. The vendors' drivers do such a copy on the calling
/// thread, after waiting for the stream.
#[derive(Debug, Default)]
pub struct HostCopies {
    /// Each copy holds this while it runs.
    stopped: Arc<RwLock<bool>>,
}

struct Ends(*mut u8, *const u8);

// SAFETY: whoever makes the callback lends both ranges to the thread that will run it.
unsafe impl Send for Ends {}

impl HostCopies {
    /// A callback that copies the rows, unless the work before it has failed.
    ///
    /// # Safety
    /// The rows do not overlap. They stay valid, and nothing else writes them or reads the
    /// destination, from when the callback starts until it or [`stop`](Self::stop) returns.
    pub unsafe fn callback(&self, to: *mut u8, from: *const u8, rows: Rows) -> RawCallback {
        let (stopped, ends) = (Arc::clone(&self.stopped), Ends(to, from));
        Box::new(move |earlier| {
            let stopped = stopped.read().unwrap_or_else(PoisonError::into_inner);
            if earlier.is_ok() && !*stopped {
                // SAFETY: the caller's promise, which holds as `stop` has not returned.
                unsafe { ends.copy(rows) };
            }
        })
    }

    /// Waits for the copies that are running, and cancels all later ones. Call it before reporting
    /// a fault, which tells the safe layer that queued work no longer touches its memory.
    pub fn stop(&self) {
        *self.stopped.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

impl Ends {
    unsafe fn copy(self, rows: Rows) {
        for row in 0..rows.count {
            // SAFETY: the caller vouches for every row.
            unsafe {
                let (to, from) =
                    (self.0.add(row * rows.to_pitch), self.1.add(row * rows.from_pitch));
                to.copy_from_nonoverlapping(from, rows.width);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gpu_core::{Error, ErrorKind, Result};

    fn copied(before_running: impl FnOnce(&HostCopies) -> Result<()>) -> [u8; 4] {
        let (copies, mut to, from) = (HostCopies::default(), [0; 4], [1, 2, 3, 4, 5]);
        let rows = Rows { count: 2, width: 2, to_pitch: 2, from_pitch: 3 };
        // SAFETY: both arrays hold the rows, and outlive the call below.
        let callback = unsafe { copies.callback(to.as_mut_ptr(), from.as_ptr(), rows) };
        callback(before_running(&copies));
        to
    }

    #[test]
    fn rows_are_copied_by_their_pitches() {
        assert_eq!(copied(|_| Ok(())), [1, 2, 4, 5]);
    }

    #[test]
    fn nothing_is_copied_after_a_fault() {
        assert_eq!(copied(|_| Err(Error::new(ErrorKind::DeviceFault, "trap"))), [0; 4]);
        let stop = |copies: &HostCopies| {
            copies.stop();
            Ok(())
        };
        assert_eq!(copied(stop), [0; 4]);
    }
}
