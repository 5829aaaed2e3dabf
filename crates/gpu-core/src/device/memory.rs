//! Statistics and settings of a device's allocator.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::allocator::{Cache, Space};
use crate::{Allocator, Device, MemoryInfo, MemorySnapshot, MemoryStats, Result};

/// The allocator.
impl Device {
    /// Free and total memory, as the driver counts them. Memory in the allocator's cache does not
    /// count as free.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let memory = device.memory_info()?;
    /// println!("{} of {} bytes are free", memory.free, memory.total);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemGetInfo", alias = "hipMemGetInfo")]
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.memory_info() })
    }

    /// How much device memory the built-in allocator has in use and has reserved.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let _buffer = stream.alloc::<u8>(4096)?;
    /// assert_eq!(device.memory_stats().in_use, 4096);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "memory_allocated", alias = "memory_reserved")]
    pub fn memory_stats(&self) -> MemoryStats {
        self.cache(Space::Device).stats()
    }

    /// Like [`memory_stats`](Self::memory_stats), for [`Pinned`](crate::Pinned) memory.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let _pinned = device.alloc_pinned::<u8>(4096)?;
    /// assert_eq!(device.pinned_stats().in_use, 4096);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn pinned_stats(&self) -> MemoryStats {
        self.cache(Space::Pinned).stats()
    }

    /// Lists the built-in allocator's device memory: each range that it holds, and each block in
    /// those with its state and the stream that allocated it.
    ///
    /// ```
    /// # fn main() -> gpu_core::Result<()> {
    /// # let device = gpu_host::HostOptions::new().open()?;
    /// let _weights = device.stream()?.alloc::<f32>(1024)?;
    /// let json = device.memory_snapshot()?.to_string();
    /// assert!(json.contains(r#""size": 4096, "state": "live""#));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Forked`](crate::ErrorKind::Forked) in the child of a fork. It works after a device fault.
    pub fn memory_snapshot(&self) -> Result<MemorySnapshot> {
        if self.context().is_forked() {
            self.context().check()?;
        }
        Ok(self.cache(Space::Device).snapshot())
    }

    /// Limits how much device memory the built-in allocator reserves. `None` removes the limit.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// device.set_memory_limit(Some(16 << 20));
    /// let error = stream.alloc::<u8>(32 << 20).unwrap_err();
    /// assert_eq!(error.kind(), gpu_core::ErrorKind::OutOfMemory);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn set_memory_limit(&self, bytes: Option<usize>) {
        self.cache(Space::Device).supply.limit.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    /// Turns the caches of device and pinned memory on or off, for later allocations.
    ///
    /// With them off, each buffer is one allocation of the driver's, of its exact size, so a
    /// sanitizer sees its bounds. They start off where `STREAMEXEC_NO_MEMORY_CACHE=1` is set.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// device.set_memory_caching(false);
    /// let _buffer = stream.alloc::<u8>(100)?;
    /// assert_eq!(device.memory_stats().reserved, 100);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn set_memory_caching(&self, enabled: bool) {
        for space in [Space::Device, Space::Pinned] {
            self.cache(space).set_enabled(enabled);
        }
    }

    /// Waits for the work on dropped buffers, and gives all unused cached memory back to the driver.
    ///
    /// Freeing pinned memory stalls a busy device, so that part is put off until the device is idle.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if that work has failed.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// drop(stream.zeros::<u8>(8 << 20)?);
    /// device.trim()?;
    /// assert_eq!(device.memory_stats().reserved, 0);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "empty_cache", alias = "cuMemPoolTrimTo")]
    pub fn trim(&self) -> Result<()> {
        self.context().check()?;
        self.cache(Space::Device).trim(true);
        self.cache(Space::Pinned).trim(false);
        self.context().check()
    }

    /// Makes later buffers come from `allocator`, or for `None` from the built-in one again. An
    /// allocator that holds buffers of this device keeps the device open until it is replaced.
    /// [`Allocator`] has an example.
    ///
    /// # Errors
    /// Only [those of an unusable device](Device#errors-from-any-call).
    pub fn set_allocator(&self, allocator: Option<Arc<dyn Allocator>>) -> Result<()> {
        self.context().check()?;
        let mut current = self.shared.allocator.lock();
        self.shared.has_allocator.store(allocator.is_some(), Relaxed);
        let replaced = std::mem::replace(&mut *current, allocator);
        // Its `Drop` is the user's code, which must not run under the lock.
        drop(current);
        drop(replaced);
        Ok(())
    }

    #[inline]
    pub(crate) fn allocator(&self) -> Option<Arc<dyn Allocator>> {
        self.shared.has_allocator.load(Relaxed).then(|| self.shared.allocator.lock().clone())?
    }

    #[inline]
    pub(crate) fn cache(&self, space: Space) -> &Cache {
        match space {
            Space::Device => &self.shared.memory,
            Space::Pinned => &self.shared.pinned,
        }
    }
}
