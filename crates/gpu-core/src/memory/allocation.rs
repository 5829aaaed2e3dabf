//! One owned range of memory, the work pending on it, and the way that it is given back.

use std::any::Any;
use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

use super::growable::Growth;
use crate::allocator::{Address, Block, FreeList, Loan, Parked, Space};
use crate::driver::Keeper;
use crate::order::{Frees, Positions, Release, Timeline, Usage};
use crate::value::{ALIGNMENT, RawPinned};
use crate::{Allocator, Device, DevicePtr, Error, ErrorKind, Result};

pub(crate) type StreamFreeList = FreeList<Arc<Allocation>>;

pub(crate) struct Allocation {
    pub(crate) device: Device,
    pub(crate) address: Address,
    usage: Usage,
    pub(super) origin: Origin,
}

/// Memory for which several allocations can be made, such as a module's variable. They share one
/// usage, so that work on them is ordered.
pub(crate) trait SharedMemory: Send + Sync {
    fn usage(&self) -> &Usage;
}

/// Where an allocation's memory came from, and so how it is given back.
pub(crate) enum Origin {
    /// There is nothing to give back.
    Nowhere,
    /// The device's cache, with the free list of the stream that asked.
    Cache(Loan, Option<Arc<StreamFreeList>>),
    /// A reservation of its own.
    Growable(Box<Growth>),
    User {
        allocator: Arc<dyn Allocator>,
        len: usize,
    },
    /// A part of the memory that the graphs of one pool share.
    Temporary {
        pool: u64,
        _chunk: Arc<Allocation>,
    },
    /// A variable in a module.
    Global(Arc<dyn SharedMemory>),
    /// A user's vector of that many bytes, pinned in place.
    Registered(Box<dyn Any + Send + Sync>, usize),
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
    /// `len` bytes on which no work is pending.
    pub(crate) fn new(device: &Device, address: Address, len: usize, origin: Origin) -> Arc<Self> {
        Self::inheriting(device, address, len, origin, Positions::default())
    }

    /// `len` bytes on which an earlier owner has left `pending` unfinished.
    pub(super) fn inheriting(
        device: &Device,
        address: Address,
        len: usize,
        origin: Origin,
        pending: Positions,
    ) -> Arc<Self> {
        let usage = Usage::new(len, pending, None);
        Arc::new(Self { device: device.clone(), address, usage, origin })
    }

    /// Takes `len` bytes of device memory for a stream, from its own free list if it can.
    #[inline]
    pub(crate) fn for_stream(
        device: &Device,
        len: usize,
        timeline: &Arc<Timeline>,
        list: &Arc<StreamFreeList>,
    ) -> Result<Arc<Self>> {
        if device.cache(Space::Device).is_enabled()
            && let Some(mut allocation) = list.take(len.next_multiple_of(ALIGNMENT))
        {
            if !allocation.usage.is_leased_to(timeline.id) {
                allocation.start_afresh(timeline);
            }
            allocation.usage.set_len(len);
            return Ok(allocation);
        }
        Self::cached(device, Space::Device, len, Some(timeline), Some(list))
    }

    /// Forgets the finished work of other streams, so that this one gets the exclusive lease.
    #[inline(never)]
    fn start_afresh(self: &mut Arc<Self>, timeline: &Arc<Timeline>) {
        if let Some(Self { usage, .. }) = Arc::get_mut(self) {
            *usage = Usage::new(0, usage.work(|it| !it.is_complete()), Some(timeline));
        }
    }

    /// Takes `len` bytes from one of the device's caches, for first use by `timeline` or the host.
    pub(crate) fn cached(
        device: &Device,
        space: Space,
        len: usize,
        timeline: Option<&Arc<Timeline>>,
        list: Option<&Arc<StreamFreeList>>,
    ) -> Result<Arc<Self>> {
        device.context().check()?;
        if len == 0 {
            return Ok(Self::empty(device, space));
        }
        let (loan, pending) = device.cache(space).take(len, timeline.map(|it| &**it))?;
        let (address, usage) = (loan.address(), Usage::new(len, pending, timeline));
        let origin = Origin::Cache(loan, list.filter(|_| StreamFreeList::takes(len)).cloned());
        Ok(Arc::new(Self { device: device.clone(), address, usage, origin }))
    }

