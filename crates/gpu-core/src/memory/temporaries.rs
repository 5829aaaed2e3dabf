//! The memory from which several graphs take their temporaries.
//!
//! A temporary is an allocation of its own over a part of a chunk. Every replay counts as writing
//! all chunks and all parts that still have a buffer, so replays never overlap with each other, or
//! with other work on such a buffer.

use std::collections::BTreeMap;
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
    /// The length and the allocation of each part, by its offset.
    parts: BTreeMap<usize, (usize, Arc<Allocation>)>,
}

impl Chunk {
    fn span(&self) -> Span<'_> {
        Slice::from(&self.memory).span()
    }

    /// Frees the parts whose buffers are gone. The chunk takes over the work that is pending on them.
    fn reclaim(&mut self, timeline: &Arc<Timeline>) -> Result<()> {
        let is_gone =
            |(_, (_, part)): &(&usize, &(usize, Arc<Allocation>))| Arc::strong_count(part) == 1;
        let gone: Vec<_> = self.parts.iter().filter(is_gone).map(|(&offset, _)| offset).collect();
        for offset in gone {
            let (len, allocation) = &self.parts[&offset];
            let spans = [self.span(), Span { allocation, offset: 0, len: *len }];
            timeline.submit(spans.map(|it| it.touch(Access::Write)).into_iter(), |_, _| Ok(()))?;
            self.parts.remove(&offset);
        }
        Ok(())
    }

    /// The lowest offset at which `len` bytes are free.
    fn first_fit(&self, len: usize) -> Option<usize> {
        let mut start = 0;
        for (&offset, (size, _)) in &self.parts {
            if offset - start >= len {
                break;
            }
            start = (offset + size).next_multiple_of(ALIGNMENT);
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
                chunks.push(Chunk { memory, parts: BTreeMap::new() });
                (chunks.len() - 1, 0)
            }
        };
        let chunk = &mut chunks[index];
        chunk.memory.resize(chunk.memory.len().max(offset + len))?;
        let whole = chunk.span().allocation;
        let (address, pending) = (whole.address.offset(offset), whole.usage().all_work());
        let origin = Origin::Temporary { pool: self.id, _chunk: Arc::clone(whole) };
        let part = Allocation::inheriting(&self.device, address, len, origin, pending);
        chunk.parts.insert(offset, (len, Arc::clone(&part)));
        Ok(part)
    }

    /// Lends all the memory that a replay may write. The pool does not change meanwhile.
    pub(crate) fn with_spans<R>(&self, call: impl FnOnce(Vec<Span<'_>>) -> R) -> R {
        let (chunks, mut spans) = (self.chunks.lock(), Vec::new());
        for chunk in chunks.iter() {
            spans.push(chunk.span());
            spans.extend(chunk.parts.values().map(|(len, it)| Span {
                allocation: it,
                offset: 0,
                len: *len,
            }));
        }
        call(spans)
    }
}
