//! Moves bytes between ordinary host memory and a device.
//!
//! A device reads and writes only pinned memory at full speed, so bytes pass through pinned stages
//! of the runtime's own. Small uploads use a [ring](ring) and never wait for the stream. All else
//! goes through [lanes](lanes), several at once for a large copy.

mod host_memory;
mod lanes;
mod pieces;
mod plan;
mod ring;
mod stage;

use std::mem::MaybeUninit;

pub(crate) use host_memory::reserve;
use lanes::Lanes;
use ring::Ring;

use crate::driver::Driver;
use crate::memory::Span;
use crate::order::Access;
use crate::value::Place;
use crate::{Result, Stream};

/// A device's pinned staging, 64 MiB at most, made as it is first needed.
pub(crate) struct Staging {
    ring: Ring,
    lanes: Lanes,
}

impl Staging {
    pub(crate) fn new(driver: &std::sync::Arc<Driver>) -> Self {
        Self { ring: Ring::new(driver), lanes: Lanes::new(driver) }
    }

    pub(crate) fn reserved(&self) -> usize {
        self.ring.reserved() + self.lanes.reserved()
    }
}

/// Queues a copy of `from` into a span of the same length, and is done with `from` on return.
pub(crate) fn upload(stream: &Stream, to: Span<'_>, from: &[u8]) -> Result<()> {
    assert_eq!(to.len, from.len());
    if let Some(recording) = stream.recording() {
        return recording.upload(to, from);
    }
    let (device, timeline) = (stream.device(), stream.timeline()?);
    let staging = device.staging();
    let staged = if from.len() <= ring::LARGEST {
        staging.ring.upload(timeline, to, from)?
    } else {
        !device.info().direct_host_copies && pieces::upload(&staging.lanes, timeline, to, from)?
    };
    if staged {
        return Ok(());
    }
    let from = Place::Host(from.as_ptr().cast_mut());
    // SAFETY: `from` is borrowed for the call, and is as long as the span.
    unsafe { copy_and_wait(stream, to, Access::Write, to.address().place(), from) }
}

/// Copies a span into `to`, which has the same length. On success all of `to` is initialised.
pub(crate) fn download(stream: &Stream, to: &mut [MaybeUninit<u8>], from: Span<'_>) -> Result<()> {
    assert_eq!(to.len(), from.len);
    let (device, timeline) = (stream.device(), stream.timeline()?);
    let lanes = &device.staging().lanes;
    if !device.info().direct_host_copies && pieces::download(lanes, timeline, to, from)? {
        return Ok(());
    }
    let to = Place::Host(to.as_mut_ptr().cast());
    // SAFETY: `to` is borrowed for the call, and is as long as the span.
    unsafe { copy_and_wait(stream, from, Access::Read, to, from.address().place()) }
}

/// Leaves the copy to the backend: for devices that need no staging, and when there is none free.
///
/// # Safety
/// One end is the span, and the other is host memory of that length which is valid for the call.
unsafe fn copy_and_wait(
    stream: &Stream,
    span: Span<'_>,
    access: Access,
    to: Place,
    from: Place,
) -> Result<()> {
    let timeline = stream.timeline()?;
    // SAFETY: the span is tracked, and the host memory is not given up before the wait below.
    timeline.submit([span.touch(access)].into_iter(), |raw, on| unsafe {
        raw.copy(on, to, from, span.len)
    })?;
    // SAFETY: `stream` keeps it open, and `submit` has checked that the driver may be called.
    unsafe { timeline.synchronize() }
}
