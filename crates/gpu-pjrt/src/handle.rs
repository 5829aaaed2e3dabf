//! Pointers to a plug-in's objects: those that are destroyed on drop, and those that never are.

use std::ptr::NonNull;

use gpu_core::Result;
use pjrt_sys::{PJRT_Buffer, PJRT_Event, PJRT_Executable, PJRT_LoadedExecutable};

use crate::calls::{Calls, args};
use crate::malformed;

/// A client or one of its devices. Neither is ever destroyed.
pub(crate) struct Permanent<T>(pub(crate) *mut T);

// SAFETY: PJRT's objects can be used on any thread, and on several at once.
unsafe impl<T> Send for Permanent<T> {}
// SAFETY: PJRT allows calls on one object from several threads at once.
unsafe impl<T> Sync for Permanent<T> {}

/// An object that is destroyed on drop. That is safe while work is running, because the plug-in
/// keeps alive whatever enqueued work needs.
pub(crate) struct Owned<T: Object> {
    calls: &'static Calls,
    raw: NonNull<T>,
}

// SAFETY: PJRT's objects can be used on any thread, and on several at once.
unsafe impl<T: Object> Send for Owned<T> {}
// SAFETY: PJRT allows calls on one object from several threads at once.
unsafe impl<T: Object> Sync for Owned<T> {}

impl<T: Object> Owned<T> {
    /// # Safety
    /// `raw` is null, or an object of this plug-in's that nothing else destroys.
    pub(crate) unsafe fn new(calls: &'static Calls, raw: *mut T) -> Result<Self> {
        Ok(Self { calls, raw: NonNull::new(raw).ok_or_else(|| malformed("a null handle"))? })
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.raw.as_ptr()
    }
}

impl Owned<PJRT_Event> {
    /// Waits for the event, and returns the error of the work that it follows, if that failed.
    pub(crate) fn wait(&self, what: &str) -> Result<()> {
        let args = args!(PJRT_Event_Await_Args { event: self.raw() });
        // SAFETY: `self` keeps the event alive, and the routine takes no other pointer.
        unsafe { self.calls.call(what, args) }.map(drop)
    }

    pub(crate) fn is_ready(&self) -> Result<bool> {
        let args = args!(PJRT_Event_IsReady_Args { event: self.raw() });
        // SAFETY: `self` keeps the event alive, and the routine takes no other pointer.
        Ok(unsafe { self.calls.call("query an event", args) }?.is_ready)
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner, and it is not used again. If destroying fails,
        // it leaks.
        let _ = unsafe { T::destroy(self.calls, self.raw()) };
    }
}

pub(crate) trait Object {
    /// # Safety
    /// `raw` is an object of this plug-in's, and is not used again.
    unsafe fn destroy(calls: &Calls, raw: *mut Self) -> Result<()>;
}

macro_rules! objects {
    ($($object:ty: $args:ident.$field:ident,)*) => {$(
        impl Object for $object {
            unsafe fn destroy(calls: &Calls, raw: *mut Self) -> Result<()> {
                // SAFETY: the caller guarantees that `raw` is this plug-in's, and is not used
                // again.
                unsafe { calls.call("destroy an object", args!($args { $field: raw })) }.map(drop)
            }
        }
    )*};
}

objects! {
    PJRT_Buffer: PJRT_Buffer_Destroy_Args.buffer,
    PJRT_Event: PJRT_Event_Destroy_Args.event,
    PJRT_Executable: PJRT_Executable_Destroy_Args.executable,
    PJRT_LoadedExecutable: PJRT_LoadedExecutable_Destroy_Args.executable,
}
