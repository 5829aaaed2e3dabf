//! Moves bytes between pageable host memory and a device.
//!
//! A device reads and writes only pinned memory at full speed, so the bytes are staged through
//! pinned buffers of the runtime's own. Small uploads use a [ring](ring), and return without waiting
//! for the stream. All else goes through [lanes](lanes), several at once for a large copy.

pub(crate) mod file;
mod host_copy;
mod lanes;
mod pieces;
mod plan;
mod ring;
mod stage;

use std::mem::MaybeUninit;
use std::sync::Arc;

use lanes::Lanes;
use ring::Ring;

use crate::device::{Attachment, Slot};
use crate::memory::Span;
use crate::order::{Access, Timeline};
use crate::sync::spin_until;
use crate::value::Place;
use crate::{Device, Result};

/// A device's pinned staging buffers, 64 MiB at most, allocated as they are first needed.
struct Staging {
    ring: Ring,
    lanes: Lanes,
}

impl Attachment for Staging {
    const SLOT: Slot = Slot::Staging;

    fn new(device: &Device) -> Self {
        Self { ring: Ring::new(device.context()), lanes: Lanes::new(device.context()) }
    }
}

/// Staging.
impl Device {
    /// Bytes of pinned memory that uploads and downloads have set aside, 64 MiB at most.
    pub fn staging_bytes(&self) -> usize {
        let Staging { ring, lanes } = self.attachment();
        ring.reserved() + lanes.reserved()
    }
}

/// Enqueues a copy of `from` into a span of the same length, and is done with `from` on return.
///
/// The timeline is of `device`, reaches the span, and is kept open by the caller.
pub(crate) fn upload(
    device: &Device,
    timeline: &Arc<Timeline>,
    to: Span<'_>,
    from: &[u8],
) -> Result<()> {
    assert_eq!(to.len, from.len());
    let Staging { ring, lanes } = device.attachment();
    let is_small = from.len() <= ring::LARGEST;
    let done = if is_small { ring.upload(timeline, to, from)? } else { 0 };
    let (to, from) = (to.part(done, to.len - done), &from[done..]);
    let stages = is_small || !device.info().direct_host_copies;
    if from.is_empty() || stages && pieces::upload(lanes, timeline, to, from)? {
        return Ok(());
    }
    let from = Place::Host(from.as_ptr().cast_mut());
    // SAFETY: `from` is borrowed for the call, and is as long as the span.
    unsafe { copy_and_wait(timeline, to, Access::Write, to.address().place(), from) }
}

/// Copies a span into `to`, which has the same length. On success all of `to` is initialised.
///
/// The timeline is as for [`upload`].
pub(crate) fn download(
    device: &Device,
    timeline: &Arc<Timeline>,
    to: &mut [MaybeUninit<u8>],
    from: Span<'_>,
) -> Result<()> {
    assert_eq!(to.len(), from.len);
    let Staging { lanes, .. } = device.attachment();
    if !device.info().direct_host_copies && pieces::download(lanes, timeline, to, from)? {
        return Ok(());
    }
    let to = Place::Host(to.as_mut_ptr().cast());
    // SAFETY: `to` is borrowed for the call, and is as long as the span.
    unsafe { copy_and_wait(timeline, from, Access::Read, to, from.address().place()) }
}

/// Copies within host memory, on several threads if that pays. The lengths are equal.
pub(crate) fn copy_on_host(device: &Device, to: &mut [MaybeUninit<u8>], from: &[u8]) {
    pieces::copy_on_host(&device.attachment::<Staging>().lanes, to, from);
}

/// Leaves the copy to the backend: for devices that need no staging, and when there is none free.
///
/// # Safety
/// One end is the span, and the other is host memory of that length which is valid for the call.
unsafe fn copy_and_wait(
    timeline: &Arc<Timeline>,
    span: Span<'_>,
    access: Access,
    to: Place,
    from: Place,
) -> Result<()> {
    // SAFETY: the span is tracked, and the host memory is not given up before the copy has ended.
    let count = timeline.submit([span.touch(access)].into_iter(), |raw, on| unsafe {
        raw.copy(on, to, from, span.len)
    })?;
    // SAFETY: the caller keeps the stream open, and `submit` has checked that it may be called.
    unsafe { timeline.synchronize() }.inspect_err(|_| {
        // A wait can fail while the copy still runs, and the caller is about to give up its memory.
        let copy = timeline.position(count);
        spin_until(|| copy.has_ended());
    })
}
