//! Passes a callback through a driver.

use std::ffi::c_void;

use crate::Meaning;
use gpu_core::Result;
use gpu_core::backend::RawCallback;

/// Lets `add` hand the callback to a driver, as a pointer for [`run_callback`].
///
/// # Safety
/// If `add` fails, the driver does not use the pointer.
pub unsafe fn queue_callback(
    callback: RawCallback,
    add: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<()> {
    let data = Box::into_raw(Box::new(callback));
    // SAFETY: the driver refused it, so `run_callback` never takes it.
    add(data.cast()).inspect_err(|_| drop(unsafe { Box::from_raw(data) }))
}

/// Calls the callback, and tells it how the work before it has failed, if it has.
///
/// # Safety
/// The pointer came from [`queue_callback`], and is used once.
pub unsafe fn run_callback(data: *mut c_void, failure: Option<Meaning>) {
    // SAFETY: the caller's promise.
    let callback = unsafe { Box::from_raw(data.cast::<RawCallback>()) };
    callback(failure.map_or(Ok(()), |code| Err(code.failure(&"run the work before a callback"))));
}
