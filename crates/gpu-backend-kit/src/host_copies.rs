//! Host-to-host copies that are ordered on a stream and do not block the caller.

use std::sync::{Arc, PoisonError, RwLock};

use gpu_core::backend::{RawCallback, Rows};

/// Makes the host callbacks that do one device's host-to-host copies.
///
/// CUDA and HIP do such a copy on the calling thread, after synchronizing the stream. A backend
/// enqueues one of these callbacks instead, so that the copy is asynchronous like any other. Clones
/// share their state.
///
/// ```
/// use gpu_core::Rows;
///
/// let (copies, from, mut to) = (gpu_backend_kit::HostCopies::default(), [1u8, 2, 3], [0u8; 3]);
/// let row = Rows { count: 1, width: 3, to_pitch: 3, from_pitch: 3 };
/// // SAFETY: the arrays are separate, hold the row, and outlive the callback.
/// let callback = unsafe { copies.callback(to.as_mut_ptr(), from.as_ptr(), row) };
/// callback(Ok(())); // The driver does this when the stream gets there.
/// assert_eq!(to, from);
/// ```
#[derive(Clone, Debug, Default)]
pub struct HostCopies {
    /// Each copy holds the read lock while it runs, so `stop` waits for it.
    stopped: Arc<RwLock<bool>>,
}

struct Pointers {
    to: *mut u8,
    from: *const u8,
}

// SAFETY: whoever makes the callback lends both ranges to the thread that will run it.
unsafe impl Send for Pointers {}

impl HostCopies {
    /// Makes a callback that copies the rows, unless the work before it has failed.
    ///
    /// # Safety
    /// The rows do not overlap. They stay valid, and nothing else writes them or reads the
    /// destination, from when the callback starts until it or [`stop`](Self::stop) returns.
    pub unsafe fn callback(&self, to: *mut u8, from: *const u8, rows: Rows) -> RawCallback {
        let (stopped, pointers) = (Arc::clone(&self.stopped), Pointers { to, from });
        Box::new(move |earlier| {
            let stopped = stopped.read().unwrap_or_else(PoisonError::into_inner);
            if earlier.is_ok() && !*stopped {
                // SAFETY: the rows stay valid until `stop` returns, which the read lock prevents.
                unsafe { pointers.copy(rows) };
            }
        })
    }

    /// Waits for the copies that are running, and cancels all later ones. Call it before reporting
    /// a fault, which tells the safe layer that enqueued work no longer touches its memory.
    pub fn stop(&self) {
        *self.stopped.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

impl Pointers {
    /// # Safety
    /// Every row is valid at both pointers, and none overlap.
    unsafe fn copy(self, rows: Rows) {
        for row in 0..rows.count {
            // SAFETY: `row` is below the count, so both ranges are valid and separate.
            unsafe {
                let (to, from) =
                    (self.to.add(row * rows.to_pitch), self.from.add(row * rows.from_pitch));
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
