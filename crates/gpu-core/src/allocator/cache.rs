//! One kind of a device's memory: its pool, and the driver's memory behind that.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::arenas::Arenas;
use super::free_ranges::{Free, HOST, Usable};
use super::mapping::Mapper;
use super::pool::{Pool, Request, Taken};
use super::supply::unless_full;
use super::{Address, Block, FreeList, GrowingRange, MemoryStats, Parked, Segment, Space, Supply};
use crate::Result;
use crate::order::{Context, Positions, Timeline};
use crate::sync::modelled::Mutex;
use crate::value::ALIGNMENT;

const MIB: usize = 1 << 20;
/// Segments are multiples of this, the page size of a GPU.
const SEGMENT_UNIT: usize = 2 * MIB;
/// Outgrown segments are released once the cache holds this much more than twice its peak.
const SEGMENT_SLACK: usize = 256 * MIB;
/// How much freed memory must be busy on other streams before a request waits for some of it.
const LEAST_BUSY_DEVICE: usize = 4 * MIB;
const LEAST_BUSY_PINNED: usize = 128 * MIB;

/// Memory that a [`Cache`] has lent.
#[derive(Clone, Copy)]
pub(crate) enum Loan {
    Cached(Block),
    Uncached(Segment),
}

impl Loan {
    #[inline]
    pub(crate) fn address(&self) -> Address {
        match self {
            Self::Cached(block) => block.address,
            Self::Uncached(segment) => segment.start(),
        }
    }
}

pub(crate) struct Cache {
    pub(crate) supply: Arc<Supply>,
    is_enabled: AtomicBool,
    pub(super) mapper: Option<Arc<Mapper>>,
    /// Held while the driver allocates, which a request that the pool can serve never waits for.
    /// It is taken before the pool's lock.
    pub(super) backing: Mutex<Backing>,
    pub(super) pool: Mutex<Pool>,
}

/// The driver's memory that the cache holds.
pub(super) struct Backing {
    pub(super) arenas: Option<Arenas>,
    /// By address.
    pub(super) segments: BTreeMap<u64, Segment>,
    pub(super) growing: Vec<Weak<GrowingRange>>,
}

impl Cache {
    pub(crate) fn new(context: &Arc<Context>, space: Space, caches: bool, maps: bool) -> Self {
        let supply = Supply::new(context, space, usize::MAX);
        let mapper = (maps && space == Space::Device).then(|| Mapper::new(&supply)).flatten();
        let (arenas, (segments, growing)) = (mapper.clone().map(Arenas::new), Default::default());
        let backing = Mutex::new(Backing { arenas, segments, growing });
        Self {
            supply,
            is_enabled: AtomicBool::new(caches),
            mapper,
            backing,
            pool: Mutex::default(),
        }
    }

    #[inline]
    pub(crate) fn is_enabled(&self) -> bool {
        self.is_enabled.load(Relaxed)
    }

    pub(crate) fn maps_pages(&self) -> bool {
        self.mapper.is_some()
    }

    pub(crate) fn set_enabled(&self, is_enabled: bool) {
        self.is_enabled.store(is_enabled, Relaxed);
    }

    /// Lends `len` bytes, from 1 to `isize::MAX / 2`, for first use by `timeline` or by the host.
    /// It also gives the work that this use must come after.
    pub(crate) fn take(
        &self,
        len: usize,
        timeline: Option<&Timeline>,
    ) -> Result<(Loan, Positions)> {
        let requester = timeline.map_or(HOST, |timeline| timeline.id);
        if !self.is_enabled() {
            // Exactly `len`, so that a sanitizer sees the first byte past the end.
            let segment = self.with_retries(len, |_| self.supply.obtain(len))?;
            self.pool.lock().lend(segment.start().on_device().0, len, requester);
            return Ok((Loan::Uncached(segment), Positions::default()));
        }
        let request = Request { size: len.next_multiple_of(ALIGNMENT), requester };
        let best = self.pool.lock().take_best(request);
        let (block, pending) = match best.or_else(|| self.search(request)) {
            Some(taken) => taken,
            None => self.with_retries(len, |backing| self.grow(backing, request))?,
        };
        Ok((Loan::Cached(block), pending))
    }

    /// Looks harder for free memory that needs no wait, before the pool is made to grow.
    fn search(&self, request: Request) -> Option<Taken> {
        let is_ready = |free: &Free| free.is_ready_for(request.requester);
        let take_ready = |pool: &mut Pool| {
            pool.settle();
            pool.take_run(request.is_small(), request, &is_ready)
        };
        let mut pool = self.pool.lock();
        pool.drain_lists(false);
        if let Some(taken) = take_ready(&mut pool) {
            return Some(taken);
        }
        // Asking the driver costs as much as a launch, so small blocks are asked about in batches.
        let batches = request.is_small() && self.supply.room() >= LEAST_BUSY_DEVICE;
        let least = if batches { LEAST_BUSY_DEVICE } else { 1 };
        if pool.busy_bytes(request.requester) < least {
            return None;
        }
        let work = pool.work_elsewhere(request.requester);
        drop(pool);
        Positions::refresh(work);
        take_ready(&mut self.pool.lock())
    }

