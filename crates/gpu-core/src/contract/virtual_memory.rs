//! The contract for mapping physical memory into reserved addresses.

use super::RawDevice;
use crate::Result;
use crate::value::{DevicePtr, RawPages};

/// Reserves addresses and maps physical memory into them, so that the allocator can move free
/// memory to where a request needs it.
///
/// Every address and length is a multiple of [`granularity`](Self::granularity). No method should
/// wait for running kernels.
///
/// # Safety
/// The terms of [`RawDevice`] apply, both to the implementation and to callers. Adjacent mappings
/// of one reservation work as one allocation in every kernel, copy, fill and graph.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// // SAFETY: one page is mapped into a reservation of its size, and is undone in reverse order.
/// device.with_current(|raw| unsafe {
///     let Some(memory) = raw.virtual_memory() else { return Ok(()) };
///     let len = memory.granularity();
///     let (address, pages) = (memory.reserve_addresses(len)?, memory.create_pages(len)?);
///     memory.map(address, len, pages)?;
///     memory.allow(address, len, raw)?;
///     memory.unmap(address, len)?;
///     memory.release_pages(pages, len)?;
///     memory.free_addresses(address, len)
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub unsafe trait RawVirtualMemory: Sync {
    /// The size of a page in bytes, a power of two.
    #[doc(alias = "cuMemGetAllocationGranularity")]
    fn granularity(&self) -> usize;

    /// Whether every physical allocation must be exactly one page long.
    fn maps_single_pages(&self) -> bool {
        false
    }

    /// Reserves `len` bytes of addresses, with no memory behind them.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no free range that long.
    ///
    /// # Safety
    /// `len` is not zero.
    #[doc(alias = "cuMemAddressReserve")]
    unsafe fn reserve_addresses(&self, len: usize) -> Result<DevicePtr>;

    /// Frees a whole reservation.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// [`unmap`](Self::unmap) has been called for everything that was mapped in it.
    #[doc(alias = "cuMemAddressFree")]
    unsafe fn free_addresses(&self, address: DevicePtr, len: usize) -> Result<()>;

    /// Allocates `len` bytes of physical memory, which has no address yet.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the device has too little left.
    ///
    /// # Safety
    /// `len` is not zero.
    #[doc(alias = "cuMemCreate")]
    unsafe fn create_pages(&self, len: usize) -> Result<RawPages>;

    /// Frees what [`create_pages`](Self::create_pages) returned for `len`.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// [`unmap`](Self::unmap) has been called for each of their mappings.
    #[doc(alias = "cuMemRelease")]
    unsafe fn release_pages(&self, pages: RawPages, len: usize) -> Result<()>;

    /// Maps all of `pages` at `address`. They can be used once [`allow`](Self::allow) has been
    /// called, and their contents are unspecified.
    ///
    /// The pages may still be mapped at an earlier address. All work on that address is then
    /// ordered before any work on the new one.
    ///
    /// # Errors
    /// The driver's error. Nothing has been mapped.
    ///
    /// # Safety
    /// `len` is the length of `pages`, and the range is an unmapped part of one reservation.
    #[doc(alias = "cuMemMap")]
    unsafe fn map(&self, address: DevicePtr, len: usize, pages: RawPages) -> Result<()>;

    /// Lets `device` read and write a mapped range.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// The range consists of whole mappings. `device` is this device, or one that
    /// [can access](RawDevice::can_access_peer) it.
    #[doc(alias = "cuMemSetAccess")]
    unsafe fn allow(&self, address: DevicePtr, len: usize, device: &dyn RawDevice) -> Result<()>;

    /// Undoes one call of [`map`](Self::map). The addresses stay reserved.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// No unfinished work uses the range.
    #[doc(alias = "cuMemUnmap")]
    unsafe fn unmap(&self, address: DevicePtr, len: usize) -> Result<()>;
}
