//! Sharing with other processes: pages by file descriptor, and counters that streams write and await.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::without_provenance_mut;

use cuda_driver_sys::driver::{CUmemAllocationHandleType, Driver as Table};
use gpu_core::backend::{RawIpc, RawPages, RawStream, RawVirtualMemory};
use gpu_core::{DevicePtr, Result};

use super::CudaDevice;

const FEATURE: &str = "sharing between processes";
const DESCRIPTOR: CUmemAllocationHandleType =
    CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

// SAFETY: the driver counts the references to an allocation across processes. With no flags, its
// write follows a system-wide fence, and its wait is the wrapping comparison.
unsafe impl RawIpc for CudaDevice {
    unsafe fn create_shared_pages(&self, len: usize) -> Result<(RawPages, OwnedFd)> {
        let export = self.driver().optional(FEATURE, Table::cuMemExportToShareableHandle)?;
        let (pages, mut descriptor) = (self.new_pages(len, DESCRIPTOR)?, -1 as c_int);
        // SAFETY: the pages are live and mapped nowhere. On success the driver has written a new
        // descriptor, which nothing else owns.
        unsafe {
            let out = (&raw mut descriptor).cast();
            self.context
                .call_relaxed("export memory", |_| export(out, pages.0 as u64, DESCRIPTOR, 0))
                .inspect_err(|_| drop(self.release_pages(pages, len)))?;
            Ok((pages, OwnedFd::from_raw_fd(descriptor)))
        }
    }

    unsafe fn import_pages(&self, descriptor: BorrowedFd<'_>, _: usize) -> Result<RawPages> {
        let import = self.driver().optional(FEATURE, Table::cuMemImportFromShareableHandle)?;
        let (mut pages, number) = (0, without_provenance_mut(descriptor.as_raw_fd() as usize));
        // SAFETY: the descriptor is open and is the driver's, and the call writes one handle.
        let call = |_: &Table| unsafe { import(&mut pages, number, DESCRIPTOR) };
        self.context.call_relaxed("import memory", call)?;
        Ok(RawPages(pages as usize))
    }

    unsafe fn write_counter(
        &self,
        stream: RawStream,
        counter: DevicePtr,
        value: u32,
    ) -> Result<()> {
        let write = self.driver().optional(FEATURE, Table::cuStreamWriteValue32_v2)?;
        // SAFETY: the stream is live, and the counter outlives the store.
        let call = |_: &Table| unsafe { write(stream.as_ptr(), counter.0, value, 0) };
        self.context.call("record a shared event", call)
    }

    unsafe fn wait_counter(&self, stream: RawStream, counter: DevicePtr, value: u32) -> Result<()> {
        let wait = self.driver().optional(FEATURE, Table::cuStreamWaitValue32_v2)?;
        // SAFETY: the stream is live, and the counter outlives the wait.
        let call = |_: &Table| unsafe { wait(stream.as_ptr(), counter.0, value, 0) };
        self.context.call("wait for a shared event", call)
    }
}