    /// Which free ranges a request may take although it would wait for other streams: all of them
    /// if they are most of the memory that is left, or its own stream's if that runs far ahead.
    fn waits_allowed(&self, request: Request) -> Option<impl Fn(&Free) -> bool + use<>> {
        let mut pool = self.pool.lock();
        let busy = pool.busy_bytes(request.requester);
        let (least, is_mostly_busy) = match self.supply.space {
            Space::Device => {
                let total = self.supply.context.info.total_memory;
                let left = total.saturating_sub(self.supply.reserved() as u64);
                (LEAST_BUSY_DEVICE, total > 0 && busy as u64 > left)
            }
            Space::Pinned => (LEAST_BUSY_PINNED, busy >= LEAST_BUSY_PINNED.max(3 * request.size)),
        };
        (is_mostly_busy || pool.is_far_ahead(request, least)).then_some(move |free: &Free| {
            let Request { requester, .. } = request;
            is_mostly_busy || free.block.requester == requester || free.is_ready_for(requester)
        })
    }

    /// Serves a request for which no free range is ready. Each step is tried only if those before
    /// it run out of memory.
    fn grow(&self, backing: &mut Backing, request: Request) -> Result<Taken> {
        let is_ready = |free: &Free| free.is_ready_for(request.requester);
        let may_wait = self.waits_allowed(request);
        let usable: Usable<'_> = may_wait.as_ref().map_or(&is_ready, |it| it);
        if let Some(taken) = may_wait.as_ref().and_then(|it| self.take_busy(request, it)) {
            return Ok(taken);
        }
        if let Some(arenas) = &mut backing.arenas {
            match unless_full(arenas.grow(&self.pool, request, usable, false)) {
                Ok(Ok(taken)) => return Ok(taken),
                // Some containers and hypervisors report virtual memory, and then refuse to map.
                Err(_) if arenas.mappings.is_empty() => return self.add_segment(backing, request),
                outcome => drop(outcome?),
            }
            self.pool.lock().drain_lists(true);
            if let Ok(taken) = unless_full(arenas.grow(&self.pool, request, usable, true))? {
                return Ok(taken);
            }
        }
        let error = match unless_full(self.add_segment(backing, request))? {
            Ok(taken) => return Ok(taken),
            Err(error) => error,
        };
        self.pool.lock().drain_lists(true);
        for usable in [&is_ready as Usable<'_>, &|_| true] {
            let of_other_size = || self.pool.lock().take_run(!request.is_small(), request, usable);
            if let Some(taken) = self.take_busy(request, usable).or_else(of_other_size) {
                return Ok(taken);
            }
        }
        match &mut backing.arenas {
            Some(arenas) => {
                unless_full(arenas.grow(&self.pool, request, &|_| true, true))?.or(Err(error))
            }
            None => Err(error),
        }
    }

    fn take_busy(&self, request: Request, usable: Usable<'_>) -> Option<Taken> {
        let mut pool = self.pool.lock();
        let oldest = pool.take_oldest(request, usable);
        oldest.or_else(|| pool.take_run(request.is_small(), request, usable))
    }

    fn add_segment(&self, backing: &mut Backing, request: Request) -> Result<Taken> {
        let Request { size, requester } = request;
        let mut pool = self.pool.lock();
        let peak = pool.figures.peak_since_trim.max(size);
        if self.supply.reserved() > peak.saturating_mul(2).saturating_add(SEGMENT_SLACK) {
            self.release_segments(backing, &mut pool, size);
        }
        drop(pool);
        let whole = size.next_multiple_of(SEGMENT_UNIT);
        let segment = match unless_full(self.supply.obtain(whole))? {
            Err(_) if size < whole => self.supply.obtain(size)?,
            outcome => outcome?,
        };
        let (address, is_small) = (segment.start(), request.is_small());
        let region = address.on_device().0;
        backing.segments.insert(region, segment);
        let block = Block { address, size: segment.len, region, is_small, requester };
        let mut pool = self.pool.lock();
        pool.ranges(is_small).insert(block, Positions::default());
        Ok(pool.take_from(block, request))
    }

