//! Takes memory from the driver and gives it back, within a limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use super::{Address, Space};
use crate::contract::RawDevice;
use crate::order::{Context, Frees, Positions, Release};
use crate::value::ALIGNMENT;
use crate::{Error, ErrorKind, Result};

/// One allocation of the driver's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    base: Address,
    /// Bytes asked for beyond `len`, where the driver's own alignment was too small.
    padding: usize,
    pub(crate) len: usize,
}

impl Segment {
    /// The first of `len` usable bytes, aligned to [`ALIGNMENT`].
    pub(crate) fn start(&self) -> Address {
        self.base.offset((self.base.on_device().0.wrapping_neg() % ALIGNMENT as u64) as usize)
    }

    /// # Safety
    /// It came from this device, nothing uses it, and it is freed once.
    unsafe fn free(self, raw: &dyn RawDevice) -> Result<()> {
        let len = self.len + self.padding;
        // SAFETY: this is the address and length that the driver gave, and nothing uses them.
        unsafe {
            match self.base {
                Address::Device(address) => raw.free(address, len),
                Address::Pinned(memory) => raw.free_pinned(memory, len),
            }
        }
    }
}

/// Counts the memory of one kind that has been taken from the driver.
pub(crate) struct Supply {
    pub(crate) context: Arc<Context>,
    pub(crate) space: Space,
    reserved: AtomicUsize,
    pub(crate) limit: AtomicUsize,
    pub(super) driver_allocations: AtomicU64,
    /// How many releases the reclaimer has made.
    pub(super) releases: AtomicU64,
}

impl Supply {
    pub(crate) fn new(context: &Arc<Context>, space: Space, limit: usize) -> Arc<Self> {
        Arc::new(Self {
            context: Arc::clone(context),
            space,
            reserved: AtomicUsize::new(0),
            limit: AtomicUsize::new(limit),
            driver_allocations: AtomicU64::new(0),
            releases: AtomicU64::new(0),
        })
    }

    pub(crate) fn reserved(&self) -> usize {
        self.reserved.load(SeqCst)
    }

    /// Bytes that the limit still allows.
    pub(crate) fn room(&self) -> usize {
        self.limit.load(SeqCst).saturating_sub(self.reserved())
    }

    pub(super) fn frees(&self) -> Frees {
        if self.space == Space::Device { Frees::DeviceMemory } else { Frees::HostMemory }
    }

    /// Has `allocate` take `len` bytes from the driver, if the limit allows.
    pub(super) fn count_allocation<T>(
        &self,
        len: usize,
        allocate: impl FnOnce(&dyn RawDevice) -> Result<T>,
    ) -> Result<T> {
        let limit = self.limit.load(SeqCst);
        let grow = |reserved: usize| reserved.checked_add(len).filter(|&sum| sum <= limit);
        if self.reserved.fetch_update(SeqCst, SeqCst, grow).is_err() {
            return Err(limit_reached());
        }
        let memory = self.context.call(allocate).inspect_err(|_| self.count_free(len))?;
        self.driver_allocations.fetch_add(1, SeqCst);
        Ok(memory)
    }

    pub(super) fn count_free(&self, len: usize) {
        self.reserved.fetch_sub(len, SeqCst);
    }

    /// `len` is neither zero nor above `isize::MAX`.
    pub(crate) fn obtain(&self, len: usize) -> Result<Segment> {
        self.count_allocation(len, |raw| self.alloc_aligned(raw, len))
    }

    fn alloc_aligned(&self, raw: &dyn RawDevice, len: usize) -> Result<Segment> {
        let alloc = |padding: usize| {
            // SAFETY: the length is not zero, and `Driver::call` has checked the rest.
            let base = unsafe {
                match self.space {
                    Space::Device => Address::Device(raw.alloc(len + padding)?),
                    Space::Pinned => Address::Pinned(raw.alloc_pinned(len + padding)?),
                }
            };
            Ok(Segment { base, padding, len })
        };
        let segment = alloc(0)?;
        if segment.start() == segment.base {
            return Ok(segment);
        }
        // SAFETY: it was made just now, and nobody has seen it.
        unsafe { segment.free(raw) }?;
        alloc(ALIGNMENT)
    }

    /// Frees a segment in the background once `pending` has ended.
    ///
    /// # Safety
    /// It came from this supply, is released once, and nothing but `pending` uses it.
    pub(crate) unsafe fn release(self: &Arc<Self>, segment: Segment, pending: Positions) {
        let (supply, kind) = (Arc::clone(self), Release::stalling(self.frees(), segment.len));
        self.context.release_after(pending, kind, move |raw| {
            // SAFETY: only `pending` used the segment, and it has ended.
            let freed = unsafe { segment.free(raw) };
            supply.count_free(segment.len);
            supply.releases.fetch_add(1, SeqCst);
            freed
        });
    }
}

#[cold]
pub(super) fn limit_reached() -> Error {
    Error::new(ErrorKind::OutOfMemory, "the memory limit is reached")
}

/// Separates running out of memory, for which there are remedies to try, from other errors.
pub(super) fn unless_full<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::OutOfMemory => Err(error),
        outcome => Ok(outcome),
    }
}
