//! Small uploads: the bytes are set down in a pinned ring, and the call returns at once.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::host_memory::copy;
use super::stage::Stage;
use crate::Result;
use crate::driver::Driver;
use crate::memory::{Space, Span, Supply};
use crate::order::{Access, Timeline};
use crate::sync::Mutex;

/// The largest upload that counts as small.
pub(super) const LARGEST: usize = 1 << 20;
const STAGE: usize = 1 << 20;
/// Uploads wait for the device only when this much of them is unfinished.
const CAPACITY: usize = 16 * STAGE;
/// A longer upload is cut into pieces, so that the device reads one while the next is set down.
const PIECE: usize = 256 << 10;
/// Below this, the device gets the bytes sooner from the cache than by way of memory.
const STREAMED: usize = 24 << 10;

pub(super) struct Ring {
    supply: Arc<Supply>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The stage being filled, and how much of it is given out.
    current: Option<(Arc<Stage>, usize)>,
    /// Oldest first. An upload that has not yet queued its copy holds a second reference.
    full: VecDeque<Arc<Stage>>,
}

impl Ring {
    pub(super) fn new(driver: &Arc<Driver>) -> Self {
        Self { supply: Supply::new(driver, Space::Pinned, CAPACITY), state: Mutex::default() }
    }

    pub(super) fn reserved(&self) -> usize {
        self.supply.reserved.load(Relaxed)
    }

    /// Gives `false` where no memory can be pinned.
    pub(super) fn upload(
        &self,
        timeline: &Arc<Timeline>,
        to: Span<'_>,
        from: &[u8],
    ) -> Result<bool> {
        for (index, piece) in from.chunks(PIECE).enumerate() {
            let Some((stage, offset)) = self.reserve(piece.len())? else { return Ok(false) };
            let bytes = stage.bytes(offset, piece.len());
            // SAFETY: these bytes are reserved for this piece until the stage
            // has no other holder and its copies have passed.
            unsafe {
                copy(bytes, piece.as_ptr(), piece.len(), piece.len() >= STREAMED);
                stage.queue(
                    timeline,
                    offset,
                    to.part(index * PIECE, piece.len()),
                    Access::Write,
                )?;
            }
        }
        Ok(true)
    }

    fn reserve(&self, len: usize) -> Result<Option<(Arc<Stage>, usize)>> {
        loop {
            let mut state = self.state.lock();
            if let Some((stage, used)) = &mut state.current {
                // Pages that were used just now are still in the host's and the device's caches.
                if Arc::get_mut(stage).is_some_and(|own| own.pending.get_mut().are_behind(None)) {
                    *used = 0;
                }
                if len <= STAGE - *used {
                    let offset = *used;
                    *used += len.next_multiple_of(64);
                    return Ok(Some((Arc::clone(stage), offset)));
                }
            }
            let filled = state.current.take();
            state.full.extend(filled.map(|(stage, _)| stage));
            drop(state);

            let Some(empty) = self.empty_stage()? else {
                if self.reserved() == 0 {
                    return Ok(None);
                }
                // It never waits for one stage in particular, whose stream may be held up for good.
                std::thread::sleep(Duration::from_micros(50));
                continue;
            };
            let mut state = self.state.lock();
            match state.current {
                None => state.current = Some((empty, 0)),
                Some(_) => state.full.push_front(empty),
            }
        }
    }

    /// A stage whose copies have finished, or else a new one.
    fn empty_stage(&self) -> Result<Option<Arc<Stage>>> {
        let count = self.state.lock().full.len();
        for _ in 0..count {
            let Some(mut stage) = self.state.lock().full.pop_front() else { break };
            if Arc::get_mut(&mut stage).is_some() && stage.poll()? {
                return Ok(Some(stage));
            }
            self.state.lock().full.push_back(stage);
        }
        Ok(Stage::new(&self.supply, STAGE)?.map(Arc::new))
    }
}
