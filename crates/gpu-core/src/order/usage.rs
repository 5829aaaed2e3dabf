//! What queued work does to one allocation.
//!
//! Most allocations are only ever used by one stream. That stream becomes the allocation's *home*,
//! and its queue lock then guards two plain counters, so a launch takes no lock for each buffer.
//! Use from elsewhere *evicts* the allocation, after which its own lock guards a full history.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Point, Points, Timeline};
use crate::Result;
use crate::sync::modelled::{AtomicU64, Mutex, MutexGuard};

/// For how many uses after it last crossed streams an allocation has events recorded eagerly.
const EAGER_USES: u32 = 64;
const NO_HOME: u64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    Read,
}

/// One use of one allocation.
#[derive(Clone, Copy)]
pub(crate) struct Touch<'a> {
    pub(crate) usage: &'a Usage,
    pub(crate) access: Access,
}

#[derive(Default)]
pub(crate) struct Usage {
    /// The id of the home timeline. It changes under both that timeline's queue lock and `history`.
    home: AtomicU64,
    /// The home timeline's count after its last write, or zero for none.
    home_write: AtomicU64,
    /// Its count after its last use of either kind.
    home_use: AtomicU64,
    /// The id of a timeline that could use the memory with no wait. It is only a hint.
    sole_user: AtomicU64,
    history: Mutex<History>,
}

#[derive(Default)]
pub(super) struct History {
    /// While it is set, every point below is ordered before this timeline's next work.
    home: Option<Arc<Timeline>>,
    /// The last write, or all that an earlier owner of the memory left pending.
    writes: Points,
    /// Whether `writes` is this owner's.
    is_written: bool,
    pub(super) reads: Points,
    pub(super) eager_uses: u32,
}

impl History {
    /// The points that an access must come after. One on a device that has faulted counts only if
    /// it was to write the contents, and then makes the access fail.
    pub(super) fn conflicts(&self, access: Access) -> impl Iterator<Item = &Point> {
        let writes = self.writes.iter().filter(|point| self.is_written || !point.is_void());
        let reads =
            self.reads.iter().filter(move |point| access == Access::Write && !point.is_void());
        writes.chain(reads)
    }

    /// Notes an access that has been ordered after its conflicts.
    pub(super) fn note(&mut self, access: Access, point: Point) {
        match access {
            Access::Write => {
                (self.writes, self.reads, self.is_written) =
                    (point.into(), Points::default(), true);
            }
            Access::Read => self.reads.add(point),
        }
    }

    pub(super) fn note_crossing(&mut self) {
        self.eager_uses = EAGER_USES;
    }

    pub(super) fn has_home(&self) -> bool {
        self.home.is_some()
    }
}

impl Usage {
    /// The usage of memory whose earlier owner left `pending` unfinished, taken for `timeline`.
    #[inline]
    pub(crate) fn after(pending: Points, timeline: Option<&Timeline>) -> Self {
        let user = timeline.filter(|_| pending.are_behind(timeline));
        let sole_user = AtomicU64::new(user.map_or(NO_HOME, |timeline| timeline.id));
        let history = Mutex::new(History { writes: pending, ..History::default() });
        Self { history, sole_user, ..Self::default() }
    }

    #[inline]
    pub(crate) fn sole_user(&self) -> Option<u64> {
        Some(self.sole_user.load(Relaxed)).filter(|&id| id != NO_HOME)
    }

    /// Ends the tracking, and gives what the memory's next use must come after.
    #[inline]
    pub(crate) fn take_pending(&mut self) -> Points {
        let history = self.history.get_mut();
        match history.home.take() {
            Some(timeline) => Point { timeline, count: *self.home_use.get_mut() }.into(),
            None => {
                let mut pending = mem::take(&mut history.writes);
                pending.merge(mem::take(&mut history.reads));
                pending
            }
        }
    }

    /// The answer holds for as long as that timeline's queue is locked.
    #[inline]
    pub(super) fn is_at_home(&self, timeline: &Timeline) -> bool {
        self.home.load(Relaxed) == timeline.id
    }

    /// Notes an access by the home timeline, whose queue is locked.
    #[inline]
    pub(super) fn note_at_home(&self, access: Access, count: u64) {
        self.home_use.store(count, Relaxed);
        if access == Access::Write {
            self.home_write.store(count, Relaxed);
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, History> {
        let history = self.history.lock();
        self.sole_user.store(NO_HOME, Relaxed);
        history
    }

    /// Makes `timeline` the home. Its queue is locked, and it is ordered after all of `history`.
    pub(super) fn settle(&self, history: &mut History, timeline: &Arc<Timeline>) {
        history.home = Some(Arc::clone(timeline));
        self.home_write.store(0, Relaxed);
        self.home.store(timeline.id, Relaxed);
        self.sole_user.store(timeline.id, Relaxed);
    }

    /// Moves the home's counters into the history. The caller holds no lock.
    pub(super) fn evict(&self) {
        let Some(home) = self.lock().home.clone() else { return };
        let _queue = home.queue.lock();
        let mut history = self.lock();
        if self.is_at_home(&home) {
            let (write, last) = (self.home_write.load(Relaxed), self.home_use.load(Relaxed));
            if write != 0 {
                history.note(Access::Write, home.point(write));
            }
            if last != write {
                history.note(Access::Read, home.point(last));
            }
            history.home = None;
            self.home.store(NO_HOME, Relaxed);
        }
    }

    /// Notes an access beside the earlier ones. The caller holds no lock.
    pub(super) fn add(&self, access: Access, point: Point) {
        loop {
            self.evict();
            let mut history = self.lock();
            if !history.has_home() {
                history.is_written |= access == Access::Write;
                let History { writes, reads, .. } = &mut *history;
                return if access == Access::Write { writes } else { reads }.add(point);
            }
        }
    }

    /// The unpassed points that an access by the host must come after. The caller's borrow keeps
    /// conflicting work from being queued meanwhile.
    fn host_conflicts(&self, access: Access) -> Points {
        let history = self.lock();
        let counter = if access == Access::Write { &self.home_use } else { &self.home_write };
        let at_home = history.home.as_ref().map(|home| home.point(counter.load(Relaxed)));
        let mut points = Points::default();
        history.conflicts(access).cloned().chain(at_home).for_each(|point| points.add(point));
        points.forget_passed();
        points
    }

    /// Blocks until the host may access the memory.
    pub(crate) fn wait_on_host(&self, access: Access) -> Result<()> {
        let points = self.host_conflicts(access);
        if points.iter().next().is_some() {
            // The host is one more party, so next time it gets an event at just the right place.
            self.evict();
            self.lock().note_crossing();
        }
        points.wait()
    }
}
