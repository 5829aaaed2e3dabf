//! Sharing with other processes: pages in a memory file, and counters that streams write and await.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use gpu_core::backend::{RawDevice, RawIpc, RawPages, RawStream};
use gpu_core::{DevicePtr, Result};

use crate::HostDevice;
use crate::memory::{last_error, pointer_to};

// SAFETY: a memory file lasts while any process has it open or mapped. The counter is stored with
// release and loaded with acquire ordering, on the stream's own thread.
unsafe impl RawIpc for HostDevice {
    unsafe fn create_shared_pages(&self, len: usize) -> Result<(RawPages, OwnedFd)> {
        // SAFETY: the name is a C string, and nothing else owns the new descriptor.
        let file = unsafe {
            match libc::memfd_create(c"streamexec".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(last_error("share", len)),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.set_len(len as u64).map_err(|_| last_error("share", len))?;
        // SAFETY: the file has just been made for that length.
        Ok((unsafe { self.import_pages(file.as_fd(), len) }?, file.into()))
    }

    unsafe fn import_pages(&self, descriptor: BorrowedFd<'_>, len: usize) -> Result<RawPages> {
        let own = descriptor.try_clone_to_owned().map_err(|_| last_error("share", len))?;
        self.memory.charge(len)?;
        Ok(RawPages(own.into_raw_fd() as usize))
    }

    unsafe fn write_counter(
        &self,
        stream: RawStream,
        counter: DevicePtr,
        value: u32,
    ) -> Result<()> {
        let executor = Arc::clone(&self.executor);
        let store = move |_| {
            // SAFETY: the counter is aligned, and outlives this task unless there is a fault.
            executor.unless_faulted(|| unsafe { atomic(counter) }.store(value, Ordering::Release));
        };
        // SAFETY: the stream is live.
        unsafe { self.callback(stream, Box::new(store)) }
    }

    unsafe fn wait_counter(&self, stream: RawStream, counter: DevicePtr, value: u32) -> Result<()> {
        let executor = Arc::clone(&self.executor);
        let is_behind = move || {
            // SAFETY: the counter is aligned, and outlives this task unless there is a fault.
            let load = || unsafe { atomic(counter) }.load(Ordering::Acquire);
            executor.unless_faulted(load).is_some_and(|now| (now.wrapping_sub(value) as i32) < 0)
        };
        let wait = move |_| {
            let start = Instant::now();
            while is_behind() {
                thread::sleep((start.elapsed() / 8).min(Duration::from_millis(1)));
            }
        };
        // SAFETY: the stream is live.
        unsafe { self.callback(stream, Box::new(wait)) }
    }
}

/// # Safety
/// The address is an aligned `u32` that outlives the reference, and is only accessed atomically.
unsafe fn atomic<'a>(counter: DevicePtr) -> &'a AtomicU32 {
    // SAFETY: those are the terms of `from_ptr`.
    unsafe { AtomicU32::from_ptr(pointer_to(counter).cast()) }
}
