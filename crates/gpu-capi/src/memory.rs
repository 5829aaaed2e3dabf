//! Tracks the memory that was handed to C, which refers to it only by address.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use streamexec::backend::Place;
use streamexec::{DevicePtr, MemoryKind, Pinned, Result, Stream, View};

use crate::lock;
use crate::values::invalid;

#[derive(Debug)]
pub(crate) enum Allocation {
    Device(View<u8>),
    Pinned(Pinned<u8>),
}

/// The live allocations, by their start address.
#[derive(Debug, Default)]
pub(crate) struct Allocations(Mutex<BTreeMap<usize, Allocation>>);

impl Allocations {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Allocates device memory, or pinned memory if `is_shared`. A request for zero bytes gets a
    /// real address too, because generated code treats null as a failure.
    pub(crate) fn add(&self, stream: &Stream, len: usize, is_shared: bool) -> Result<*mut c_void> {
        let (address, block) = if is_shared {
            let mut pinned = stream.device().alloc_pinned::<u8>(len.max(1))?;
            (pinned.write()?.as_mut_ptr().expose_provenance(), Allocation::Pinned(pinned))
        } else {
            let mut buffer = stream.alloc(len.max(1))?;
            stream.claim((&mut buffer,))?;
            (buffer.address().0 as usize, Allocation::Device(buffer.into_view()))
        };
        lock(&self.0).insert(address, block);
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    pub(crate) fn remove(&self, address: *mut c_void) -> Result<Allocation> {
        let block = lock(&self.0).remove(&address.addr());
        block.ok_or_else(|| {
            invalid(format!("{address:?} is not allocated here, or is freed already"))
        })
    }

    /// The range as a view, if it starts inside one of these device allocations. It is an error if
    /// the range then runs past that allocation's end.
    pub(crate) fn view(&self, start: *const c_void, len: usize) -> Result<Option<View<u8>>> {
        let allocations = lock(&self.0);
        let Some((base, Allocation::Device(view))) = allocations.range(..=start.addr()).next_back()
        else {
            return Ok(None);
        };
        let offset = start.addr() - base;
        (offset < view.len()).then(|| view.view(offset..offset.saturating_add(len))).transpose()
    }

    /// Enqueues a copy, whose direction follows from the addresses. If either range is pageable
    /// host memory, the copy has finished with it when this returns.
    ///
    /// # Safety
    /// Each address is null, or its range stays valid until the copy has finished. The ranges do
    /// not overlap.
    pub(crate) unsafe fn copy(
        &self,
        stream: &Stream,
        to: *mut c_void,
        from: *const c_void,
        len: usize,
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let (target, source) = (self.endpoint(stream, to, len)?, self.endpoint(stream, from, len)?);
        let must_wait =
            matches!(target, Endpoint::Pageable) || matches!(source, Endpoint::Pageable);
        let (to_place, from_place) = (target.place(to), source.place(from));
        // SAFETY: the caller guarantees that both ranges are valid and disjoint, and neither is
        // null. A slice is made only of pageable memory, which no device work can be accessing.
        unsafe {
            match (target, source) {
                (Endpoint::Allocation(to), Endpoint::Allocation(from)) => {
                    stream.copy(to.write(), &from)
                }
                (Endpoint::Allocation(to), Endpoint::Pageable)
                    if to.device() == stream.device() =>
                {
                    stream.upload_into(to.write(), std::slice::from_raw_parts(from.cast(), len))
                }
                (Endpoint::Pageable, Endpoint::Allocation(from))
                    if from.device() == stream.device() =>
                {
                    stream.download_into(std::slice::from_raw_parts_mut(to.cast(), len), &from)
                }
                _ => {
                    stream.foreign((), |raw, on| raw.copy(on, to_place, from_place, len))?;
                    if must_wait { stream.synchronize() } else { Ok(()) }
                }
            }
        }
    }

    fn endpoint(&self, stream: &Stream, start: *const c_void, len: usize) -> Result<Endpoint> {
        if start.is_null() {
            return Err(invalid("an end of the copy is null"));
        }
        if let Some(view) = self.view(start, len)? {
            return Ok(Endpoint::Allocation(view));
        }
        Ok(match stream.device().pointer_info(device_ptr(start))?.map(|info| info.kind) {
            None => Endpoint::Pageable,
            Some(MemoryKind::Pinned) => Endpoint::Pinned,
            Some(_) => Endpoint::Device,
        })
    }
}

/// The kind of memory at one end of a copy.
enum Endpoint {
    /// Device memory that this library allocated.
    Allocation(View<u8>),
    /// Device memory that something else allocated.
    Device,
    Pinned,
    Pageable,
}

impl Endpoint {
    fn place(&self, start: *const c_void) -> Place {
        match self {
            Self::Allocation(_) | Self::Device => Place::Device(device_ptr(start)),
            Self::Pinned | Self::Pageable => Place::Host(start.cast_mut().cast()),
        }
    }
}

pub(crate) fn device_ptr(pointer: *const c_void) -> DevicePtr {
    DevicePtr(pointer.expose_provenance() as u64)
}
