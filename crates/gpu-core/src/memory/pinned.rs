//! Host memory that a device reaches directly.

use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::slice::{range_methods, readable, writable};
use super::{Allocation, Buffer, Origin, Slice, byte_len};
use crate::allocator::{Address, Space};
use crate::instrument::{Traced, Work};
use crate::order::{Access, Timeline};
use crate::value::RawPinned;
use crate::{Device, Refused, Result};

/// An array in page-locked host memory. Copies to and from it are asynchronous and run at the full
/// speed of the bus, and kernels can take it as an argument.
///
/// It is passed, ordered and dropped like a [`Buffer`]. The host accesses the elements through
/// [`read`](Self::read) and [`write`](Self::write), which wait for the device's work on them.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// let (mut staging, mut buffer) = (device.alloc_pinned::<u32>(2)?, stream.alloc(2)?);
/// staging.write()?.copy_from_slice(&[1, 2]);
/// stream.copy(&mut buffer, &staging)?;
/// staging.write()?.fill(0); // This waits until the copy has read the elements.
/// assert_eq!(stream.download(&buffer)?, [1, 2]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "PinnedHostSlice", alias = "page-locked")]
pub struct Pinned<T: Pod>(Buffer<T>);

impl<T: Pod> Pinned<T> {
    #[inline]
    fn whole(&self) -> Slice<'_, T> {
        self.0.whole()
    }

    /// Blocks until no enqueued work writes the elements, and borrows them.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if the work that writes them has failed.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let mut pinned = device.alloc_pinned::<u8>(2)?;
    /// stream.fill(&mut pinned, 3)?;
    /// assert_eq!(pinned.read()?, [3, 3]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn read(&self) -> Result<&[T]> {
        let elements = self.wait(Access::Read)?;
        // SAFETY: they are initialised and aligned, no queued work writes them, and queuing any
        // takes `&mut self`.
        Ok(unsafe { elements.as_ref() })
    }

    /// Blocks until no enqueued work uses the elements, and borrows them mutably.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let mut pinned = device.pinned_from(&[1, 2])?;
    /// pinned.write()?[0] = 5;
    /// assert_eq!(pinned.read()?, [5, 2]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn write(&mut self) -> Result<&mut [T]> {
        let mut elements = self.wait(Access::Write)?;
        // SAFETY: they are initialised and aligned, no queued work uses them, and queuing any
        // borrows `self`.
        Ok(unsafe { elements.as_mut() })
    }

    fn wait(&self, access: Access) -> Result<NonNull<[T]>> {
        let allocation = &self.0.allocation;
        allocation.device.context().check()?;
        let _traced = Traced::on_device(allocation.device.context(), || Work::Wait);
        allocation.usage().wait_on_host(access)?;
        let start = allocation.address.on_host().map_or(NonNull::dangling(), NonNull::cast);
        Ok(NonNull::slice_from_raw_parts(start, self.len()))
    }

    /// Reinterprets the bytes as elements of another type.
    ///
    /// # Errors
    /// If the bytes are not a whole number of `U`s, or are misaligned for them. The error holds the
    /// memory.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert_eq!(device.pinned_from(&[0u8; 8])?.cast::<f32>()?.read()?, [0.0, 0.0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn cast<U: Pod>(self) -> Result<Pinned<U>, Refused<Self>> {
        self.0
            .cast()
            .map(Pinned)
            .map_err(|Refused { error, value }| Refused { error, value: Self(value) })
    }
}

impl<T: Pod + Send + Sync> Pinned<T> {
    /// Blocks until no enqueued work uses the elements, and returns them as a vector. Memory from
    /// [`Device::register`] comes back as the same vector, with no copy.
    ///
    /// # Errors
    /// As for [`read`](Self::read). The error holds the memory.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert_eq!(device.pinned_from(&[1, 2])?.into_vec()?, [1, 2]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemHostUnregister")]
    pub fn into_vec(mut self) -> Result<Vec<T>, Refused<Self>> {
        self.take_vec().map_err(|error| Refused { error, value: self })
    }

