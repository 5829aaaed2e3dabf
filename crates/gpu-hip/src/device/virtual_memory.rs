//! Virtual memory: reserved addresses, and the physical memory that is mapped into them.

use std::ptr::null_mut;

use gpu_backend_kit::Version;
use gpu_core::backend::{RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{DevicePtr, Result};
use hip_sys::runtime::{
    Runtime, hipDevice_t, hipDeviceAttribute_t, hipError_t, hipMemAccessDesc, hipMemAccessFlags,
    hipMemAllocationGranularity_flags, hipMemAllocationProp, hipMemAllocationType, hipMemLocation,
    hipMemLocationType,
};

use super::HipDevice;
use super::memory::{self, pointer};
use crate::driver::Context;

const FEATURE: &str = "virtual memory";

/// The oldest release that is known to treat adjacent mappings as one allocation. Release 6.4
/// refuses a pitched copy that crosses from one into the next.
const OLDEST: Version = Version(7, 2);

/// The runtime allows pages of 4 KiB, but a GPU translates addresses fastest in runs of 2 MiB.
const SMALLEST_PAGE: usize = 2 << 20;

/// The granularity of every address and length, or `None` where virtual memory is not used.
pub(super) fn page_size(context: &Context) -> Result<Option<usize>> {
    let table = &context.driver.table;
    let (Ok(granularity), true) =
        (table.hipMemGetAllocationGranularity(), context.driver.version >= OLDEST)
    else {
        return Ok(None);
    };
    let (what, device, mut is_supported, mut size) = ("read the page size", context.device, 0, 0);
    let attribute = hipDeviceAttribute_t::hipDeviceAttributeVirtualMemoryManagementSupported;
    // SAFETY: it writes one integer.
    let code = context
        .run(|hip| unsafe { (hip.hipDeviceGetAttribute)(&mut is_supported, attribute, device) });
    if context.check(what, code).map(|()| is_supported == 0)? {
        return Ok(None);
    }
    let minimum = hipMemAllocationGranularity_flags::hipMemAllocationGranularityMinimum;
    // SAFETY: it reads one struct and writes one size.
    context.call(what, |_| unsafe { granularity(&mut size, &properties(device), minimum) })?;
    Ok(size.is_power_of_two().then(|| size.max(SMALLEST_PAGE)))
}

fn location(id: hipDevice_t) -> hipMemLocation {
    hipMemLocation { type_: hipMemLocationType::hipMemLocationTypeDevice, id }
}

fn properties(device: hipDevice_t) -> hipMemAllocationProp {
    // "Pinned" here means device memory that does not migrate.
    let type_ = hipMemAllocationType::hipMemAllocationTypePinned;
    hipMemAllocationProp { type_, location: location(device), ..Default::default() }
}

// SAFETY: each method is the runtime's routine for that step. From `OLDEST` on, the runtime treats
// adjacent mappings as one range, and allows one allocation to be mapped at several addresses.
unsafe impl RawVirtualMemory for HipDevice {
    fn granularity(&self) -> usize {
        self.page_size.unwrap_or(SMALLEST_PAGE)
    }

    /// `hipMemSetAccess` checks its length against the first mappings of the reservation, wherever
    /// the range starts. So it refuses most ranges unless all mappings have one size.
    fn maps_single_pages(&self) -> bool {
        true
    }

    unsafe fn reserve_addresses(&self, len: usize) -> Result<DevicePtr> {
        let reserve = self.driver().optional(FEATURE, Runtime::hipMemAddressReserve)?;
        let (mut start, alignment) = (null_mut(), self.granularity());
        // SAFETY: it writes one pointer.
        let code =
            self.context.relaxed(|_| unsafe { reserve(&mut start, len, alignment, null_mut(), 0) });
        self.context.check(format_args!("reserve {len} bytes of addresses"), code)?;
        let start = memory::address(start);
        self.driver().reservations.insert(start, len);
        Ok(start)
    }

    unsafe fn free_addresses(&self, address: DevicePtr, len: usize) -> Result<()> {
        let free = self.driver().optional(FEATURE, Runtime::hipMemAddressFree)?;
        self.driver().reservations.remove(address);
        // SAFETY: the range is a whole reservation in which nothing is mapped.
        let code = self.context.relaxed(|_| unsafe { free(pointer(address), len) });
        self.context.check("free reserved addresses", code)
    }

    unsafe fn create_pages(&self, len: usize) -> Result<RawPages> {
        let create = self.driver().optional(FEATURE, Runtime::hipMemCreate)?;
        let (properties, mut handle) = (properties(self.context.device), null_mut());
        // SAFETY: it reads one struct and writes one handle.
        let code = self.context.relaxed(|_| unsafe { create(&mut handle, len, &properties, 0) });
        self.context.check(format_args!("allocate {len} bytes"), code)?;
        Ok(RawPages::from_ptr(handle))
    }

    unsafe fn release_pages(&self, pages: RawPages, _: usize) -> Result<()> {
        let release = self.driver().optional(FEATURE, Runtime::hipMemRelease)?;
        // SAFETY: the handle is live and mapped nowhere.
        self.context.call_relaxed("free memory", |_| unsafe { release(pages.as_ptr()) })
    }

    unsafe fn map(&self, address: DevicePtr, len: usize, pages: RawPages) -> Result<()> {
        let map = self.driver().optional(FEATURE, Runtime::hipMemMap)?;
        let find = self.driver().optional(FEATURE, Runtime::hipMemGetAddressRange)?;
        let (what, start) = (format_args!("map {len} bytes"), pointer(address));
        // SAFETY: the handle is live and that long, and the range is reserved and unmapped.
        self.context.call_relaxed(what, |_| unsafe { map(start, len, 0, pages.as_ptr(), 0) })?;
        // The runtime only logs a mapping that fails, and reports success.
        // SAFETY: it writes a pointer and a size, and does not read the address.
        match self.context.run(|_| unsafe { find(&mut null_mut(), &mut 0, start) }) {
            hipError_t::hipErrorNotFound => self.context.check(what, hipError_t::hipErrorMapFailed),
            _ => Ok(()),
        }
    }

    unsafe fn allow(&self, address: DevicePtr, len: usize, device: &dyn RawDevice) -> Result<()> {
        let set = self.driver().optional(FEATURE, Runtime::hipMemSetAccess)?;
        let flags = hipMemAccessFlags::hipMemAccessFlagsProtReadWrite;
        let access = hipMemAccessDesc { location: location(self.peer(device)?), flags };
        let what = format_args!("give {} access to {len} mapped bytes", device.info());
        // SAFETY: the whole range is mapped, and it reads one struct.
        self.context.call_relaxed(what, |_| unsafe { set(pointer(address), len, &access, 1) })
    }

    unsafe fn unmap(&self, address: DevicePtr, len: usize) -> Result<()> {
        let unmap = self.driver().optional(FEATURE, Runtime::hipMemUnmap)?;
        // SAFETY: the range is one mapping that no unfinished work uses.
        self.context.call_relaxed("unmap memory", |_| unsafe { unmap(pointer(address), len) })
    }
}
