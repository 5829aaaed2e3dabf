//! Shared buffers. Each has pages of its own, so that an importer sees no other buffer's bytes.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};

use gpu_core::backend::{RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{Allocator, Buffer, Device, DevicePtr, Error, ErrorKind, Pod, Result, Stream};

use crate::exports::{self, Export};
use crate::{Handle, ipc_of};

/// Allocates a buffer that other processes can [`import`] by the handle. Its elements' values are
/// unspecified, and its memory is rounded up to whole pages of 2 MiB.
///
/// # Errors
/// [`Unsupported`](ErrorKind::Unsupported) on a device that cannot share,
/// [`InvalidArgument`](ErrorKind::InvalidArgument) for an empty buffer, and
/// [`OutOfMemory`](ErrorKind::OutOfMemory).
#[doc(alias = "cuIpcGetMemHandle", alias = "export")]
pub fn alloc<T: Pod>(stream: &Stream, len: usize) -> Result<(Buffer<T>, Handle)> {
    let source = Arc::new(SharedPages::default());
    let buffer = stream.alloc_in(source.clone(), len)?;
    let empty = || Error::new(ErrorKind::InvalidArgument, "an empty buffer cannot be shared");
    Ok((buffer, source.export.get().ok_or_else(empty)?.1))
}

/// Maps the buffer that another process has made with [`alloc`], on the same GPU or on a peer.
///
/// # Errors
/// [`NotFound`](ErrorKind::NotFound) if the handle is stale or damaged.
/// [`InvalidArgument`](ErrorKind::InvalidArgument) if it is for an event or for another backend, or
/// if the buffer is not a whole number of `T`s.
///
/// # Safety
/// Work on the returned buffer never runs at the same time as conflicting work on the same bytes
/// through the original or another import. A [`SharedEvent`](crate::SharedEvent) can order them.
#[doc(alias = "cuIpcOpenMemHandle")]
pub unsafe fn import<T: Pod>(stream: &Stream, handle: &Handle) -> Result<Buffer<T>> {
    let (descriptor, bytes) = exports::fetch(handle, &kind_on(stream.device()))?;
    let source = SharedPages { imported: Some(descriptor), ..SharedPages::default() };
    Ok(stream.alloc_in::<u8>(Arc::new(source), bytes)?.cast()?)
}

fn kind_on(device: &Device) -> String {
    format!("a buffer of the `{}` backend", device.info().backend)
}

/// The allocator of one shared buffer. The runtime frees through it once all work has finished.
#[derive(Default)]
struct SharedPages {
    imported: Option<OwnedFd>,
    export: OnceLock<(Arc<Export>, Handle)>,
    pages: OnceLock<RawPages>,
}

/// The device's virtual memory, and `len` rounded up to its pages.
fn paged(raw: &dyn RawDevice, len: usize) -> Result<(&dyn RawVirtualMemory, usize)> {
    let memory = raw.virtual_memory().ok_or_else(|| Error::unsupported("virtual memory"))?;
    Ok((memory, len.next_multiple_of(memory.granularity())))
}

/// # Safety
/// `len` is the length of `pages`, and the driver may be called.
unsafe fn map(raw: &dyn RawDevice, pages: RawPages, len: usize) -> Result<DevicePtr> {
    let (memory, _) = paged(raw, len)?;
    // SAFETY: the pages fill a new reservation, and a failure undoes the steps before it.
    unsafe {
        let address = memory.reserve_addresses(len)?;
        let mapped = memory.map(address, len, pages).and_then(|()| {
            memory.allow(address, len, raw).inspect_err(|_| drop(memory.unmap(address, len)))
        });
        mapped.map(|()| address).inspect_err(|_| drop(memory.free_addresses(address, len)))
    }
}

// SAFETY: each value serves one buffer with a mapping of its own. Whoever imports the pages has
// promised that the processes' work on them does not conflict.
unsafe impl Allocator for SharedPages {
    fn allocate(&self, device: &Device, bytes: usize) -> Result<DevicePtr> {
        // SAFETY: the length is whole pages, and an imported descriptor was exported for it by the
        // same backend. Pages that cannot be mapped are released.
        device.with_current(|raw| unsafe {
            let (ipc, (memory, len)) = (ipc_of(raw)?, paged(raw, bytes)?);
            let (pages, export) = match &self.imported {
                Some(descriptor) => (ipc.import_pages(descriptor.as_fd(), len)?, Ok(None)),
                None => {
                    let (pages, descriptor) = ipc.create_shared_pages(len)?;
                    (pages, exports::offer(descriptor, kind_on(device), bytes).map(Some))
                }
            };
            let (export, address) = export
                .and_then(|export| Ok((export, map(raw, pages, len)?)))
                .inspect_err(|_| drop(memory.release_pages(pages, len)))?;
            self.pages.get_or_init(|| pages);
            export.map(|export| self.export.get_or_init(|| export));
            Ok(address)
        })
    }

    unsafe fn free(&self, device: &Device, address: DevicePtr, bytes: usize) {
        let Some(&pages) = self.pages.get() else { return };
        // SAFETY: `allocate` mapped the pages there, and no work of this process uses them.
        let _ = device.with_current(|raw| unsafe {
            let (memory, len) = paged(raw, bytes)?;
            // A mapping that stays keeps its memory from everyone, which is worth a second try.
            memory.unmap(address, len).or_else(|_| memory.unmap(address, len))?;
            memory.release_pages(pages, len).and(memory.free_addresses(address, len))
        });
    }
}
