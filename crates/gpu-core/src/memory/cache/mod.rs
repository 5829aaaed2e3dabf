//! The caching, stream-ordered allocator. A freed block keeps the uses that are pending on it, and
//! its next owner inherits them, so neither freeing nor allocating waits or calls the driver.

mod blocks;
mod pool;
mod shelf;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use blocks::Block;
use pool::{PIPELINE_DEPTH, Pool};
use shelf::Shelved;

use super::{Address, Allocation, Bytes, MemoryStats, Segment, Space, Supply};
use crate::driver::Driver;
use crate::order::{Points, Timeline};
use crate::sync::modelled::Mutex;
use crate::value::ALIGNMENT;
use crate::{Error, ErrorKind, Result};

/// Segments are multiples of this, the page size of a GPU.
const GRANULE: usize = 2 << 20;
/// Memory that may lie idle, beyond as much again as was ever in use, before outgrown segments go.
const SLACK: usize = 256 << 20;

/// Memory on loan from a [`Cache`].
#[derive(Clone, Copy)]
pub(crate) enum Lease {
    Cached(Block),
    Uncached(Segment),
}

impl Lease {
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
    pub(crate) enabled: AtomicBool,
    pool: Mutex<Pool>,
}

impl Cache {
    pub(crate) fn new(driver: &Arc<Driver>, space: Space, enabled: bool) -> Self {
        let supply = Supply::new(driver, space, usize::MAX);
        Self { supply, enabled: AtomicBool::new(enabled), pool: Mutex::default() }
    }

    /// An allocation of `len` bytes that was dropped after use by `timeline` alone.
    #[inline]
    pub(crate) fn unshelve(&self, len: usize, timeline: &Timeline) -> Option<Arc<Allocation>> {
        let size = len.next_multiple_of(ALIGNMENT);
        self.enabled.load(Relaxed).then(|| self.pool.lock().unshelve(size, timeline))?
    }

    /// Keeps an allocation for [`unshelve`](Self::unshelve), or drops it. It has no other reference.
    #[inline]
    pub(crate) fn shelve(allocation: Arc<Allocation>) {
        let Some((size, timeline)) = allocation.shelf_key() else { return };
        let pool = &raw const allocation.device.cache(Space::Device).pool;
        // SAFETY: the allocation keeps the device alive, and once it is on the shelf nobody can
        // take it off before this lock is released.
        let mut pool = unsafe { &*pool }.lock();
        if pool.shelf.streams > 0 {
            pool.shelve(Shelved { size, timeline, allocation });
        }
    }

    pub(crate) fn note_stream_opened(&self) {
        self.pool.lock().shelf.streams += 1;
    }

    pub(crate) fn note_stream_closed(&self) {
        if !self.supply.driver.is_forked() {
            let mut pool = self.pool.lock();
            pool.shelf.streams -= 1;
            pool.clear_shelf();
        }
    }

    /// Lends `len` bytes, from 1 to `isize::MAX`, for first use by `timeline` or by the host.
    #[inline]
    pub(crate) fn take(&self, len: usize, timeline: Option<&Timeline>) -> Result<(Lease, Points)> {
        let size = len.next_multiple_of(ALIGNMENT);
        if self.enabled.load(Relaxed)
            && let Some((block, pending)) = self.pool.lock().take_ready(size, timeline)
        {
            return Ok((Lease::Cached(block), pending));
        }
        self.take_slowly(len, size, timeline)
    }

    #[inline(never)]
    fn take_slowly(
        &self,
        len: usize,
        size: usize,
        timeline: Option<&Timeline>,
    ) -> Result<(Lease, Points)> {
        let attempt = |is_retry| {
            if self.enabled.load(Relaxed) {
                let (block, pending) = self.reuse_or_grow(size, timeline, is_retry)?;
                return Ok((Lease::Cached(block), pending));
            }
            // Exactly `len`, so that a sanitizer sees the first byte past the end.
            let segment = self.supply.obtain(len)?;
            self.pool.lock().note_use(len);
            Ok((Lease::Uncached(segment), Points::default()))
        };
        let is_full = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
        match attempt(false) {
            Err(error) if is_full(&error) => self.trim(),
            outcome => return outcome,
        }
        attempt(true)
            .map_err(|error| if is_full(&error) { self.report(len, &error) } else { error })
    }

