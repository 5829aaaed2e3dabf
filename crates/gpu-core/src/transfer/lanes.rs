//! The staging buffers and threads that large copies share. A lane is one such buffer, which one
//! thread fills or empties.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::stage::{self, Stage};
use crate::Result;
use crate::allocator::{Space, Supply};
use crate::order::{Context, Timeline};
use crate::sync::Mutex;

/// The bytes of one lane.
pub(super) const LANE: usize = 4 << 20;
/// One core copies about a tenth as fast as the bus carries.
const MOST_LANES: usize = 12;

pub(super) struct Lanes {
    supply: Arc<Supply>,
    free: Mutex<Vec<Stage>>,
    helpers: OnceLock<Option<ThreadPool>>,
    helpers_are_taken: AtomicBool,
}

/// A lane on loan. Copies of the borrower's own stream may still be pending on it.
pub(super) struct Lane<'a> {
    lanes: &'a Lanes,
    stage: Option<Stage>,
}

/// The sole use of the helper threads.
pub(super) struct Helpers<'a> {
    lanes: &'a Lanes,
    pub(super) threads: &'a ThreadPool,
}

impl Lanes {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self {
            supply: Supply::new(context, Space::Pinned, MOST_LANES * LANE),
            free: Mutex::default(),
            helpers: OnceLock::new(),
            helpers_are_taken: AtomicBool::new(false),
        }
    }

    pub(super) fn reserved(&self) -> usize {
        self.supply.reserved()
    }

    /// An idle lane, else a new one, else one that only `timeline` keeps busy. A copy never waits
    /// for another stream's sake.
    pub(super) fn take(&self, timeline: &Timeline) -> Result<Option<Lane<'_>>> {
        let lend = |stage| Lane { lanes: self, stage: Some(stage) };
        let behind = |timeline| {
            let mut free = self.free.lock();
            let is_behind = |stage: &mut Stage| stage.pending.get_mut().need_no_wait_on(timeline);
            let index = free.iter_mut().rposition(is_behind)?;
            Some(lend(free.remove(index)))
        };
        if let Some(lane) = behind(None) {
            return Ok(Some(lane));
        }
        let pending: Vec<_> =
            self.free.lock().iter_mut().map(|stage| stage.pending.get_mut().clone()).collect();
        stage::refresh(pending, timeline)?;
        if let Some(lane) = behind(None) {
            return Ok(Some(lane));
        }
        Ok(Stage::allocate(&self.supply, 1, LANE)?
            .pop()
            .map(lend)
            .or_else(|| behind(Some(timeline))))
    }

    /// The helper threads, unless another copy has them or there are no cores for any.
    pub(super) fn helpers(&self) -> Option<Helpers<'_>> {
        let threads = self.helpers.get_or_init(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let count = Some(cores.min(MOST_LANES) - 1).filter(|&count| count > 0)?;
            let builder = ThreadPoolBuilder::new().num_threads(count);
            builder.thread_name(|index| format!("gpu-copy-{index}")).build().ok()
        });
        let threads = threads.as_ref()?;
        let was_taken = self.helpers_are_taken.swap(true, Ordering::Acquire);
        (!was_taken).then(|| Helpers { lanes: self, threads })
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        if self.supply.context.is_forked() {
            std::mem::forget(self.helpers.take());
        }
    }
}

impl std::ops::Deref for Lane<'_> {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        self.stage.as_ref().unwrap_or_else(|| unreachable!("only `drop` takes the stage"))
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.lanes.free.lock().extend(self.stage.take());
    }
}

impl Drop for Helpers<'_> {
    fn drop(&mut self) {
        self.lanes.helpers_are_taken.store(false, Ordering::Release);
    }
}
