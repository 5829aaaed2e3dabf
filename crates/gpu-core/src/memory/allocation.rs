//! One owned range of memory, the work pending on it, and the way that it is given back.

use std::any::Any;
use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{Address, Allocator, Block, Lease, Space};
use crate::driver::Frees;
use crate::module::Variable;
use crate::order::{Points, Timeline, Usage};
use crate::raw::Keeper;
use crate::value::{ALIGNMENT, RawPinned};
use crate::{Device, DevicePtr, Error, ErrorKind, Result};

pub(crate) struct Allocation {
    pub(crate) device: Device,
    pub(crate) address: Address,
    usage: Usage,
    pub(super) origin: Origin,
}

pub(crate) enum Origin {
    /// There is nothing to give back.
    Nowhere,
    Cache(Lease),
    User {
        allocator: Arc<dyn Allocator>,
        len: usize,
    },
    /// A variable in a module.
    Global(Arc<Variable>),
    /// A user's vector, pinned in place.
    Registered(Box<dyn Any + Send + Sync>),
    /// Another library's memory.
    Adopted(#[allow(dead_code, reason = "it is held to be dropped")] Keeper),
}

/// The size of `len` elements, where a buffer can have that many.
#[inline]
pub(crate) fn byte_len<T>(len: usize) -> Result<usize> {
    const { assert!(align_of::<T>() <= ALIGNMENT, "elements can be aligned to 512 bytes at most") };
    const MOST: usize = isize::MAX as usize / 2;
    len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= MOST).ok_or_else(|| {
        let size = size_of::<T>();
        let message = format!("out of memory: requested {len} elements of {size} bytes");
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

impl Allocation {
    #[inline]
    pub(crate) fn new(device: &Device, address: Address, origin: Origin) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), address, usage: Usage::default(), origin })
    }

    /// Takes `len` bytes from one of the device's caches.
    pub(crate) fn cached(
        device: &Device,
        space: Space,
        len: usize,
        timeline: Option<&Timeline>,
    ) -> Result<Arc<Self>> {
        device.driver().check()?;
        if len == 0 {
            return Ok(Self::empty(device, space));
        }
        let (lease, pending) = device.cache(space).take(len, timeline)?;
        let (address, usage) = (lease.address(), Usage::after(pending, timeline));
        Ok(Arc::new(Self { device: device.clone(), address, usage, origin: Origin::Cache(lease) }))
    }

    pub(crate) fn from_user(
        device: &Device,
        allocator: Arc<dyn Allocator>,
        len: usize,
    ) -> Result<Arc<Self>> {
        let driver = device.driver();
        driver.check()?;
        if len == 0 {
            return Ok(Self::empty(device, Space::Device));
        }
        let address = driver.noted(match allocator.allocate(device, len) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                device.cache(Space::Device).trim();
                allocator.allocate(device, len)
            }
            outcome => outcome,
        })?;
        let origin = Origin::User { allocator, len };
        let allocation = Self::new(device, Address::Device(address), origin);
        if address.0 % ALIGNMENT as u64 != 0 {
            let message = format!("the allocator gave {address:?}, not a multiple of {ALIGNMENT}");
            return Err(driver.note(Error::invalid(message)));
        }
        Ok(allocation)
    }

    fn empty(device: &Device, space: Space) -> Arc<Self> {
        let host = NonNull::<u8>::dangling().map_addr(|one| one.saturating_add(ALIGNMENT - 1));
        let address = match space {
            Space::Device => Address::Device(DevicePtr::NULL),
            Space::Pinned => Address::Pinned(RawPinned { host, device: DevicePtr::NULL }),
        };
        Self::new(device, address, Origin::Nowhere)
    }

    #[inline]
    pub(crate) fn usage(&self) -> &Usage {
        match &self.origin {
            Origin::Global(variable) => &variable.usage,
            _ => &self.usage,
        }
    }

    pub(crate) fn is_global(&self) -> bool {
        matches!(self.origin, Origin::Global(_))
    }

    pub(crate) fn is_adopted(&self) -> bool {
        matches!(self.origin, Origin::Adopted(_))
    }

    /// Its size and the id of the timeline to keep it for, if it can go on the cache's shelf.
    #[inline]
    pub(super) fn shelf_key(&self) -> Option<(usize, u64)> {
        match (&self.origin, self.address) {
            (Origin::Cache(Lease::Cached(block)), Address::Device(_))
                if !self.device.driver().is_forked() =>
            {
                Some((block.size, self.usage.sole_user()?))
            }
            _ => None,
        }
    }

    /// Takes apart one that has a [`shelf_key`](Self::shelf_key).
    pub(super) fn into_block(mut self) -> Option<(Block, Points)> {
        let Origin::Cache(Lease::Cached(block)) = self.origin else { return None };
        self.origin = Origin::Nowhere;
        Some((block, self.usage.take_pending()))
    }

    #[cold]
    fn release_later(&self, origin: Origin, pending: Points) {
        let (device, address) = (self.device.clone(), self.address);
        self.device.driver().release_after(pending, Frees::Memory, move |raw| {
            match (origin, address.on_host()) {
                (Origin::User { allocator, len }, _) => {
                    // SAFETY: this is what `allocate` returned, and all work on it has ended.
                    unsafe { allocator.free(&device, address.on_device(), len) }
                }
                (Origin::Registered(vector), Some(host)) => {
                    // Memory that the driver still holds pinned must not be reused.
                    let vector = mem::ManuallyDrop::new(vector);
                    // SAFETY: it was registered here, and all work on it has ended.
                    unsafe { raw.unregister_host(host) }?;
                    drop(mem::ManuallyDrop::into_inner(vector));
                }
                _ => {}
            }
            Ok(())
        });
    }
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        if self.device.driver().is_forked() {
            return mem::forget(mem::replace(&mut self.origin, Origin::Nowhere));
        }
        let pending = self.usage.take_pending();
        match self.origin {
            Origin::Nowhere | Origin::Global(_) => {}
            Origin::Cache(lease) => {
                let is_pinned = matches!(self.address, Address::Pinned(_));
                let cache =
                    self.device.cache(if is_pinned { Space::Pinned } else { Space::Device });
                // SAFETY: the lease is that cache's, and its only owner ends here.
                unsafe { cache.give_back(lease, pending) }
            }
            _ => {
                let origin = mem::replace(&mut self.origin, Origin::Nowhere);
                self.release_later(origin, pending);
            }
        }
    }
}
