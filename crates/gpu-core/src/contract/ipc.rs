//! The contract for sharing memory and progress with another process.

use std::os::fd::{BorrowedFd, OwnedFd};

use crate::Result;
use crate::value::{DevicePtr, RawPages, RawStream};

/// What `gpu-ipc` builds shared buffers and events from. The device also has
/// [virtual memory](super::RawVirtualMemory), which maps and releases the pages, and can
/// [register](super::RawDevice::register_host) host memory.
///
/// # Safety
/// The terms of [`RawDevice`](super::RawDevice) apply, both to the implementation and to callers.
/// Shared pages stay allocated while any process has a handle or a descriptor for them.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// // SAFETY: the pages are never mapped, and are released once.
/// device.with_current(|raw| unsafe {
///     let (Some(ipc), Some(memory)) = (raw.ipc(), raw.virtual_memory()) else { return Ok(()) };
///     let (pages, _descriptor) = ipc.create_shared_pages(memory.granularity())?;
///     memory.release_pages(pages, memory.granularity())
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub unsafe trait RawIpc: Sync {
    /// Like [`create_pages`](super::RawVirtualMemory::create_pages), and also returns a file
    /// descriptor from which another process can import the pages.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the device has too little left.
    ///
    /// # Safety
    /// `len` is a multiple of the granularity, and not zero.
    #[doc(alias = "cuMemExportToShareableHandle")]
    unsafe fn create_shared_pages(&self, len: usize) -> Result<(RawPages, OwnedFd)>;

    /// Opens the pages behind a descriptor. Mapping them shows the exporter's contents.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// The descriptor came from this backend's `create_shared_pages` for `len`.
    #[doc(alias = "cuMemImportFromShareableHandle")]
    unsafe fn import_pages(&self, descriptor: BorrowedFd<'_>, len: usize) -> Result<RawPages>;

    /// Enqueues an atomic store to a counter, after which the stream's earlier writes are visible
    /// to other processes.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// `counter` is an aligned `u32` in registered host memory, which outlives the store.
    #[doc(alias = "cuStreamWriteValue32")]
    unsafe fn write_counter(&self, stream: RawStream, counter: DevicePtr, value: u32)
    -> Result<()>;

    /// Makes the stream wait until a counter has reached `value`, that is, until their wrapping
    /// difference is not negative.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// `counter` is an aligned `u32` in registered host memory, which outlives the wait.
    #[doc(alias = "cuStreamWaitValue32")]
    unsafe fn wait_counter(&self, stream: RawStream, counter: DevicePtr, value: u32) -> Result<()>;
}
