//! A stream's count of operations, and the events that mark places in it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{self, Ordering};

use super::Point;
use crate::Result;
use crate::driver::{Driver, Frees, Recorded};
use crate::raw::Keeper;
use crate::sync::modelled::{AtomicU64, Mutex};
use crate::value::RawStream;

/// How many marks gather before the driver is asked which have passed.
const PRUNE_MARKS_AT: usize = 64;
/// How many other streams a queue remembers having waited for. Forgetting costs one more wait.
const REMEMBERED_WAITS: usize = 32;

/// The ordering state of one stream. Points keep it alive after the stream is gone.
pub(crate) struct Timeline {
    /// Never zero, and never reused.
    pub(crate) id: u64,
    pub(crate) driver: Arc<Driver>,
    /// Live until [`close`](Self::close) has set `passed` to its maximum.
    pub(crate) raw: RawStream,
    pub(super) queue: Mutex<Queue>,
    /// Operations that the driver has accepted. It changes only under the queue's lock.
    pub(super) queued: AtomicU64,
    /// Operations known to have finished.
    passed: AtomicU64,
    marks: Mutex<Marks>,
}

/// What a stream is already ordered after, as a count for each other timeline's id.
#[derive(Default)]
pub(super) struct Queue(VecDeque<(u64, u64)>);

impl Queue {
    pub(super) fn has_waited_for(&self, point: &Point) -> bool {
        self.0.iter().any(|&(id, count)| id == point.timeline.id && count >= point.count)
    }

    pub(super) fn note_wait(&mut self, id: u64, count: u64) {
        self.0.retain(|&(known, _)| known != id);
        self.0.truncate(REMEMBERED_WAITS - 1);
        self.0.push_front((id, count));
    }
}

/// An event recorded after at least `count` operations.
#[derive(Clone)]
pub(super) struct Mark {
    pub(super) count: u64,
    pub(super) event: Arc<Recorded>,
}

struct Marks {
    /// By ascending count.
    list: VecDeque<Mark>,
    prune_at: usize,
}

impl Timeline {
    pub(crate) fn open(driver: &Arc<Driver>, priority: u32) -> Result<Arc<Self>> {
        debug_assert!(priority < driver.info.stream_priorities.max(1));
        // SAFETY: `Device::stream_with_priority` has brought the priority into range.
        Ok(Self::on(driver, driver.call(|raw| unsafe { raw.create_stream(priority) })?))
    }

    /// The stream is live until the timeline is closed.
    pub(crate) fn on(driver: &Arc<Driver>, raw: RawStream) -> Arc<Self> {
        static NEXT_ID: atomic::AtomicU64 = atomic::AtomicU64::new(1);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            driver: Arc::clone(driver),
            raw,
            queue: Mutex::default(),
            queued: AtomicU64::new(0),
            passed: AtomicU64::new(0),
            marks: Mutex::new(Marks { list: VecDeque::new(), prune_at: PRUNE_MARKS_AT }),
        })
    }

    /// Destroys the stream once its work has ended, or drops its keeper if it has one. Nothing more
    /// may be queued.
    pub(crate) fn close(self: &Arc<Self>, keeper: Option<Keeper>) {
        let timeline = Arc::clone(self);
        self.driver.release_after(self.end().into(), Frees::Other, move |raw| {
            timeline.note_passed(u64::MAX);
            if keeper.is_some() {
                return Ok(());
            }
            // SAFETY: its work has ended, and with every point passed nothing uses the handle.
            unsafe { raw.destroy_stream(timeline.raw) }
        });
    }

    /// The point after all that is queued so far.
    pub(crate) fn end(self: &Arc<Self>) -> Point {
        self.point(self.queued.load(Ordering::Acquire))
    }

    pub(crate) fn point(self: &Arc<Self>, count: u64) -> Point {
        Point { timeline: Arc::clone(self), count }
    }

    #[inline]
    pub(super) fn passed(&self) -> u64 {
        self.passed.load(Ordering::Acquire)
    }

    pub(super) fn note_passed(&self, count: u64) {
        self.retire(&mut self.marks.lock(), count);
    }

    fn retire(&self, marks: &mut Marks, count: u64) {
        if count > self.passed() {
            self.passed.store(count, Ordering::Release);
        }
        while marks.list.front().is_some_and(|mark| mark.count <= count) {
            marks.list.pop_front();
        }
    }

    /// The first mark at or after `count`, recorded now if there is none, or `None` if that point
    /// has passed. The caller may call the driver.
    pub(super) fn mark(&self, count: u64) -> Result<Option<Mark>> {
        if self.passed() >= count {
            return Ok(None);
        }
        let mut marks = self.marks.lock();
        if marks.list.len() >= marks.prune_at {
            self.prune(&mut marks);
        }
        if self.passed() >= count {
            return Ok(None);
        }
        if marks.list.back().is_some_and(|last| last.count >= count) {
            return Ok(marks
                .list
                .get(marks.list.partition_point(|mark| mark.count < count))
                .cloned());
        }
        // Read before the record, so that the event covers at least this much.
        let count = self.queued.load(Ordering::Acquire);
        // SAFETY: closing passes every point under this lock first, so the stream is live.
        let event = Arc::new(unsafe { Recorded::on(&self.driver, self.raw, false) }?);
        let mark = Mark { count, event };
        marks.list.push_back(mark.clone());
        Ok(Some(mark))
    }

    /// Keeps the marks of a stream that nobody waits for in proportion to its unfinished work.
    fn prune(&self, marks: &mut Marks) {
        let middle = marks.list[marks.list.len() / 2].clone();
        // SAFETY: the mark keeps its event alive, and the caller may call the driver.
        if let Ok(true) = unsafe { self.driver.raw().query_event(middle.event.raw()) } {
            self.retire(marks, middle.count);
        }
        marks.prune_at = (marks.list.len() + marks.list.len() / 2).max(PRUNE_MARKS_AT);
    }

    /// Whether all queued work has finished. The caller may call the driver.
    pub(crate) fn is_idle(&self) -> Result<bool> {
        let mut marks = self.marks.lock();
        if self.passed() == u64::MAX {
            return Ok(true);
        }
        let count = self.queued.load(Ordering::Acquire);
        // SAFETY: closing passes every point under this lock first, so the stream is live.
        let idle = self.driver.noted(unsafe { self.driver.raw().query_stream(self.raw) })?;
        if idle {
            self.retire(&mut marks, count);
        }
        Ok(idle)
    }

    /// Waits for all queued work, even on a device that has faulted.
    ///
    /// # Safety
    /// The stream is not closed before this returns, and the caller may call the driver.
    pub(crate) unsafe fn synchronize(&self) -> Result<()> {
        let count = self.queued.load(Ordering::Acquire);
        // SAFETY: the caller's promise.
        self.driver.noted(unsafe { self.driver.raw().synchronize_stream(self.raw) })?;
        self.note_passed(count);
        self.driver.unless_failed(Ok(()))
    }
}
