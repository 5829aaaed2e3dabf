//! Small uploads. Their bytes are staged in pinned memory, so the call returns without waiting.
//!
//! The memory is divided into chunks, and each stream fills chunks of its own. So a stream that is
//! held up keeps only the chunks that it has filled, and no upload ever waits for another stream.

use std::sync::Arc;

use super::host_copy::copy;
use super::stage::{self, Stage};
use crate::Result;
use crate::allocator::{Space, Supply};
use crate::memory::Span;
use crate::order::{Access, Context, Position, Positions, Timeline};
use crate::sync::Mutex;

/// The largest upload that counts as small.
pub(super) const LARGEST: usize = 1 << 20;
/// A longer upload takes several chunks, so that the device reads one while the next is filled.
const CHUNK: usize = 256 << 10;
const CHUNKS: usize = 64;
const CHUNKS_PER_ALLOCATION: usize = 4;
/// Below this, the device gets the bytes sooner from the processor's cache than from memory.
const STREAMED: usize = 24 << 10;

pub(super) struct Ring {
    supply: Arc<Supply>,
    /// The one that was taken or used last comes last.
    chunks: Mutex<Vec<Chunk>>,
}

struct Chunk {
    /// An upload that has not yet enqueued its copy holds a second reference.
    stage: Arc<Stage>,
    used: usize,
    /// The id of the timeline that fills it.
    stream: u64,
}

impl Chunk {
    fn is_idle(&mut self) -> bool {
        Arc::get_mut(&mut self.stage).is_some_and(|it| it.pending.get_mut().need_no_wait_on(None))
    }

    fn take(&mut self, len: usize) -> Option<(Arc<Stage>, usize)> {
        let offset = Some(self.used).filter(|used| len <= CHUNK - used)?;
        self.used += len.next_multiple_of(64);
        Some((Arc::clone(&self.stage), offset))
    }
}

impl Ring {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self {
            supply: Supply::new(context, Space::Pinned, CHUNKS * CHUNK),
            chunks: Mutex::default(),
        }
    }

    pub(super) fn reserved(&self) -> usize {
        self.supply.reserved()
    }

    /// Tells how many bytes it has staged. That is fewer than all where other streams hold the ring.
    pub(super) fn upload(
        &self,
        timeline: &Arc<Timeline>,
        to: Span<'_>,
        from: &[u8],
    ) -> Result<usize> {
        for (done, piece) in (0..).step_by(CHUNK).zip(from.chunks(CHUNK)) {
            let Some((stage, offset)) = self.reserve(timeline, piece.len())? else {
                return Ok(done);
            };
            let bytes = stage.bytes(offset, piece.len());
            // SAFETY: these bytes are reserved for this piece until the stage has no other holder
            // and its copies have completed.
            unsafe {
                copy(bytes, piece.as_ptr(), piece.len(), piece.len() >= STREAMED);
                stage.enqueue(timeline, offset, to.part(done, piece.len()), Access::Write)?;
            }
        }
        Ok(from.len())
    }

    fn reserve(&self, timeline: &Timeline, len: usize) -> Result<Option<(Arc<Stage>, usize)>> {
        loop {
            if let Some(room) = self.take_ready(timeline.id, len) {
                return Ok(Some(room));
            }
            stage::refresh(self.pending(|_| true), timeline)?;
            if let Some(room) = self.take_ready(timeline.id, len) {
                return Ok(Some(room));
            }
            let new = Stage::allocate(&self.supply, CHUNKS_PER_ALLOCATION, CHUNK)?;
            if !new.is_empty() {
                let chunk = |stage| Chunk { stage: Arc::new(stage), used: 0, stream: 0 };
                self.chunks.lock().extend(new.into_iter().map(chunk));
            } else if let Some(oldest) = self.oldest_if_hoarding(timeline.id) {
                oldest.wait()?;
            } else {
                return Ok(self.chunks.lock().iter_mut().find_map(|chunk| chunk.take(len)));
            }
        }
    }

    /// Room in the stream's current chunk, or else in an idle one.
    fn take_ready(&self, stream: u64, len: usize) -> Option<(Arc<Stage>, usize)> {
        let mut chunks = self.chunks.lock();
        if let Some(current) = chunks.iter_mut().rfind(|chunk| chunk.stream == stream) {
            // Pages that were used just now are still in the host's and the device's caches.
            if current.is_idle() {
                current.used = 0;
            }
            if let Some(room) = current.take(len) {
                return Some(room);
            }
        }
        let index = chunks.iter_mut().rposition(Chunk::is_idle)?;
        let Chunk { stage, .. } = chunks.remove(index);
        chunks.push(Chunk { stage, used: 0, stream });
        chunks.last_mut()?.take(len)
    }

    fn pending(&self, filter: impl Fn(&&Chunk) -> bool) -> Vec<Positions> {
        let chunks = self.chunks.lock();
        chunks.iter().filter(filter).map(|chunk| chunk.stage.pending.lock().clone()).collect()
    }

    /// The stream's oldest unfinished copy, if its unfinished copies fill half of the ring.
    fn oldest_if_hoarding(&self, stream: u64) -> Option<Position> {
        let own = self.pending(|chunk| chunk.stream == stream).into_iter().flatten();
        let own: Vec<_> = own.filter(|it| it.timeline.id == stream && !it.is_complete()).collect();
        let is_hoarding = 2 * own.len() * CHUNK >= self.reserved();
        own.into_iter().min_by_key(|position| position.count).filter(|_| is_hoarding)
    }
}
