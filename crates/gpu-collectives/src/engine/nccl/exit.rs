//! Keeps the process's exit, at which NCCL takes itself apart, away from background calls into it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use crate::engine::Patience;

/// A communicator whose other ranks are gone may never end, which must not stop the exit.
const LONGEST: Patience = Patience(Some(Duration::from_secs(10)));

static HOLDS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Exit waits while there is one.
pub(super) struct Hold(());

impl Hold {
    pub(super) fn unless_exiting() -> Option<Self> {
        HOLDS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| !IS_EXITING.load(SeqCst))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, SeqCst);
    }
}

/// Exit handlers run newest first, so this is called again after NCCL may have added its own.
pub(super) fn hook() {
    extern "C" fn at_exit() {
        if PROCESS.load(SeqCst) != std::process::id() || IS_EXITING.load(SeqCst) {
            return;
        }
        // First for the communicators that were dropped, then for a call that has slipped in.
        let wait = || LONGEST.poll(|| Ok((HOLDS.load(SeqCst) == 0).then_some(())));
        let is_quiet = wait().is_ok_and(|done| done.is_some());
        IS_EXITING.store(true, SeqCst);
        drop(is_quiet.then(wait));
    }

    let _ = PROCESS.compare_exchange(0, std::process::id(), SeqCst, SeqCst);
    // SAFETY: the handler lasts as long as this library, and does not unwind.
    unsafe { libc::atexit(at_exit) };
}
