//! The host callbacks of one device that have been enqueued and have not run yet.
//!
//! HIP does not tell a callback of a fault. It passes success even if the earlier work never ran,
//! and it may not call back at all. A callback may not ask the runtime either. So the stream sets a
//! flag in pinned memory just before each callback, which counts as a success only if it finds its
//! flag set. Those that are still pending when a call reports a fault are given that error.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpu_core::backend::RawCallback;
use gpu_core::{DevicePtr, Error};

/// The bytes of pinned memory that are allocated at a time, for flags.
pub(crate) const FLAG_PAGE: usize = 4096;

/// The address of a word of pinned memory, which is the same on the host and on the device.
pub(crate) type Flag = DevicePtr;

#[derive(Clone, Default)]
pub(crate) struct Callbacks(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    pages: Vec<DevicePtr>,
    free_flags: Vec<Flag>,
    pending: HashMap<Flag, RawCallback>,
    has_retired_flag: bool,
}

impl Callbacks {
    /// Takes a flag that nothing uses, if there is one.
    pub fn take_flag(&self) -> Option<Flag> {
        self.lock().free_flags.pop()
    }

    /// Divides a page into flags, and takes the first.
    ///
    /// # Safety
    /// The page is [`FLAG_PAGE`] bytes of pinned memory. Nothing else uses it, and it stays allocated
    /// until [`close`](Self::close) has returned it.
    pub unsafe fn add_page(&self, page: DevicePtr) -> Flag {
        // SAFETY: the page is that long, and is ours alone.
        unsafe { host_pointer(page).write_bytes(0, FLAG_PAGE / size_of::<u32>()) };
        let mut state = self.lock();
        state.pages.push(page);
        let offsets = (0..FLAG_PAGE).step_by(size_of::<u32>());
        state.free_flags.extend(offsets.skip(1).map(|offset| page.offset(offset)));
        page
    }

    /// Stores a callback until its stream reaches it. The flag is one that was taken from here.
    pub fn insert(&self, flag: Flag, callback: RawCallback) {
        self.lock().pending.insert(flag, callback);
    }

    /// Takes back a callback that the runtime has refused. Its flag may yet be set, so it is retired.
    pub fn cancel(&self, flag: Flag) -> Option<RawCallback> {
        let mut state = self.lock();
        state.has_retired_flag = true;
        state.pending.remove(&flag)
    }

    /// Whether a stream may still set a flag that has no callback behind it.
    pub fn has_retired_flag(&self) -> bool {
        self.lock().has_retired_flag
    }

    /// Takes the callback that the runtime has just called, and tells whether the stream set its flag.
    pub fn reach(&self, flag: Flag) -> Option<(RawCallback, bool)> {
        let mut state = self.lock();
        let callback = state.pending.remove(&flag)?;
        // SAFETY: the flag is an aligned word of a page, and `close` has not returned the pages,
        // since it also empties `pending` under this lock.
        let is_set =
            unsafe { AtomicU32::from_ptr(host_pointer(flag)) }.swap(0, Ordering::AcqRel) != 0;
        if is_set {
            state.free_flags.push(flag);
        }
        Some((callback, is_set))
    }

    /// Gives the error to every pending callback. That is done on a new thread, because the caller
    /// may hold locks that they need.
    pub fn fail_all(&self, error: &Error) {
        let (pending, error) = (std::mem::take(&mut self.lock().pending), error.clone());
        if !pending.is_empty() {
            let fail = move || pending.into_values().for_each(|it| it(Err(error.clone())));
            drop(std::thread::Builder::new().name("gpu-hip-fault".into()).spawn(fail));
        }
    }

    /// Drops what is pending, and returns the pages for the caller to free.
    pub fn close(&self) -> Vec<DevicePtr> {
        let state = std::mem::take(&mut *self.lock());
        state.pages
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn host_pointer(flag: Flag) -> *mut u32 {
    std::ptr::with_exposed_provenance_mut(flag.0 as usize)
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callbacks").finish_non_exhaustive()
    }
}