    /// Releases the wholly free segments that are shorter than `len`.
    fn release_segments(&self, backing: &mut Backing, pool: &mut Pool, len: usize) {
        for ranges in &mut pool.free {
            for run in ranges.runs(1, &|_| true).into_iter().filter(|run| run.size < len) {
                if backing.segments.get(&run.start()).is_some_and(|it| it.len == run.size)
                    && let Some(segment) = backing.segments.remove(&run.start())
                {
                    // SAFETY: it leaves the pool whole, so it has no owner and cannot get one.
                    unsafe { self.supply.release(segment, ranges.remove(run.bytes())) };
                }
            }
        }
    }

    /// Has the reclaimer release all memory that no buffer uses.
    pub(crate) fn release_unused(&self) {
        let (mut backing, mut pool) = (self.backing.lock(), self.pool.lock());
        pool.drain_lists(true);
        self.release_segments(&mut backing, &mut pool, usize::MAX);
        if let Some(arenas) = &mut backing.arenas {
            arenas.release_unused(&mut pool);
        }
        pool.figures.peak_since_trim = pool.figures.in_use();
    }

    /// # Safety
    /// The loan came from this cache, is returned once, and nothing but `pending` uses it.
    pub(crate) unsafe fn give_back(&self, loan: Loan, pending: Positions) {
        let mut pool = self.pool.lock();
        match loan {
            Loan::Cached(block) => {
                pool.report(block.requester);
                pool.give_back(block, pending);
            }
            Loan::Uncached(segment) => {
                // SAFETY: the segment is this supply's, and only `pending` uses it.
                unsafe { self.supply.release(segment, pending) };
                pool.take_back(segment.start().on_device().0);
            }
        }
    }

    /// Puts an entry on a free list that [`FreeList::try_put`] has refused. A closed list gives it
    /// back.
    pub(crate) fn park<T: Parked>(
        &self,
        list: &Arc<FreeList<T>>,
        block: &Block,
        entry: T,
    ) -> Option<T> {
        list.put(block, entry, &mut self.pool.lock())
    }

    /// Makes room in a list's queue for a block of that size.
    pub(crate) fn make_room<T: Parked>(&self, list: &Arc<FreeList<T>>, size: usize) {
        list.make_room(size, &mut self.pool.lock());
    }

    /// Takes back all that a free list holds, for good.
    pub(crate) fn close<T: Parked>(&self, list: &FreeList<T>) {
        list.close(&mut self.pool.lock());
    }

    /// Reserves addresses for a buffer that grows in place, if the device has virtual memory.
    /// `capacity` is from 1 to `isize::MAX / 2`.
    pub(crate) fn reserve_growing(&self, capacity: usize) -> Result<Option<Arc<GrowingRange>>> {
        let Some(mapper) = &self.mapper else { return Ok(None) };
        let range = GrowingRange::new(mapper, capacity)?;
        let mut backing = self.backing.lock();
        backing.growing.retain(|known| known.strong_count() > 0);
        backing.growing.push(Arc::downgrade(&range));
        Ok(Some(range))
    }

    /// Makes the first `len` bytes of a growing range usable. Shrinking cannot fail, and calls no
    /// driver.
    ///
    /// # Safety
    /// The range is this cache's, and `len` is within its capacity. Nothing but the work that `uses`
    /// gives uses the bytes past `len`, until a later call makes them usable again.
    pub(crate) unsafe fn resize(
        &self,
        range: &Arc<GrowingRange>,
        (old_len, len): (usize, usize),
        uses: impl Fn() -> Positions,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the length and for the bytes past it.
        let resize = || unsafe { range.resize(len, &uses) };
        let size = match len > old_len {
            true => self.with_retries(len - old_len, |_| resize())?,
            false => resize()?,
        };
        let (mut pool, address) = (self.pool.lock(), range.address().0);
        pool.take_back(address);
        if size > 0 {
            pool.lend(address, size, HOST);
        }
        Ok(())
    }

    /// Lets a device that can access this one reach all of its memory, now and later.
    pub(crate) fn allow_peer(&self, peer: &Arc<Context>) -> Result<()> {
        let backing = self.backing.lock();
        let Some(arenas) = &backing.arenas else { return Ok(()) };
        arenas.allow_peer(peer)?;
        let mut growing = backing.growing.iter().filter_map(Weak::upgrade);
        growing.try_for_each(|range| range.allow_peer(peer))?;
        arenas.mapper.peers.lock().push(Arc::downgrade(peer));
        Ok(())
    }

    pub(crate) fn stats(&self) -> MemoryStats {
        let mut pool = self.pool.lock();
        pool.report_all();
        MemoryStats {
            in_use: pool.figures.in_use(),
            peak_in_use: pool.figures.peak,
            reserved: self.supply.reserved(),
            limit: Some(self.supply.limit.load(Relaxed)).filter(|&limit| limit != usize::MAX),
            driver_allocations: self.supply.driver_allocations.load(Relaxed),
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if !self.supply.context.is_forked() {
            self.release_unused();
        }
    }
}
