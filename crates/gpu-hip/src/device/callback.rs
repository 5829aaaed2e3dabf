//! Host callbacks on a stream. [`Callbacks`](crate::driver::Callbacks) says how they learn of a fault.

use std::ffi::c_void;

use gpu_backend_kit::{enqueue_callback, run_callback};
use gpu_core::Result;
use gpu_core::backend::{RawCallback, RawStream};
use hip_sys::runtime::{Runtime, hipError_t, hipStream_t};

use super::memory;
use crate::driver::{Context, FLAG_PAGE, explain};

/// Enqueues the setting of a flag, and then the callback.
///
/// # Safety
/// The stream belongs to the device.
pub(super) unsafe fn enqueue(
    context: &Context,
    stream: RawStream,
    callback: RawCallback,
) -> Result<()> {
    let add = context.driver.optional("a host callback", Runtime::hipStreamAddCallback)?;
    let (what, stream) = ("queue a callback", stream.as_ptr());
    let (callbacks, host_copies) = (context.callbacks.clone(), context.host_copies.clone());
    let flag = match callbacks.take_flag() {
        Some(flag) => flag,
        // SAFETY: the page is new, and the context frees it only after closing the callbacks.
        None => unsafe { callbacks.add_page(memory::alloc_pinned(context, FLAG_PAGE)?.device) },
    };
    // SAFETY: the stream is live, and the flag is a word of pinned memory that nothing else uses.
    context.call(what, |hip| unsafe {
        (hip.hipMemsetD32Async)(memory::pointer(flag), 1, 1, stream)
    })?;

    callbacks.insert(flag, callback);
    let when_reached = Box::new(move |status: Result<()>| match callbacks.reach(flag) {
        Some((callback, true)) => callback(status),
        Some((callback, false)) => {
            host_copies.stop();
            let fault = explain(hipError_t::hipErrorLaunchFailure);
            callback(Err(fault.to_error(&"run the work before a callback")));
        }
        // A call has reported a fault, and the callback was given that error.
        None => {}
    });
    let add = |data| {
        // SAFETY: the stream is live, and `run` takes the pointer.
        let code = context.run(|_| unsafe { add(stream, Some(run), data, 0) });
        // If another thread has just given the callback a fault, it counts as enqueued.
        if code != hipError_t::hipSuccess && context.callbacks.cancel(flag).is_some() {
            return Err(context.error(&what, code));
        }
        Ok(())
    };
    // SAFETY: `add` fails only if the runtime has refused the pointer.
    unsafe { enqueue_callback(when_reached, add) }
}

unsafe extern "C" fn run(_: hipStream_t, status: hipError_t, data: *mut c_void) {
    // SAFETY: `enqueue` passed the pointer, and the runtime calls this at most once.
    unsafe { run_callback(data, (status != hipError_t::hipSuccess).then(|| explain(status))) }
}
