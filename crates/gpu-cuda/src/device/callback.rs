//! Host callbacks on a stream.

use std::ffi::c_void;

use cuda_driver_sys::driver::{self as sys, CUresult, CUstream};
use gpu_backend_kit::{enqueue_callback, run_callback};
use gpu_core::Result;
use gpu_core::backend::{RawCallback, RawStream};

use crate::driver::{Context, explain};

/// Enqueues a callback. `cuLaunchHostFunc` would skip it after a fault, and strand its waiters.
///
/// # Safety
/// The stream belongs to the context.
pub(super) unsafe fn enqueue(
    context: &Context,
    stream: RawStream,
    callback: RawCallback,
) -> Result<()> {
    let add = context.driver.optional("a host callback", sys::Driver::cuStreamAddCallback)?;
    let host_copies = context.host_copies.clone();
    let callback = Box::new(move |earlier: Result<()>| {
        if earlier.is_err() {
            // The callback reports the fault, and the safe layer then releases memory.
            host_copies.stop();
        }
        callback(earlier);
    });
    // SAFETY: the stream is live, and `run` takes the pointer if and only if the call succeeds.
    unsafe {
        enqueue_callback(callback, |data| {
            context.call("queue a callback", |_| add(stream.as_ptr(), Some(run), data, 0))
        })
    }
}

unsafe extern "C" fn run(_: CUstream, status: CUresult, data: *mut c_void) {
    // SAFETY: `enqueue` passed the pointer, and this is called exactly once.
    unsafe { run_callback(data, (status != CUresult::CUDA_SUCCESS).then(|| explain(status))) }
}
