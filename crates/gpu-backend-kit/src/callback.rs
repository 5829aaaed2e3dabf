//! Passes a host callback through a driver's `void*` argument.

use std::ffi::c_void;

use gpu_core::Result;
use gpu_core::backend::RawCallback;

use crate::ResultCode;

/// Turns a callback into a pointer, and calls `add` to hand that to the driver. The function that
/// the driver later calls passes the pointer to [`run_callback`].
///
/// ```
/// use gpu_backend_kit::{enqueue_callback, run_callback};
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let callback = Box::new(move |earlier: gpu_core::Result<()>| _ = sender.send(earlier.is_ok()));
/// let mut driver_queue = Vec::new();
/// // SAFETY: the closure cannot fail, and the pointer is used once.
/// unsafe {
///     enqueue_callback(callback, |data| Ok(driver_queue.push(data)))?;
///     run_callback(driver_queue[0], None);
/// }
/// assert_eq!(receiver.recv(), Ok(true));
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Errors
/// The error of `add`. The callback is then dropped without being called.
///
/// # Safety
/// If `add` fails, the driver never uses the pointer.
#[doc(alias = "cuStreamAddCallback", alias = "hipStreamAddCallback")]
pub unsafe fn enqueue_callback(
    callback: RawCallback,
    add: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<()> {
    let data = Box::into_raw(Box::new(callback));
    // SAFETY: the driver refused the pointer, so this is still the box's only owner.
    add(data.cast()).inspect_err(|_| drop(unsafe { Box::from_raw(data) }))
}

/// Calls a callback that went through [`enqueue_callback`]. `failure` is the driver's code if the
/// work before the callback has failed.
///
/// # Safety
/// The pointer came from a call of [`enqueue_callback`] that succeeds, and is used only once.
pub unsafe fn run_callback(data: *mut c_void, failure: Option<ResultCode>) {
    // SAFETY: `enqueue_callback` made the pointer from such a box, and no one else frees it.
    let callback = unsafe { Box::from_raw(data.cast::<RawCallback>()) };
    callback(failure.map_or(Ok(()), |code| Err(code.to_error(&"run the work before a callback"))));
}