    fn reuse_or_grow(
        &self,
        size: usize,
        timeline: Option<&Timeline>,
        is_retry: bool,
    ) -> Result<(Block, Points)> {
        if timeline.is_none() {
            // Pinning costs far more than asking whether a block's work has finished by now.
            let candidates: Vec<Points> = self.pool.lock().candidates(size).cloned().collect();
            // Another device's fault is not this one's, and its own shows in the next driver call.
            let _ = candidates.iter().any(|pending| pending.poll().unwrap_or(false));
        }
        let mut pool = self.pool.lock();
        // The caller has looked already, at what was there and was known then.
        let has_news = pool.clear_shelf() || timeline.is_none() || is_retry;
        let taken = has_news.then(|| pool.take_ready(size, timeline)).flatten();
        if let Some(taken) = taken.or_else(|| pool.take_busy(size, PIPELINE_DEPTH)) {
            return Ok(taken);
        }
        let wasteful = pool.peak_in_use.max(size).saturating_mul(2).saturating_add(SLACK);
        drop(pool);
        if self.supply.reserved.load(Relaxed) > wasteful {
            self.release_unused(size);
        }

        let whole = size.next_multiple_of(GRANULE);
        let segment = self.supply.obtain(whole).or_else(|error| match error.kind() {
            ErrorKind::OutOfMemory if size < whole => self.supply.obtain(size),
            _ => Err(error),
        });
        match segment {
            Ok(segment) => Ok(self.pool.lock().add_and_take(segment, size)),
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.pool.lock().take_busy(size, 1).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// # Safety
    /// The lease came from this cache, is returned once, and nothing but `pending` uses it.
    #[inline]
    pub(crate) unsafe fn give_back(&self, lease: Lease, pending: Points) {
        match lease {
            Lease::Cached(block) => self.pool.lock().give_back(block, pending),
            Lease::Uncached(segment) => {
                self.pool.lock().in_use -= segment.len;
                // SAFETY: the caller's promise.
                unsafe { self.supply.release(segment, pending) }
            }
        }
    }

    /// Waits for pending frees, and gives every unused segment back to the driver.
    pub(crate) fn trim(&self) {
        self.release_unused(usize::MAX);
        self.supply.driver.janitor.reclaim();
    }

    fn release_unused(&self, shorter_than: usize) {
        let unused = self.pool.lock().remove_unused(shorter_than);
        for (segment, pending) in unused {
            // SAFETY: it has left the pool whole, so it has no owner and cannot get one.
            unsafe { self.supply.release(segment, pending) };
        }
    }

    pub(crate) fn stats(&self) -> MemoryStats {
        let pool = self.pool.lock();
        MemoryStats {
            in_use: pool.in_use,
            peak_in_use: pool.peak_in_use,
            reserved: self.supply.reserved.load(Relaxed),
            limit: Some(self.supply.limit.load(Relaxed)).filter(|&limit| limit != usize::MAX),
            driver_allocations: self.supply.segments_made.load(Relaxed),
        }
    }

    #[cold]
    fn report(&self, requested: usize, cause: &Error) -> Error {
        let (driver, stats) = (&self.supply.driver, self.stats());
        let space = if self.supply.space == Space::Device { "device" } else { "pinned host" };
        let mut message = format!(
            "out of {space} memory: requested {}, with {} in use and {} reserved",
            Bytes(requested as u64),
            Bytes(stats.in_use as u64),
            Bytes(stats.reserved as u64),
        );
        if let Some(limit) = stats.limit {
            message += &format!("\n  limit: {}", Bytes(limit as u64));
        }
        if self.supply.space == Space::Device
            // SAFETY: `call` checks all that the method asks.
            && let Ok(memory) = driver.call(|raw| unsafe { raw.memory_info() })
        {
            message += &format!("\n  free: {} of {}", Bytes(memory.free), Bytes(memory.total));
        }
        let error = Error::new(ErrorKind::OutOfMemory, message)
            .with_remedy("drop buffers that are no longer needed, or work in smaller pieces");
        driver.note(match cause.code() {
            Some(code) => error.with_code(&code.name, code.number),
            None => error,
        })
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if !self.supply.driver.is_forked() {
            self.release_unused(usize::MAX);
        }
    }
}
