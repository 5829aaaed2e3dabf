//! Virtual memory through `VirtualAlloc`.
//!
//! A handle to pages only counts against the device's memory. Mapping it commits fresh pages of
//! zeros, since the contents of pages need not move with them.

use std::sync::Arc;
use std::{io, mem, ptr};

use gpu_core::backend::{RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{DevicePtr, Error, ErrorKind, Result};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_NOACCESS,
    PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualQuery,
};

use super::{Heap, address_of, pointer_to};

/// A GPU's page size, which is a multiple of the system's.
const PAGE: usize = 2 << 20;

pub(crate) struct Pages(pub(crate) Arc<Heap>);

fn check(has_succeeded: bool, kind: ErrorKind, action: &str, len: usize) -> Result<()> {
    if has_succeeded {
        return Ok(());
    }
    let cause = io::Error::last_os_error();
    Err(Error::new(kind, format!("cannot {action} {len} bytes: {cause}")).with_source(cause))
}

// SAFETY: a reservation is one range of the process's memory, and mapped pages start as zeros.
unsafe impl RawVirtualMemory for Pages {
    fn granularity(&self) -> usize {
        PAGE
    }

    unsafe fn reserve_addresses(&self, len: usize) -> Result<DevicePtr> {
        // Part of a reservation cannot be released, so the padding that aligns it stays.
        let padded = len.saturating_add(PAGE);
        // SAFETY: the system chooses the address, so no other memory is replaced.
        let start = unsafe { VirtualAlloc(ptr::null(), padded, MEM_RESERVE, PAGE_NOACCESS) };
        check(!start.is_null(), ErrorKind::OutOfMemory, "reserve", len)?;
        Ok(DevicePtr(address_of(start).0.next_multiple_of(PAGE as u64)))
    }

    unsafe fn free_addresses(&self, address: DevicePtr, len: usize) -> Result<()> {
        // SAFETY: all zeros are a valid description. The address lies in a reservation that was made
        // here, whose start the query gives, and nothing is mapped in it.
        let is_freed = unsafe {
            let mut found: MEMORY_BASIC_INFORMATION = mem::zeroed();
            VirtualQuery(pointer_to(address).cast(), &mut found, size_of_val(&found)) != 0
                && VirtualFree(found.AllocationBase, 0, MEM_RELEASE) != 0
        };
        check(is_freed, ErrorKind::Other, "free", len)
    }

    unsafe fn create_pages(&self, len: usize) -> Result<RawPages> {
        self.0.charge(len).map(|()| RawPages(usize::MAX))
    }

    unsafe fn release_pages(&self, _: RawPages, len: usize) -> Result<()> {
        self.0.refund(len);
        Ok(())
    }

    unsafe fn map(&self, address: DevicePtr, len: usize, _: RawPages) -> Result<()> {
        let wanted = pointer_to(address).cast();
        // SAFETY: the range is an unmapped part of a reservation.
        let start = unsafe { VirtualAlloc(wanted, len, MEM_COMMIT, PAGE_READWRITE) };
        check(!start.is_null(), ErrorKind::OutOfMemory, "map", len)?;
        self.0.register(address, len);
        Ok(())
    }

    unsafe fn allow(&self, _: DevicePtr, _: usize, _: &dyn RawDevice) -> Result<()> {
        Ok(())
    }

    unsafe fn unmap(&self, address: DevicePtr, len: usize) -> Result<()> {
        self.0.release(address);
        // SAFETY: the range is one mapping in a reservation, and no work uses it.
        let is_unmapped =
            unsafe { VirtualFree(pointer_to(address).cast(), len, MEM_DECOMMIT) } != 0;
        check(is_unmapped, ErrorKind::Other, "unmap", len)
    }
}
