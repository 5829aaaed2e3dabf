//! Host code on a stream.

use std::ffi::c_void;

use gpu_backend_kit::{enqueue_callback, run_callback};
use gpu_core::Result;
use gpu_core::backend::{RawCallback, RawStream};
use hip_sys::runtime::{Runtime, hipError_t, hipStream_t};

use crate::driver::{Context, explain};

/// Queues a callback. Unlike `hipLaunchHostFunc`, this routine tells it of a failure.
///
/// # Safety
/// The stream belongs to the device.
pub(super) unsafe fn queue(
    context: &Context,
    stream: RawStream,
    callback: RawCallback,
) -> Result<()> {
    let add = context.driver.optional("a host callback", Runtime::hipStreamAddCallback)?;
    // SAFETY: the stream is live, and `run` takes the pointer if and only if the call succeeds.
    unsafe {
        enqueue_callback(callback, |data| {
            context.call("queue a callback", |_| add(stream.as_ptr(), Some(run), data, 0))
        })
    }
}

unsafe extern "C" fn run(_: hipStream_t, status: hipError_t, data: *mut c_void) {
    // SAFETY: `queue` passed the pointer, and this is called exactly once.
    unsafe { run_callback(data, (status != hipError_t::hipSuccess).then(|| explain(status))) }
}
