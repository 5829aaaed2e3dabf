//! Host code on a stream.

use std::ffi::c_void;

use cuda_driver_sys::driver::{self as sys, CUresult, CUstream};
use gpu_core::Result;
use gpu_core::backend::{RawCallback, RawStream};

use crate::driver::{Context, failure};

/// Queues a callback. `cuLaunchHostFunc` would skip it after a fault, and strand its waiters.
///
/// # Safety
/// The stream belongs to the context.
pub(super) unsafe fn queue(
    context: &Context,
    stream: RawStream,
    callback: RawCallback,
) -> Result<()> {
    let add = context.driver.optional("a host callback", sys::Driver::cuStreamAddCallback)?;
    let data = Box::into_raw(Box::new(callback));
    // SAFETY: the stream is live, and `run` takes what `data` is.
    let queued = context
        .call("queue a callback", |_| unsafe { add(stream.as_ptr(), Some(run), data.cast(), 0) });
    if queued.is_err() {
        // SAFETY: the driver refused it, so `run` never takes it.
        drop(unsafe { Box::from_raw(data) });
    }
    queued
}

unsafe extern "C" fn run(_: CUstream, status: CUresult, data: *mut c_void) {
    // SAFETY: `queue` made the box, and the driver calls this exactly once.
    let callback = unsafe { Box::from_raw(data.cast::<RawCallback>()) };
    callback(match status {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(failure(&"run the work before a callback", status)),
    });
}