    fn take_vec(&mut self) -> Result<Vec<T>> {
        let host = self.wait(Access::Write)?.cast();
        if let Some(allocation) = Arc::get_mut(&mut self.0.allocation)
            && let Origin::Registered(vector, _) = &mut allocation.origin
            && let Some(vector) = vector.downcast_mut::<Vec<T>>()
        {
            // SAFETY: it was registered on this device, and all work on it has finished.
            allocation.device.context().call(|raw| unsafe { raw.unregister_host(host) })?;
            let vector = mem::take(vector);
            allocation.origin = Origin::Nowhere;
            return Ok(vector);
        }
        let mut vector = crate::memory::host_vec(self.len())?;
        vector.extend_from_slice(self.read()?);
        Ok(vector)
    }
}

/// Pinned memory.
impl Device {
    /// Allocates pinned memory from a cache. The elements' values are unspecified.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the host cannot pin that much.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let mut pinned = device.alloc_pinned::<f32>(1024)?;
    /// pinned.write()?.fill(1.0);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemHostAlloc", alias = "cudaMallocHost", alias = "hipHostMalloc")]
    pub fn alloc_pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        self.alloc_pinned_for(len, None)
    }

    /// Allocates pinned memory for first use by `timeline`, or by the host.
    pub(crate) fn alloc_pinned_for<T: Pod>(
        &self,
        len: usize,
        timeline: Option<&Arc<Timeline>>,
    ) -> Result<Pinned<T>> {
        let bytes = byte_len::<T>(len)?;
        let _traced = Traced::on_device(self.context(), || Work::Allocate { bytes });
        let allocation = Allocation::cached(self, Space::Pinned, bytes, timeline, None)?;
        Ok(Pinned(Buffer::new(allocation, len)))
    }

    /// Copies `data` into new pinned memory.
    ///
    /// # Errors
    /// As for [`alloc_pinned`](Self::alloc_pinned).
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert_eq!(device.pinned_from(&[1, 2, 3])?.read()?, [1, 2, 3]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "pin_memory")]
    pub fn pinned_from<T: Pod>(&self, data: &[T]) -> Result<Pinned<T>> {
        let mut pinned = self.alloc_pinned(data.len())?;
        pinned.write()?.copy_from_slice(data);
        Ok(pinned)
    }

    /// Page-locks a vector in place, with no copy. [`Pinned::into_vec`] returns it.
    ///
    /// # Errors
    /// The driver's error, which holds the vector.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let mut pinned = device.register(vec![0u8; 4096])?;
    /// stream.fill(&mut pinned, 1)?;
    /// assert_eq!(pinned.into_vec()?, [1; 4096]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemHostRegister", alias = "cudaHostRegister", alias = "hipHostRegister")]
    pub fn register<T: Pod + Send + Sync>(
        &self,
        mut data: Vec<T>,
    ) -> Result<Pinned<T>, Refused<Vec<T>>> {
        let (len, bytes) = (data.len(), size_of_val(data.as_slice()));
        let Some(host) = NonNull::new(data.as_mut_ptr().cast::<u8>()).filter(|_| bytes > 0) else {
            return self.alloc_pinned(len).map_err(|error| Refused { error, value: data });
        };
        // SAFETY: the allocation made below owns the vector until it has been unregistered.
        match self.context().call(|raw| unsafe { raw.register_host(host, bytes) }) {
            Ok(device) => {
                let address = Address::Pinned(RawPinned { host, device });
                let origin = Origin::Registered(Box::new(data), bytes);
                Ok(Pinned(Buffer::new(Allocation::new(self, address, bytes, origin), len)))
            }
            Err(error) => Err(Refused { error, value: data }),
        }
    }
}

range_methods!(Pinned);
readable!(Pinned);
writable!(Pinned);
