//! Device memory that grows and shrinks in place.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;

use super::slice::{range_methods, readable, writable};
use super::{Allocation, Origin, Slice, byte_len};
use crate::allocator::{Address, GrowingRange, Loan, Space};
use crate::instrument::{Traced, Work};
use crate::order::Positions;
use crate::{Device, Error, Result};

/// A buffer whose length changes with no copy and no wait, such as a KV cache.
///
/// It reserves addresses for its capacity, and takes memory only for its length. Its address never
/// changes, so a [`Graph`](crate::Graph) that was recorded on it stays valid as it grows. Otherwise
/// it is used like a [`Buffer`](crate::Buffer) of its current length.
///
/// A device with no virtual memory allocates the whole capacity at once.
///
/// ```
/// # fn main() -> gpu_core::Result<()> {
/// # let device = gpu_host::HostOptions::new().open()?;
/// let stream = device.stream()?;
/// let mut cache = device.growable::<f32>(1 << 28)?;
/// let address = cache.address();
/// for token in 0..3 {
///     cache.resize((token + 1) * 128)?;
///     stream.fill(cache.slice_mut(token * 128..)?, token as f32)?;
/// }
/// assert_eq!(stream.download(cache.slice(127..129)?)?, [0.0, 1.0]);
/// assert_eq!(cache.address(), address);
/// # Ok(()) }
/// ```
#[doc(alias = "cuMemAddressReserve", alias = "cuMemMap")]
pub struct GrowableBuffer<T: Pod> {
    /// Only recorded work shares it.
    allocation: Arc<Allocation>,
    len: usize,
    capacity: usize,
    element: PhantomData<fn() -> T>,
}

/// The state of a growable allocation. Lengths are in bytes.
pub(crate) struct Growth {
    memory: Memory,
    len: AtomicUsize,
    pub(super) capacity: usize,
    /// The furthest end of a range that recorded work names. While any such work is alive, pages
    /// stay mapped up to here, so that a replay which races with shrinking is still sound.
    recorded: AtomicUsize,
}

enum Memory {
    Mapped(Arc<GrowingRange>),
    /// All of the capacity, on a device with no virtual memory.
    Whole(Loan),
}

impl Growth {
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Notes that recorded work names bytes up to `end`, and tells whether the buffer ends there.
    pub(super) fn note_recorded(&self, end: usize) -> bool {
        self.recorded.fetch_max(end, Relaxed);
        end == self.len()
    }

    /// # Safety
    /// The memory is that device's, and nothing but `pending` uses it.
    pub(super) unsafe fn release(self, device: &Device, pending: &Positions) {
        let cache = device.cache(Space::Device);
        // SAFETY: the memory is this cache's, and only `pending` uses it.
        unsafe {
            match &self.memory {
                Memory::Mapped(range) => drop(cache.resize(range, (0, 0), || pending.clone())),
                Memory::Whole(loan) => cache.give_back(*loan, pending.clone()),
            }
        }
    }
}

/// Growable buffers.
impl Device {
    /// Makes an empty buffer that can grow to `capacity` elements. The capacity costs only
    /// addresses, so it can be far more than the device's memory.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if that many addresses cannot be reserved.
    ///
    /// ```
    /// # fn main() -> gpu_core::Result<()> {
    /// # let device = gpu_host::HostOptions::new().open()?;
    /// let cache = device.growable::<u16>(1 << 30)?;
    /// assert_eq!((cache.len(), cache.capacity()), (0, 1 << 30));
    /// # Ok(()) }
    /// ```
    pub fn growable<T: Pod>(&self, capacity: usize) -> Result<GrowableBuffer<T>> {
        self.context().check()?;
        let (cache, bytes) = (self.cache(Space::Device), byte_len::<T>(capacity)?.max(1));
        let (address, memory, pending) = match cache.reserve_growing(bytes)? {
            Some(range) => (Address::Device(range.address()), Memory::Mapped(range), None),
            None => {
                let (loan, pending) = cache.take(bytes, None)?;
                (loan.address(), Memory::Whole(loan), Some(pending))
            }
        };
        let (len, recorded) = Default::default();
        let growth = Growth { memory, len, capacity: bytes, recorded };
        let origin = Origin::Growable(Box::new(growth));
        let allocation =
            Allocation::inheriting(self, address, 0, origin, pending.unwrap_or_default());
        Ok(GrowableBuffer { allocation, len: 0, capacity, element: PhantomData })
    }
}

impl<T: Pod> GrowableBuffer<T> {
    #[inline]
    fn whole(&self) -> Slice<'_, T> {
        Slice::new(&self.allocation, 0, self.len)
    }

    /// The most elements that it can have.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Changes the length. The elements that remain keep their values, and new ones are unspecified.
    ///
    /// Memory past a shorter length is given back once the work queued on it has finished, unless a
    /// graph still names it.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `len` is beyond the capacity, and
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the device has too little memory. The
    /// buffer is then unchanged.
    ///
    /// ```
    /// # fn main() -> gpu_core::Result<()> {
    /// # let device = gpu_host::HostOptions::new().open()?;
    /// let mut cache = device.growable::<u8>(1000)?;
    /// cache.resize(100)?;
    /// assert!(cache.slice(..101).is_err() && cache.resize(1001).is_err());
    /// # Ok(()) }
    /// ```
    pub fn resize(&mut self, len: usize) -> Result<()> {
        let (allocation, capacity) = (&*self.allocation, self.capacity);
        let (context, usage) = (allocation.device.context(), allocation.usage());
        context.check()?;
        if len > capacity {
            let message = format!("a buffer with a capacity of {capacity} cannot grow to {len}");
            return Err(context.note(Error::invalid(message)));
        }
        if let Origin::Growable(growth) = &allocation.origin {
            let (old, bytes) = (growth.len(), len * size_of::<T>());
            let _traced =
                Traced::on_device(context, || Work::Allocate { bytes: bytes.saturating_sub(old) });
            if Arc::strong_count(&self.allocation) == 1 {
                growth.recorded.store(0, Relaxed);
            }
            if let Memory::Mapped(range) = &growth.memory {
                let lengths = (old, bytes.max(growth.recorded.load(Relaxed)));
                // SAFETY: `&mut self` ends every slice, and recorded work names nothing past the
                // length that stays mapped. So only the queued work uses the bytes past it.
                unsafe {
                    allocation
                        .device
                        .cache(Space::Device)
                        .resize(range, lengths, || usage.all_work())
                }?;
            }
            growth.len.store(bytes, Relaxed);
            usage.set_len(bytes);
        }
        self.len = len;
        Ok(())
    }
}

range_methods!(GrowableBuffer);
readable!(GrowableBuffer);
writable!(GrowableBuffer);
