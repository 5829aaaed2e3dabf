//! Streams and events.

use std::sync::Mutex;

use streamexec::{Event, Result, Stream};

use super::device::Slot;
use super::{report, take};
use crate::lock;
use crate::values::object;

const SPARE_STREAMS: usize = 16;

/// # Safety
/// The handle is live, or null for the default device's own stream.
#[inline]
pub(super) unsafe fn stream_of<'a>(handle: *const Stream) -> Result<&'a Stream> {
    // SAFETY: the caller's promise.
    unsafe { handle.as_ref() }.map_or_else(|| Ok(&Slot::current()?.stream), Ok)
}

/// Makes a stream on this thread's device.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuStreamCreate() -> *mut Stream {
    report("mgpuStreamCreate", || {
        let slot = Slot::current()?;
        let spare = lock(&slot.spare_streams).pop();
        Ok(Box::into_raw(Box::new(spare.map_or_else(|| slot.stream.device().stream(), Ok)?)))
    })
}

/// Gives up a stream. Its work goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamDestroy(stream: *mut Stream) {
    report("mgpuStreamDestroy", || {
        // SAFETY: the crate's contract.
        let Some(stream) = (unsafe { take(stream) }) else { return Ok(()) };
        // A busy stream would hold up its next user.
        if stream.is_idle()? {
            let mut spare = lock(&Slot::of(stream.device())?.spare_streams);
            if spare.len() < SPARE_STREAMS {
                spare.push(*stream);
            }
        }
        Ok(())
    });
}

/// Waits for a stream's work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamSynchronize(stream: *mut Stream) {
    // SAFETY: the crate's contract.
    report("mgpuStreamSynchronize", || unsafe { stream_of(stream) }?.synchronize());
}

/// Makes a stream's later work wait for an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuStreamWaitEvent(stream: *mut Stream, event: *mut Mutex<Event>) {
    // SAFETY: the crate's contract.
    report("mgpuStreamWaitEvent", || unsafe { stream_of(stream)?.wait(&latest(event)?) });
}

/// Makes an event, which counts as passed until it is recorded.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuEventCreate() -> *mut Mutex<Event> {
    Box::into_raw(Box::default())
}

/// Gives up an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventDestroy(event: *mut Mutex<Event>) {
    // SAFETY: the crate's contract.
    drop(unsafe { take(event) });
}

/// Waits for an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventSynchronize(event: *mut Mutex<Event>) {
    // SAFETY: the crate's contract.
    report("mgpuEventSynchronize", || unsafe { latest(event) }?.synchronize());
}

/// Makes an event stand for a stream's work so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuEventRecord(event: *mut Mutex<Event>, stream: *mut Stream) {
    // SAFETY: the crate's contract.
    report("mgpuEventRecord", || unsafe {
        *lock(object(event, "event")?) = stream_of(stream)?.record()?;
        Ok(())
    });
}

/// # Safety
/// The handle is null or live.
unsafe fn latest(event: *mut Mutex<Event>) -> Result<Event> {
    // SAFETY: the caller's promise.
    Ok(lock(unsafe { object(event, "event") }?).clone())
}
