//! Virtual memory through `mmap`.
//!
//! A handle to private pages only counts against the device's memory. Mapping it makes fresh pages
//! of zeros usable, since the contents of pages need not move with them. A handle to pages that are
//! shared with another process owns a file in memory.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;

use gpu_core::backend::{RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{DevicePtr, Error, ErrorKind, Result};
use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_NONE, PROT_READ,
    PROT_WRITE,
};

use super::{Heap, address_of, pointer_to};

/// A GPU's page size, which is a multiple of every system's.
const PAGE: usize = 2 << 20;

pub(crate) struct Pages(pub(crate) Arc<Heap>);

/// The handle of all private pages. A shared one is its file descriptor.
const PRIVATE: RawPages = RawPages(usize::MAX);

pub(crate) fn last_error(action: &str, len: usize) -> Error {
    let cause = io::Error::last_os_error();
    let is_full = cause.kind() == io::ErrorKind::OutOfMemory;
    let kind = if is_full { ErrorKind::OutOfMemory } else { ErrorKind::Other };
    Error::new(kind, format!("cannot {action} {len} bytes: {cause}")).with_source(cause)
}

/// Maps addresses with no memory behind them, at `address` or else anywhere.
///
/// # Safety
/// A range that is given belongs to the caller, and nothing uses it.
unsafe fn map_empty(address: Option<DevicePtr>, len: usize) -> Result<DevicePtr> {
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | address.map_or(0, |_| MAP_FIXED);
    let wanted = pointer_to(address.unwrap_or_default()).cast();
    // SAFETY: it replaces only the caller's range, or else takes addresses that are unused.
    match unsafe { libc::mmap(wanted, len, PROT_NONE, flags, -1, 0) } {
        libc::MAP_FAILED => Err(last_error("reserve", len)),
        start => Ok(address_of(start)),
    }
}

// SAFETY: a reservation is one range of the process's memory, and mapped pages start as zeros.
unsafe impl RawVirtualMemory for Pages {
    fn granularity(&self) -> usize {
        PAGE
    }

    unsafe fn reserve_addresses(&self, len: usize) -> Result<DevicePtr> {
        // SAFETY: no range is given. What is freed below is the padding of the new range.
        unsafe {
            let padded = map_empty(None, len + PAGE)?;
            let head = (padded.0.wrapping_neg() % PAGE as u64) as usize;
            if head > 0 {
                self.free_addresses(padded, head)?;
            }
            self.free_addresses(padded.offset(head + len), PAGE - head)?;
            Ok(padded.offset(head))
        }
    }

    unsafe fn free_addresses(&self, address: DevicePtr, len: usize) -> Result<()> {
        // SAFETY: the range was reserved here, and nothing is mapped in it.
        match unsafe { libc::munmap(pointer_to(address).cast(), len) } {
            0 => Ok(()),
            _ => Err(last_error("free", len)),
        }
    }

    unsafe fn create_pages(&self, len: usize) -> Result<RawPages> {
        self.0.charge(len).map(|()| PRIVATE)
    }

    unsafe fn release_pages(&self, pages: RawPages, len: usize) -> Result<()> {
        if pages != PRIVATE {
            // SAFETY: the handle owns that descriptor, and is not used again.
            drop(unsafe { OwnedFd::from_raw_fd(pages.0 as RawFd) });
        }
        self.0.refund(len);
        Ok(())
    }

    unsafe fn map(&self, address: DevicePtr, len: usize, pages: RawPages) -> Result<()> {
        let (start, access) = (pointer_to(address).cast(), PROT_READ | PROT_WRITE);
        // SAFETY: the range is an unmapped part of a reservation, and a shared file is that long.
        let is_mapped = unsafe {
            match pages {
                PRIVATE => libc::mprotect(start, len, access) == 0,
                RawPages(file) => {
                    libc::mmap(start, len, access, MAP_SHARED | MAP_FIXED, file as RawFd, 0)
                        == start
                }
            }
        };
        if !is_mapped {
            return Err(last_error("map", len));
        }
        self.0.register(address, len);
        Ok(())
    }

    unsafe fn allow(&self, _: DevicePtr, _: usize, _: &dyn RawDevice) -> Result<()> {
        Ok(())
    }

    unsafe fn unmap(&self, address: DevicePtr, len: usize) -> Result<()> {
        self.0.release(address);
        // SAFETY: the range is one mapping in a reservation, and no work uses it.
        unsafe { map_empty(Some(address), len) }.map(drop)
    }
}
