//! What queued work does to one allocation: its history, and the leases that bypass it.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{self, Ordering::Relaxed};

use super::history::{Conflict, History};
use super::lease::{Log, Tracking};
use super::{Positions, Timeline};
use crate::Result;
use crate::sync::modelled::{AtomicU64, Guarded, Mutex, MutexGuard};

/// After an allocation has crossed streams, this many of its uses each get an event at once. A
/// later crossing then waits for just that use, and not for unrelated work queued after it.
const EAGER_USES: u32 = 64;
/// How many uses pass between a lost or refused lease and the next attempt at one.
const LEASE_BACKOFF: u32 = if cfg!(all(test, loom)) { 0 } else { 16 };
const NOBODY: u64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Write,
    Read,
}

/// One access to a byte range of one allocation.
#[derive(Clone, Copy)]
pub(crate) struct Touch<'a> {
    pub(crate) usage: &'a Usage,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) access: Access,
}

impl Touch<'_> {
    /// The bytes, or `None` if they are the whole allocation.
    #[inline]
    pub(super) fn part(&self) -> Option<Range<u64>> {
        let is_whole = self.start == 0 && self.end >= self.usage.len.load(Relaxed);
        (!is_whole).then_some(self.start..self.end)
    }
}

pub(crate) struct Usage {
    /// The id of the timeline that holds the exclusive lease. It changes only under both the
    /// `shared` lock and that timeline's `tracking` lock.
    owner: AtomicU64,
    /// The allocation's length in bytes.
    len: atomic::AtomicU64,
    /// The exclusive lease's log, which the owner's `tracking` lock protects.
    log: Guarded<Log>,
    /// The key of its read leases, or zero before the first.
    id: atomic::AtomicU64,
    shared: Mutex<Shared>,
    #[cfg(all(test, loom))]
    number: u64,
}

/// What an allocation's own lock protects.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) history: History,
    owner: Option<Arc<Timeline>>,
    readers: Vec<Arc<Timeline>>,
    eager_uses: u32,
    backoff: u32,
    /// Whether a lease was revoked since the last write, so that several streams seem to read it.
    is_read_shared: bool,
}

impl Shared {
    pub(super) fn note_crossing(&mut self) {
        self.eager_uses = if cfg!(all(test, loom)) { 0 } else { EAGER_USES };
    }
}

impl Usage {
    /// The usage of `len` bytes on which an earlier owner has left `pending` unfinished. The stream
    /// that allocates them starts with the exclusive lease, if it need not wait for that work.
    #[inline]
    pub(crate) fn new(len: usize, pending: Positions, timeline: Option<&Arc<Timeline>>) -> Self {
        let owner = timeline.filter(|timeline| pending.need_no_wait_on(Some(timeline))).cloned();
        Self {
            owner: AtomicU64::new(owner.as_ref().map_or(NOBODY, |timeline| timeline.id)),
            len: atomic::AtomicU64::new(len as u64),
            log: Guarded::default(),
            id: atomic::AtomicU64::new(0),
            shared: Mutex::new(Shared {
                history: History::inheriting(pending),
                owner,
                ..Shared::default()
            }),
            #[cfg(all(test, loom))]
            number: {
                static NEXT: atomic::AtomicU64 = atomic::AtomicU64::new(0);
                NEXT.fetch_add(1, Relaxed)
            },
        }
    }

    /// Its place in the order in which histories are locked. Loom must see the same order in each
    /// run of a model, which addresses do not give.
    #[inline]
    pub(super) fn lock_order(&self) -> impl Ord + use<> {
        #[cfg(all(test, loom))]
        return self.number;
        #[cfg(not(all(test, loom)))]
        std::ptr::from_ref(self)
    }

    /// Changes the length, for an allocation that is reused as it stands, or that grows.
    #[inline]
    pub(crate) fn set_len(&self, len: usize) {
        self.len.store(len as u64, Relaxed);
    }

    /// Whether that timeline holds the exclusive lease. The answer holds for as long as its
    /// `tracking` lock is held, or nobody else has the allocation.
    #[inline]
    pub(crate) fn is_leased_to(&self, timeline_id: u64) -> bool {
        self.owner.load(Relaxed) == timeline_id
    }

    /// Ends the tracking, and gives the work that the memory's next use must come after.
    #[inline]
    pub(crate) fn take_pending(&mut self) -> Positions {
        let shared = self.shared.get_mut();
        let mut pending = shared.history.take_all();
        if let Some(timeline) = shared.owner.take() {
            self.owner = AtomicU64::new(NOBODY);
            // SAFETY: `self` is borrowed exclusively, so no thread can be using the log.
            let count = unsafe { self.log.with(|log| mem::take(log).last_conflict(Access::Write)) };
            pending.extend((count != 0).then_some(super::Position { timeline, count }));
        }
        for reader in shared.readers.drain(..) {
            let log = reader.tracking.lock().read_leases.remove(self.id.get_mut());
            pending.extend(log.map(|log| reader.position(log.last_conflict(Access::Write))));
        }
        pending
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock()
    }

    /// Moves into the history every lease that stands in the way of `access`.
    pub(super) fn revoke(&self, shared: &mut Shared, access: Access) {
        let mut was_used = false;
        if let Some(owner) = shared.owner.take() {
            let tracking = owner.tracking.lock();
            self.owner.store(NOBODY, Relaxed);
            // SAFETY: the owner's `tracking` lock is held.
            let log = unsafe { self.log.with(mem::take) };
            drop(tracking);
            was_used = !log.is_empty();
            log.move_into(&mut shared.history, &owner);
        }
        if access == Access::Write {
            for reader in mem::take(&mut shared.readers) {
                let log = reader.tracking.lock().read_leases.remove(&self.id.load(Relaxed));
                log.unwrap_or_default().move_into(&mut shared.history, &reader);
                was_used = true;
            }
        }
        if was_used {
            (shared.backoff, shared.is_read_shared) = (LEASE_BACKOFF, true);
        }
    }

