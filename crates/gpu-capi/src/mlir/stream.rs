//! Streams and events.

use std::sync::Mutex;

use streamexec::{Event, Result, Stream};

use super::device::DeviceState;
use super::{report, take};
use crate::lock;
use crate::values::object;

const MAX_POOLED_STREAMS: usize = 16;

/// # Safety
/// The handle is live, or null for the default device's own stream.
#[inline]
pub(super) unsafe fn stream_of<'a>(handle: *const Stream) -> Result<&'a Stream> {
    // SAFETY: the caller guarantees that the handle is null or live.
    unsafe { handle.as_ref() }.map_or_else(|| Ok(&DeviceState::current()?.stream), Ok)
}

/// Makes a stream on this thread's device.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuStreamCreate() -> *mut Stream {
    report("mgpuStreamCreate", || {
        let state = DeviceState::current()?;
        let pooled = lock(&state.stream_pool).pop();
        Ok(Box::into_raw(Box::new(pooled.map_or_else(|| state.stream.device().stream(), Ok)?)))
    })
}

/// Destroys a stream. Work that is already enqueued on it still runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamDestroy(stream: *mut Stream) {
    report("mgpuStreamDestroy", || {
        // SAFETY: the C caller passes null, or a stream from `mgpuStreamCreate` that it does not
        // use again.
        let Some(stream) = (unsafe { take(stream) }) else { return Ok(()) };
        // Only an idle stream is pooled, since a busy one would delay its next user.
        if stream.is_idle()? {
            let mut pooled = lock(&DeviceState::of(stream.device())?.stream_pool);
            if pooled.len() < MAX_POOLED_STREAMS {
                pooled.push(*stream);
            }
        }
        Ok(())
    });
}

/// Waits for a stream's work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamSynchronize(stream: *mut Stream) {
    // SAFETY: the C caller passes only handles that are null or have not been destroyed.
    report("mgpuStreamSynchronize", || unsafe { stream_of(stream) }?.synchronize());
}

/// Makes a stream's later work wait for an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamWaitEvent(stream: *mut Stream, event: *mut Mutex<Event>) {
    // SAFETY: the C caller passes only handles that are null or have not been destroyed.
    report("mgpuStreamWaitEvent", || unsafe { stream_of(stream)?.wait(&latest(event)?) });
}

/// Creates an event, which counts as complete until it is first recorded.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuEventCreate() -> *mut Mutex<Event> {
    Box::into_raw(Box::default())
}

/// Destroys an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventDestroy(event: *mut Mutex<Event>) {
    // SAFETY: the C caller passes null, or an event from `mgpuEventCreate` that it does not use
    // again.
    drop(unsafe { take(event) });
}

/// Waits for an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventSynchronize(event: *mut Mutex<Event>) {
    // SAFETY: the C caller passes only handles that are null or have not been destroyed.
    report("mgpuEventSynchronize", || unsafe { latest(event) }?.synchronize());
}

/// Records an event after the work enqueued on a stream so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventRecord(event: *mut Mutex<Event>, stream: *mut Stream) {
    // SAFETY: the C caller passes only handles that are null or have not been destroyed.
    report("mgpuEventRecord", || unsafe {
        *lock(object(event, "event")?) = stream_of(stream)?.record()?;
        Ok(())
    });
}

/// # Safety
/// The handle is null or live.
unsafe fn latest(event: *mut Mutex<Event>) -> Result<Event> {
    // SAFETY: the caller guarantees that the handle is null or live.
    Ok(lock(unsafe { object(event, "event") }?).clone())
}
