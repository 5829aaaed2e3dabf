//! Memory that C knows only by its address.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use streamexec::backend::Place;
use streamexec::{DevicePtr, MemoryKind, Pinned, Result, Stream, View};

use crate::lock;
use crate::values::invalid;

#[derive(Debug)]
pub(crate) enum Block {
    Device(View<u8>),
    Shared(Pinned<u8>),
}

/// What has been handed out, by address.
#[derive(Debug, Default)]
pub(crate) struct Blocks(Mutex<BTreeMap<usize, Block>>);

impl Blocks {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// An empty block has an address of its own too, since generated code takes null for a failure.
    pub(crate) fn add(&self, stream: &Stream, len: usize, is_shared: bool) -> Result<*mut c_void> {
        let (address, block) = if is_shared {
            let mut pinned = stream.device().alloc_pinned::<u8>(len.max(1))?;
            (pinned.write()?.as_mut_ptr().expose_provenance(), Block::Shared(pinned))
        } else {
            let mut buffer = stream.alloc(len.max(1))?;
            stream.claim((&mut buffer,))?;
            (buffer.address().0 as usize, Block::Device(buffer.into_view()))
        };
        lock(&self.0).insert(address, block);
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    pub(crate) fn remove(&self, address: *mut c_void) -> Result<Block> {
        let block = lock(&self.0).remove(&address.addr());
        block.ok_or_else(|| {
            invalid(format!("{address:?} is not allocated here, or is freed already"))
        })
    }

    /// The range as a view, if it starts in device memory of ours. One that leaves it is an error.
    pub(crate) fn view(&self, start: *const c_void, len: usize) -> Result<Option<View<u8>>> {
        let blocks = lock(&self.0);
        let Some((base, Block::Device(view))) = blocks.range(..=start.addr()).next_back() else {
            return Ok(None);
        };
        let offset = start.addr() - base;
        (offset < view.len()).then(|| view.view(offset..offset.saturating_add(len))).transpose()
    }

    /// Queues a copy in whichever direction the addresses show. It is done with ordinary host memory
    /// on return.
    ///
    /// # Safety
    /// Both ranges are null or valid until then, and do not overlap.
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
        let (target, source) = (self.end(stream, to, len)?, self.end(stream, from, len)?);
        let must_wait = matches!(target, End::Ordinary) || matches!(source, End::Ordinary);
        let (to_place, from_place) = (target.place(to), source.place(from));
        // SAFETY: the caller's promise. No device reaches ordinary memory, so nothing else uses it.
        unsafe {
            match (target, source) {
                (End::Ours(to), End::Ours(from)) => stream.copy(to.write(), &from),
                (End::Ours(to), End::Ordinary) if to.device() == stream.device() => {
                    stream.upload_into(to.write(), std::slice::from_raw_parts(from.cast(), len))
                }
                (End::Ordinary, End::Ours(from)) if from.device() == stream.device() => {
                    stream.download_into(std::slice::from_raw_parts_mut(to.cast(), len), &from)
                }
                _ => {
                    stream.foreign((), |raw, on| raw.copy(on, to_place, from_place, len))?;
                    if must_wait { stream.synchronize() } else { Ok(()) }
                }
            }
        }
    }

    fn end(&self, stream: &Stream, start: *const c_void, len: usize) -> Result<End> {
        if start.is_null() {
            return Err(invalid("an end of the copy is null"));
        }
        if let Some(view) = self.view(start, len)? {
            return Ok(End::Ours(view));
        }
        Ok(match stream.device().pointer_info(device_ptr(start))?.map(|info| info.kind) {
            None => End::Ordinary,
            Some(MemoryKind::Pinned) => End::Pinned,
            Some(_) => End::Device,
        })
    }
}

enum End {
    Ours(View<u8>),
    Device,
    Pinned,
    Ordinary,
}

impl End {
    fn place(&self, start: *const c_void) -> Place {
        match self {
            Self::Ours(_) | Self::Device => Place::Device(device_ptr(start)),
            Self::Pinned | Self::Ordinary => Place::Host(start.cast_mut().cast()),
        }
    }
}

pub(crate) fn device_ptr(pointer: *const c_void) -> DevicePtr {
    DevicePtr(pointer.expose_provenance() as u64)
}
