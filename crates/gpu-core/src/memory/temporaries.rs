//! The memory from which several graphs take their temporaries.
//!
//! A temporary is an allocation of its own over a part of a chunk. Every replay counts as writing
//! all chunks and all parts that still have a buffer, so replays never overlap with each other, or
//! with other work on such a buffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Allocation, GrowableBuffer, Origin, Slice, Span};
use crate::allocator::Space;
use crate::order::{Access, Timeline};
use crate::sync::Mutex;
use crate::value::ALIGNMENT;
use crate::{Device, Result};

pub(crate) struct SharedTemporaries {
    pub(crate) device: Device,
    id: u64,
    /// With virtual memory there is only one, which grows in place.
    chunks: Mutex<Vec<Chunk>>,
}

struct Chunk {
    memory: GrowableBuffer<u8>,
    /// By offset.
    parts: Vec<Part>,
}

struct Part {
    offset: usize,
    len: usize,
    allocation: Arc<Allocation>,
}

impl Part {
    fn span(&self) -> Span<'_> {
        Span { allocation: &self.allocation, offset: 0, len: self.len }
    }
}

impl Chunk {
    fn span(&self) -> Span<'_> {
        Slice::from(&self.memory).span()
    }

    /// Frees the parts whose buffers are gone. The chunk takes over the work that is pending on them.
    fn reclaim(&mut self, timeline: &Arc<Timeline>) -> Result<()> {
        for index in (0..self.parts.len()).rev() {
            if Arc::strong_count(&self.parts[index].allocation) == 1 {
                let touches =
                    [self.span(), self.parts[index].span()].map(|it| it.touch(Access::Write));
                timeline.submit(touches.into_iter(), |_, _| Ok(()))?;
                self.parts.remove(index);
            }
        }
        Ok(())
    }

    /// The lowest offset at which `len` bytes are free.
    fn first_fit(&self, len: usize) -> Option<usize> {
        let mut start = 0;
        for part in &self.parts {
            if part.offset - start >= len {
                break;
            }
            start = (part.offset + part.len).next_multiple_of(ALIGNMENT);
        }
        (self.memory.capacity().saturating_sub(start) >= len).then_some(start)
    }
}

impl SharedTemporaries {
    pub(crate) fn new(device: &Device) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { device: device.clone(), id: NEXT_ID.fetch_add(1, Relaxed), chunks: Mutex::default() }
    }

    pub(crate) fn has(&self, allocation: &Allocation) -> bool {
        matches!(allocation.origin, Origin::Temporary { pool, .. } if pool == self.id)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.chunks.lock().iter().map(|chunk| chunk.memory.len()).sum()
    }

    /// Allocates `len` bytes, not zero. `timeline` is an ordinary stream's, which the caller keeps open.
    pub(crate) fn alloc(&self, len: usize, timeline: &Arc<Timeline>) -> Result<Arc<Allocation>> {
        let mut chunks = self.chunks.lock();
        chunks.iter_mut().try_for_each(|chunk| chunk.reclaim(timeline))?;
        let fit = |(index, chunk): (usize, &Chunk)| Some((index, chunk.first_fit(len)?));
        let (index, offset) = match chunks.iter().enumerate().find_map(fit) {
            Some(place) => place,
            None => {
                let is_mapped = self.device.cache(Space::Device).maps_pages();
                let room = if is_mapped { self.device.info().total_memory as usize } else { 0 };
                let memory = self.device.growable(len.max(room))?;
                chunks.push(Chunk { memory, parts: Vec::new() });
                (chunks.len() - 1, 0)
            }
        };
        let chunk = &mut chunks[index];
        chunk.memory.resize(chunk.memory.len().max(offset + len))?;
        let whole = chunk.span().allocation;
        let (address, pending) = (whole.address.offset(offset), whole.usage().all_work());
        let origin = Origin::Temporary { pool: self.id, _chunk: Arc::clone(whole) };
        let part = Allocation::inheriting(&self.device, address, len, origin, pending);
        let index = chunk.parts.partition_point(|other| other.offset < offset);
        chunk.parts.insert(index, Part { offset, len, allocation: Arc::clone(&part) });
        Ok(part)
    }

    /// Lends all the memory that a replay may write. The pool does not change meanwhile.
    pub(crate) fn with_spans<R>(&self, call: impl FnOnce(Vec<Span<'_>>) -> R) -> R {
        let (chunks, mut spans) = (self.chunks.lock(), Vec::new());
        for chunk in chunks.iter() {
            spans.push(chunk.span());
            spans.extend(chunk.parts.iter().map(Part::span));
        }
        call(spans)
    }
}