    pub(crate) fn from_user(
        device: &Device,
        allocator: Arc<dyn Allocator>,
        len: usize,
    ) -> Result<Arc<Self>> {
        let context = device.context();
        context.check()?;
        if len == 0 {
            return Ok(Self::empty(device, Space::Device));
        }
        let address = context.noted(match allocator.allocate(device, len) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                device.cache(Space::Device).release_unused();
                context.reclaimer.wait_for(Frees::DeviceMemory);
                context.reclaimer.sweep_to_allocate(Frees::DeviceMemory);
                allocator.allocate(device, len)
            }
            outcome => outcome,
        })?;
        let origin = Origin::User { allocator, len };
        let allocation = Self::new(device, Address::Device(address), len, origin);
        if address.0 % ALIGNMENT as u64 != 0 {
            let message = format!("the allocator gave {address:?}, not a multiple of {ALIGNMENT}");
            return Err(context.note(Error::invalid(message)));
        }
        Ok(allocation)
    }

    fn empty(device: &Device, space: Space) -> Arc<Self> {
        let host = NonNull::<u8>::dangling().map_addr(|one| one.saturating_add(ALIGNMENT - 1));
        let address = match space {
            Space::Device => Address::Device(DevicePtr::NULL),
            Space::Pinned => Address::Pinned(RawPinned { host, device: DevicePtr::NULL }),
        };
        Self::new(device, address, 0, Origin::Nowhere)
    }

    #[inline]
    pub(crate) fn usage(&self) -> &Usage {
        match &self.origin {
            Origin::Global(variable) => variable.usage(),
            _ => &self.usage,
        }
    }

    pub(crate) fn is_global(&self) -> bool {
        matches!(self.origin, Origin::Global(_))
    }

    pub(crate) fn is_adopted(&self) -> bool {
        matches!(self.origin, Origin::Adopted(_))
    }

    /// Refuses memory that the kernels of `device` do not reach.
    #[inline]
    pub(crate) fn check_reached_by(&self, device: &Device) -> Result<()> {
        if self.device == *device { Ok(()) } else { self.check_reached_by_other(device) }
    }

    /// A kernel reaches a related device's pinned memory, and a peer's once access is enabled.
    #[cold]
    fn check_reached_by_other(&self, device: &Device) -> Result<()> {
        device.context().check()?;
        let is_reached = match self.address {
            Address::Pinned(_) => device.context().is_related(self.device.context()),
            Address::Device(_) => device.has_peer(&self.device),
        };
        if !is_reached {
            return Err(device.wrong_device("memory", &self.device));
        }
        self.device.context().check()
    }

    /// Drops the last reference. If only the stream that allocated the memory has used it, the
    /// allocation goes on that stream's free list as it stands.
    #[inline]
    pub(super) fn retire(self: Arc<Self>) {
        if let Origin::Cache(Loan::Cached(block), Some(list)) = &self.origin
            && !self.device.context().is_forked()
        {
            let (block, list) = (*block, Arc::clone(list));
            if !self.usage.is_leased_to(list.stream) {
                self.hand_back(&block, &list);
            } else if let Err(this) = list.try_put(&block, self) {
                let device = this.device.clone();
                drop(device.cache(Space::Device).park(&list, &block, this));
            }
        }
    }

    /// Queues a small allocation that other streams have used. If that fails it is dropped, and so
    /// goes to the pool.
    #[inline(never)]
    fn hand_back(self: Arc<Self>, block: &Block, list: &Arc<StreamFreeList>) {
        if !StreamFreeList::queues(block.size) {
            return;
        }
        let others = self.usage.work(|it| it.timeline.id != list.stream);
        if let Err((this, others)) = list.try_hand(block, self, others) {
            this.device.cache(Space::Device).make_room(list, block.size);
            drop(list.try_hand(block, this, others));
        }
    }

    #[cold]
    fn release_later(&self, origin: Origin, pending: Positions) {
        let (device, address) = (self.device.clone(), self.address);
        let kind = match origin {
            Origin::Registered(_, len) => Release::stalling(Frees::HostMemory, len),
            _ => Release::prompt(Frees::DeviceMemory),
        };
        self.device.context().release_after(pending, kind, move |raw| {
            match (origin, address.on_host()) {
                (Origin::User { allocator, len }, _) => {
                    // SAFETY: this is what `allocate` returned, and all work on it has ended.
                    unsafe { allocator.free(&device, address.on_device(), len) }
                }
                (Origin::Registered(vector, _), Some(host)) => {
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

impl Parked for Arc<Allocation> {
    fn into_block(self) -> Option<(Block, Positions)> {
        let mut allocation = Arc::into_inner(self)?;
        let Origin::Cache(Loan::Cached(block), _) = allocation.origin else { return None };
        allocation.origin = Origin::Nowhere;
        Some((block, allocation.usage.take_pending()))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let origin = mem::replace(&mut self.origin, Origin::Nowhere);
        if self.device.context().is_forked() {
            return mem::forget(origin);
        }
        let pending = self.usage.take_pending();
        match origin {
            Origin::Nowhere | Origin::Global(_) => {}
            // SAFETY: the loan is that cache's, and its only owner ends here.
            Origin::Cache(loan, _) => unsafe {
                self.device.cache(self.address.space()).give_back(loan, pending);
            },
            // SAFETY: the only owner ends here, so nothing but the pending work uses the memory.
            Origin::Growable(growth) => unsafe { growth.release(&self.device, &pending) },
            _ => self.release_later(origin, pending),
        }
    }
}
