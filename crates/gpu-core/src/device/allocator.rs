//! A user's own source of device memory.

use crate::{Device, DevicePtr, Result};

/// Replaces the built-in cache, through [`Device::set_allocator`] or
/// [`Stream::alloc_in`](crate::Stream::alloc_in). It need know nothing of streams: memory comes
/// back only after all work on it has ended.
///
/// # Safety
/// [`allocate`](Self::allocate) returns `len` bytes of that device's memory, which count as
/// initialised, and which nothing else uses or frees until they are passed to [`free`](Self::free).
pub unsafe trait Allocator: Send + Sync + 'static {
    /// Provides `len` bytes, never zero, at a multiple of [`ALIGNMENT`](crate::backend::ALIGNMENT).
    ///
    /// After an [`OutOfMemory`](crate::ErrorKind::OutOfMemory) error the runtime waits for pending
    /// frees and asks once more.
    fn allocate(&self, device: &Device, len: usize) -> Result<DevicePtr>;

    /// Takes memory back, on any thread. It must not allocate from the device, trim it or
    /// synchronise it, since those wait for this call.
    ///
    /// # Safety
    /// `allocate` returned the address for this device and length, and nothing uses it any more.
    unsafe fn free(&self, device: &Device, address: DevicePtr, len: usize);
}
