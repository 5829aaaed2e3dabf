//! A piece of pinned memory that copies pass through.

use std::mem;
use std::sync::Arc;

use crate::memory::{Segment, Span, Supply};
use crate::order::{Access, Points, Timeline};
use crate::sync::Mutex;
use crate::value::Place;
use crate::{ErrorKind, Result};

pub(super) struct Stage {
    supply: Arc<Supply>,
    segment: Segment,
    /// The queued copies that use it.
    pub(super) pending: Mutex<Points>,
}

impl Stage {
    /// Gives `None` at the supply's limit, or where the machine can pin no more.
    pub(super) fn new(supply: &Arc<Supply>, len: usize) -> Result<Option<Self>> {
        if supply.room() < len {
            return Ok(None);
        }
        match supply.obtain(len) {
            Ok(segment) => {
                Ok(Some(Self { supply: Arc::clone(supply), segment, pending: Mutex::default() }))
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The host's address of `len` bytes at `offset`.
    pub(super) fn bytes(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= self.segment.len);
        let host = self.segment.start().offset(offset).on_host();
        host.map_or(std::ptr::null_mut(), std::ptr::NonNull::as_ptr)
    }

    /// Queues a copy from the stage into `span` for [`Access::Write`], or the other way, and gives
    /// its count on the timeline.
    ///
    /// # Safety
    /// Until the copy has passed, nothing else uses that many bytes at `offset`.
    pub(super) unsafe fn queue(
        &self,
        timeline: &Arc<Timeline>,
        offset: usize,
        span: Span<'_>,
        access: Access,
    ) -> Result<u64> {
        let (stage, memory) = (Place::Host(self.bytes(offset, span.len)), span.address().place());
        let (to, from) = if access == Access::Write { (memory, stage) } else { (stage, memory) };
        // SAFETY: the span is tracked, and the stage is freed only after what is noted as pending.
        let count = timeline.submit([span.touch(access)].into_iter(), |raw, on| unsafe {
            raw.copy(on, to, from, span.len)
        })?;
        self.pending.lock().add(timeline.point(count));
        Ok(count)
    }

    /// Asks the driver whether every queued copy has finished.
    pub(super) fn poll(&self) -> Result<bool> {
        let pending = self.pending.lock().clone();
        pending.poll()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // SAFETY: the segment is this stage's own, and every copy that uses it is noted.
        unsafe { self.supply.release(self.segment, mem::take(self.pending.get_mut())) }
    }
}
