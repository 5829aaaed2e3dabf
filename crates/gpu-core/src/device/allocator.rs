//! A user's own source of device memory.

use crate::{Device, DevicePtr, Result};

/// A source of device memory that replaces the built-in allocator, through
/// [`Device::set_allocator`] or [`Stream::alloc_in`](crate::Stream::alloc_in). It needs no stream
/// ordering of its own: memory is freed only after all work on it has finished.
///
/// # Safety
/// [`allocate`](Self::allocate) returns `len` bytes of that device's memory. They count as
/// initialised, and nothing else uses or frees them until they are passed to [`free`](Self::free).
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use gpu_core::{Allocator, Device, DevicePtr, Result};
///
/// /// Asks the driver for each buffer.
/// struct Direct;
///
/// // SAFETY: each call returns a new allocation of the driver's.
/// unsafe impl Allocator for Direct {
///     fn allocate(&self, device: &Device, len: usize) -> Result<DevicePtr> {
///         // SAFETY: `len` is not zero.
///         device.with_current(|raw| unsafe { raw.alloc(len) })
///     }
///
///     unsafe fn free(&self, device: &Device, address: DevicePtr, len: usize) {
///         // SAFETY: `allocate` returned it, and nothing uses it.
///         let _ = device.with_current(|raw| unsafe { raw.free(address, len) });
///     }
/// }
///
/// let buffer = stream.alloc_in::<f32>(std::sync::Arc::new(Direct), 1024)?;
/// assert_eq!((buffer.len(), stream.device().memory_stats().in_use), (1024, 0));
/// # Ok::<(), gpu_core::Error>(())
/// ```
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
