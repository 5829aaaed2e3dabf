//! Takes memory from the driver and gives it back, within a limit.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::contract::RawDevice;
use crate::driver::{Driver, Frees};
use crate::order::Points;
use crate::value::{ALIGNMENT, DevicePtr, Place, RawPinned};
use crate::{Error, ErrorKind, Result};

/// Where some memory is, for kernels and for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Device(DevicePtr),
    Pinned(RawPinned),
}

impl Address {
    #[inline]
    pub(crate) fn offset(self, bytes: usize) -> Self {
        match self {
            Self::Device(address) => Self::Device(address.offset(bytes)),
            Self::Pinned(memory) => Self::Pinned(memory.offset(bytes)),
        }
    }

    #[inline]
    pub(crate) fn on_device(self) -> DevicePtr {
        match self {
            Self::Device(address) | Self::Pinned(RawPinned { device: address, .. }) => address,
        }
    }

    #[inline]
    pub(crate) fn on_host(self) -> Option<NonNull<u8>> {
        match self {
            Self::Device(_) => None,
            Self::Pinned(memory) => Some(memory.host),
        }
    }

    #[inline]
    pub(crate) fn place(self) -> Place {
        match self {
            Self::Device(address) => Place::Device(address),
            Self::Pinned(memory) => Place::Host(memory.host.as_ptr()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    Pinned,
}

/// One allocation of the driver's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    base: Address,
    /// Bytes asked for beyond `len`, where the driver's own alignment was too small.
    padding: usize,
    pub(crate) len: usize,
}

impl Segment {
    #[cfg(test)]
    pub(crate) fn imaginary(address: u64, len: usize) -> Self {
        Self { base: Address::Device(DevicePtr(address)), padding: 0, len }
    }

    /// The first of `len` usable bytes, aligned to [`ALIGNMENT`].
    pub(crate) fn start(&self) -> Address {
        self.base.offset((self.base.on_device().0.wrapping_neg() % ALIGNMENT as u64) as usize)
    }

    /// # Safety
    /// It came from this device, nothing uses it, and it is freed once.
    unsafe fn free(self, raw: &dyn RawDevice) -> Result<()> {
        let len = self.len + self.padding;
        // SAFETY: the caller's promise.
        unsafe {
            match self.base {
                Address::Device(address) => raw.free(address, len),
                Address::Pinned(memory) => raw.free_pinned(memory, len),
            }
        }
    }
}

pub(crate) struct Supply {
    pub(crate) driver: Arc<Driver>,
    pub(crate) space: Space,
    pub(crate) reserved: AtomicUsize,
    pub(crate) limit: AtomicUsize,
    pub(crate) segments_made: AtomicU64,
}

impl Supply {
    pub(crate) fn new(driver: &Arc<Driver>, space: Space, limit: usize) -> Arc<Self> {
        Arc::new(Self {
            driver: Arc::clone(driver),
            space,
            reserved: AtomicUsize::new(0),
            limit: AtomicUsize::new(limit),
            segments_made: AtomicU64::new(0),
        })
    }

    /// Bytes that the limit still allows.
    pub(crate) fn room(&self) -> usize {
        self.limit.load(Relaxed).saturating_sub(self.reserved.load(Relaxed))
    }

    /// `len` is neither zero nor above `isize::MAX`.
    pub(crate) fn obtain(&self, len: usize) -> Result<Segment> {
        let limit = self.limit.load(Relaxed);
        let grow = |reserved: usize| reserved.checked_add(len).filter(|&sum| sum <= limit);
        if self.reserved.fetch_update(Relaxed, Relaxed, grow).is_err() {
            return Err(Error::new(ErrorKind::OutOfMemory, "the memory limit is reached"));
        }
        let segment = self.driver.call(|raw| self.alloc_aligned(raw, len));
        if segment.is_ok() {
            self.segments_made.fetch_add(1, Relaxed);
        } else {
            self.reserved.fetch_sub(len, Relaxed);
        }
        segment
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
    pub(crate) unsafe fn release(self: &Arc<Self>, segment: Segment, pending: Points) {
        let supply = Arc::clone(self);
        self.driver.release_after(pending, Frees::Memory, move |raw| {
            // SAFETY: the caller's promise, and `pending` has ended.
            let freed = unsafe { segment.free(raw) };
            supply.reserved.fetch_sub(segment.len, Relaxed);
            freed
        });
    }
}
