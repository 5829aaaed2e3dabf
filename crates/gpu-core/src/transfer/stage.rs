//! A staging buffer: pinned memory that copies pass through.

use std::mem;
use std::sync::Arc;

use crate::allocator::{Segment, Supply};
use crate::memory::Span;
use crate::order::{Access, Positions, Timeline};
use crate::sync::Mutex;
use crate::value::Place;
use crate::{ErrorKind, Result};

pub(super) struct Stage {
    memory: Arc<Memory>,
    /// Its part of the memory.
    offset: usize,
    len: usize,
    /// The queued copies that use it.
    pub(super) pending: Mutex<Positions>,
}

/// One pinned allocation, which one or more stages divide among them.
struct Memory {
    supply: Arc<Supply>,
    segment: Segment,
    /// The queued copies of the stages that are gone.
    pending: Mutex<Positions>,
}

impl Stage {
    /// Makes `count` stages of `len` bytes. It makes none at the supply's limit, or where the
    /// machine can pin no more.
    pub(super) fn allocate(supply: &Arc<Supply>, count: usize, len: usize) -> Result<Vec<Self>> {
        let segment = match (supply.room() >= count * len).then(|| supply.obtain(count * len)) {
            Some(Ok(segment)) => segment,
            Some(Err(error)) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
            _ => return Ok(Vec::new()),
        };
        let (supply, pending) = (Arc::clone(supply), Mutex::default());
        let memory = Arc::new(Memory { supply, segment, pending });
        let stage = |index| Self {
            memory: Arc::clone(&memory),
            offset: index * len,
            len,
            pending: Mutex::default(),
        };
        Ok((0..count).map(stage).collect())
    }

    /// The host's address of `len` bytes at `offset`.
    pub(super) fn bytes(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset + len <= self.len);
        let host = self.memory.segment.start().offset(self.offset + offset).on_host();
        host.map_or(std::ptr::null_mut(), std::ptr::NonNull::as_ptr)
    }

    /// Enqueues a copy from the stage into `span` for [`Access::Write`], or the other way, and gives
    /// its count on the timeline.
    ///
    /// # Safety
    /// Until the copy has completed, nothing else uses that many bytes at `offset`.
    pub(super) unsafe fn enqueue(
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
        self.pending.lock().add(timeline.position(count));
        Ok(count)
    }
}

/// Asks the driver how far the copies in `pending` have come. Only on the caller's own stream is an
/// event recorded for that, since on another the call could block behind a full queue.
pub(super) fn refresh(pending: impl IntoIterator<Item = Positions>, own: &Timeline) -> Result<()> {
    let (own, others): (Vec<_>, _) =
        pending.into_iter().flatten().partition(|it| it.timeline.id == own.id);
    let oldest = own.iter().filter(|it| !it.is_complete()).min_by_key(|it| it.count);
    if !oldest.map_or(Ok(false), |position| position.poll())? {
        Positions::refresh(others);
    }
    Ok(())
}

impl Drop for Stage {
    fn drop(&mut self) {
        if !self.memory.supply.context.is_forked() {
            self.memory.pending.lock().merge(mem::take(self.pending.get_mut()));
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the segment is this value's own, and every copy that uses it is noted.
        unsafe { self.supply.release(self.segment, mem::take(self.pending.get_mut())) }
    }
}
