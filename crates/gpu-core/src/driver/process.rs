//! The states of a process in which a driver must not be called: after a fork, inside a host
//! callback, and during exit.

use std::cell::Cell;
use std::sync::Weak;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::sync::Mutex;

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);
/// With glibc the first exit handler sets this, and otherwise it is set together with [`EXITING`].
static EXIT_HAS_BEGUN: AtomicBool = AtomicBool::new(false);
/// Background threads that are inside a driver.
static IN_BACKGROUND: AtomicU32 = AtomicU32::new(0);
static IDLE_AT_EXIT: Mutex<Vec<Weak<dyn HasWork>>> = Mutex::new(Vec::new());

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static IS_RECLAIMER: Cell<bool> = const { Cell::new(false) };
}

/// Remembers which process something was made in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Generation(u32);

impl Generation {
    pub(crate) fn now() -> Self {
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// Whether this is a child of that process. Its locks may then be held by threads that no
    /// longer exist, so nothing may be locked either.
    #[inline]
    pub(crate) fn is_forked(self) -> bool {
        self.0 != FORKS.load(Ordering::Relaxed)
    }
}

#[inline]
pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Runs `body`, which must not unwind, with this thread marked as a callback's.
pub(crate) fn as_callback(body: impl FnOnce()) {
    let outer = IN_CALLBACK.replace(true);
    body();
    IN_CALLBACK.set(outer);
}

/// Runs `body`, which must not unwind, unless the process is exiting. Exit waits for it, because a
/// driver that shuts down under a call in progress can crash.
pub(crate) fn unless_exiting(body: impl FnOnce()) -> bool {
    IN_BACKGROUND.fetch_add(1, Ordering::SeqCst);
    let has_ended = if IS_RECLAIMER.get() { &EXIT_HAS_BEGUN } else { &EXITING };
    let allowed = !has_ended.load(Ordering::SeqCst);
    if allowed {
        body();
    }
    IN_BACKGROUND.fetch_sub(1, Ordering::SeqCst);
    allowed
}

/// Marks this thread as a reclaimer's, which stops before other background threads do.
pub(crate) fn become_reclaimer() {
    IS_RECLAIMER.set(true);
}

/// Arranges for the reclaimers to stop first, if this thread is the one that calls `exit`.
pub(crate) fn watch_this_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    first_handler::watch_this_thread();
}

/// An exit handler that stops the reclaimers before any library shuts down.
///
/// A release can call into a library such as cuBLASLt, so it must not overlap that library's exit
/// handlers. Handlers run newest first, and a library can add one at any time, so ours has to be added
/// at the last moment. A thread-local's destructor does that, since `exit` runs those before any handler.
///
/// The destructor also runs when a thread merely ends. It therefore removes the handler that an earlier
/// thread added, or the list of handlers would grow with every thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod first_handler {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering;

    unsafe extern "C" {
        fn __cxa_atexit(run: extern "C" fn(*mut c_void), on: *mut c_void, owner: &u8) -> c_int;
        /// Runs and removes the handlers of one owner.
        fn __cxa_finalize(owner: &u8);
    }

    /// Its address tells our handler from all others.
    static OWNER: u8 = 0;

    thread_local! {
        static WATCH: Watch = const { Watch };
        static IS_REMOVING: Cell<bool> = const { Cell::new(false) };
    }

    struct Watch;

    impl Drop for Watch {
        fn drop(&mut self) {
            remove();
            // SAFETY: the handler ignores its argument, and `at_exit` removes it before this library is unloaded.
            unsafe { __cxa_atexit(stop_reclaimers, std::ptr::null_mut(), &OWNER) };
        }
    }

    extern "C" fn stop_reclaimers(_: *mut c_void) {
        if !IS_REMOVING.get() {
            super::EXIT_HAS_BEGUN.store(true, Ordering::SeqCst);
            super::wait_at_exit(|| false);
        }
    }

    pub(super) fn watch_this_thread() {
        let _ = WATCH.try_with(|_| ());
    }

    pub(super) fn remove() {
        IS_REMOVING.set(true);
        // SAFETY: only `stop_reclaimers` is added with this owner, and on this thread it now does nothing.
        unsafe { __cxa_finalize(&OWNER) };
        IS_REMOVING.set(false);
    }
}

/// Waits until no background thread is in a driver, and nothing else `is_busy`.
#[cfg(unix)]
fn wait_at_exit(is_busy: fn() -> bool) {
    use std::time::{Duration, Instant};

    // A release can be stuck behind a kernel that never ends, which must not stop the exit.
    let deadline = Instant::now() + Duration::from_secs(2);
    while (IN_BACKGROUND.load(Ordering::SeqCst) != 0 || is_busy()) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// A device whose queued work the process's exit has to wait for.
pub(crate) trait HasWork: Send + Sync {
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has a hook at exit"))]
    fn has_work(&self) -> bool;
}

pub(crate) fn idle_at_exit(device: Weak<dyn HasWork>) {
    let mut devices = IDLE_AT_EXIT.lock();
    devices.retain(|known| known.strong_count() > 0);
    devices.push(device);
}

/// Whether work is left that the exit has to wait for.
#[cfg(unix)]
fn has_work_left() -> bool {
    // A fork's child may find the lock held for ever.
    let devices = if IDLE_AT_EXIT.is_free() { IDLE_AT_EXIT.lock().clone() } else { Vec::new() };
    devices.iter().filter_map(Weak::upgrade).any(|device| device.has_work())
}

/// Hooks fork and exit. Exit handlers run newest first and ours must precede the driver's own, so
/// it is added again for each backend, once that has started its driver.
#[cfg(unix)]
pub(crate) fn install_hooks(backend: &str) {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        IN_BACKGROUND.store(0, Ordering::SeqCst);
    }

    extern "C" fn at_exit() {
        EXITING.store(true, Ordering::SeqCst);
        EXIT_HAS_BEGUN.store(true, Ordering::SeqCst);
        wait_at_exit(has_work_left);
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        first_handler::remove();
    }

    watch_this_thread();
    static WATCHED: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    // Hooking twice is harmless, and waiting for a lock that was held across a fork is not.
    let mut watched = WATCHED.try_lock().ok();
    if watched.as_ref().is_some_and(|names| names.iter().any(|name| name == backend)) {
        return;
    }
    // SAFETY: both handlers last as long as this library, and `in_child` touches only atomics.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(at_exit);
    }
    if let Some(names) = &mut watched {
        names.push(backend.to_owned());
    }
}

/// Windows has no fork, and stops other threads before it unloads a driver.
#[cfg(not(unix))]
pub(crate) fn install_hooks(_backend: &str) {}
