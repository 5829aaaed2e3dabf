//! Watching and steering a device's allocator.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::allocator::{Cache, Space};
use crate::{Allocator, Device, MemoryInfo, MemorySnapshot, MemoryStats, Result};

/// The allocator.
impl Device {
    /// Free and total memory, as the driver counts them. Cached memory does not count as free.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.memory_info() })
    }

    /// What the built-in allocator holds of device memory.
    pub fn memory_stats(&self) -> MemoryStats {
        self.cache(Space::Device).stats()
    }

    /// What the built-in allocator holds for [`Pinned`](crate::Pinned) memory.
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

    /// Keeps the built-in allocator from taking more device memory than this from the driver.
    pub fn set_memory_limit(&self, bytes: Option<usize>) {
        self.cache(Space::Device).supply.limit.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    /// Turns the caches of device and pinned memory on or off, for later allocations.
    ///
    /// With them off, each buffer is one allocation of the driver's, of its exact size, so a
    /// sanitizer sees its bounds. They start off where `STREAMEXEC_NO_MEMORY_CACHE=1` is set.
    pub fn set_memory_caching(&self, enabled: bool) {
        for space in [Space::Device, Space::Pinned] {
            self.cache(space).set_enabled(enabled);
        }
    }

    /// Waits for the work on dropped buffers, and gives all unused cached memory back to the driver.
    ///
    /// Freeing pinned memory stalls a busy device, so that part is put off until the device is idle.
    pub fn trim(&self) -> Result<()> {
        self.context().check()?;
        self.cache(Space::Device).trim(true);
        self.cache(Space::Pinned).trim(false);
        self.context().check()
    }

    /// Takes later buffers from `allocator`, or with `None` from the built-in one again. An
    /// allocator that holds buffers of this device keeps the device open until it is replaced.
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