    /// Ends an access that went through the history. It grants the stream a lease if that is safe
    /// and likely to last, and tells whether the operation should get an event at once.
    ///
    /// `is_after` tells whether the stream is ordered after a position.
    pub(super) fn finish_access(
        &self,
        shared: &mut Shared,
        access: Access,
        timeline: &Arc<Timeline>,
        is_after: impl Fn(&super::Position) -> bool,
    ) -> bool {
        shared.is_read_shared &= access == Access::Read;
        let is_eager = shared.eager_uses > 0;
        if is_eager || shared.backoff > 0 {
            shared.eager_uses = shared.eager_uses.saturating_sub(1);
            shared.backoff = shared.backoff.saturating_sub(1);
            return is_eager;
        }
        let is_for_reading = shared.is_read_shared || !shared.readers.is_empty();
        let (allows, mut is_safe) =
            (if is_for_reading { Access::Read } else { Access::Write }, true);
        shared.history.conflicts(None, allows, |conflict| is_safe &= is_after(conflict.position));
        if !is_safe {
            shared.backoff = LEASE_BACKOFF;
            shared.is_read_shared = access == Access::Read;
        } else if is_for_reading {
            self.grant_read_lease(shared, timeline);
        } else {
            let _tracking = timeline.tracking.lock();
            self.owner.store(timeline.id, Relaxed);
            shared.owner = Some(Arc::clone(timeline));
        }
        false
    }

    fn grant_read_lease(&self, shared: &mut Shared, timeline: &Arc<Timeline>) {
        static NEXT_ID: atomic::AtomicU64 = atomic::AtomicU64::new(1);
        if self.id.load(Relaxed) == 0 {
            self.id.store(NEXT_ID.fetch_add(1, Relaxed), Relaxed);
        }
        let (id, readers) = (self.id.load(Relaxed), &mut shared.readers);
        if readers.len() == readers.capacity() {
            readers.retain(|reader| !reader.is_closed());
            readers.reserve(readers.len());
        }
        timeline.tracking.lock().read_leases.entry(id).or_default();
        readers.push(Arc::clone(timeline));
    }

    /// Notes an access that is ordered after nothing, beside the earlier ones.
    pub(super) fn note_unordered(&self, access: Access, position: super::Position) {
        let mut shared = self.lock();
        self.revoke(&mut shared, Access::Write);
        shared.history.note_unordered(access, position);
    }

    /// All the work on the memory so far.
    pub(crate) fn all_work(&self) -> Positions {
        self.work(|_| true)
    }

    /// The part of that work which `is_wanted`.
    pub(crate) fn work(&self, is_wanted: impl Fn(&super::Position) -> bool) -> Positions {
        let (mut work, mut shared) = (Positions::default(), self.lock());
        self.revoke(&mut shared, Access::Write);
        shared.history.conflicts(None, Access::Write, |it| {
            if is_wanted(it.position) {
                work.add(it.position.clone());
            }
        });
        work
    }

    /// Blocks until the host may access all of the memory. The caller's borrow keeps conflicting
    /// work from being enqueued meanwhile.
    pub(crate) fn wait_on_host(&self, access: Access) -> Result<()> {
        let mut conflicts = Vec::new();
        let mut shared = self.lock();
        let is_owners_work_over = shared.owner.as_ref().is_some_and(|owner| {
            let _tracking = owner.tracking.lock();
            // SAFETY: the owner's `tracking` lock is held.
            unsafe { self.log.with(|log| log.last_conflict(access)) <= owner.completed() }
        });
        if !is_owners_work_over {
            self.revoke(&mut shared, access);
        }
        shared.history.conflicts(None, access, |Conflict { position, writes_contents }| {
            if !position.is_complete() {
                conflicts.push(Conflict { position: position.clone(), writes_contents });
            }
        });
        if !conflicts.is_empty() {
            // The host counts as one more stream, so next time it has an exact event to wait for.
            shared.note_crossing();
        }
        drop(shared);
        conflicts.retain(|it| it.writes_contents || !it.position.is_cancelled());
        conflicts.iter().try_for_each(|conflict| conflict.position.wait())
    }
}

impl Touch<'_> {
    /// Whether the timeline that `tracking` belongs to holds a lease that covers this access.
    #[inline]
    pub(super) fn is_leased(&self, timeline: &Timeline, tracking: &Tracking) -> bool {
        self.usage.is_leased_to(timeline.id)
            || self.access == Access::Read
                && tracking.read_leases.contains_key(&self.usage.id.load(Relaxed))
    }

    /// Writes the access in its lease's log. See [`Log::note`] for the result.
    ///
    /// # Safety
    /// `tracking` is that of `timeline`, which the caller has locked.
    #[inline]
    pub(super) unsafe fn note_leased(self, timeline: &Timeline, tracking: &mut Tracking) -> bool {
        let count = tracking.reserved;
        if self.usage.is_leased_to(timeline.id) {
            // SAFETY: the timeline is the owner, and the caller holds its `tracking` lock.
            return unsafe { self.usage.log.with(|log| log.note(self, count, timeline)) };
        }
        if let Some(log) = tracking.read_leases.get_mut(&self.usage.id.load(Relaxed)) {
            log.note(self, count, timeline);
        }
        false
    }
}
