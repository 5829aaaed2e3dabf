//! A minimal third-party backend: a device with memory but no kernels, which does all work
//! synchronously.
//!
//! The caching allocator, the ordering between streams, graph capture and all validation come from
//! `gpu-core`.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::sync::Arc;
use std::time::Duration;

use streamexec::backend::*;
use streamexec::{
    CompileOptions, Device, DeviceInfo, Error, ErrorKind, Image, KernelInfo, MemoryInfo, Result,
};

#[derive(Default)]
struct Toy(OpenDevices);

impl Backend for Toy {
    fn name(&self) -> &str {
        "toy"
    }

    fn device_count(&self) -> Result<usize> {
        Ok(1)
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        match ordinal {
            0 => Ok(DeviceInfo::new("toy", 0, "a toy")),
            _ => Err(Error::new(ErrorKind::NoDevice, "there is one toy")),
        }
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        self.0.get_or_open(ordinal, || self.device_info(ordinal).map(ToyDevice))
    }

    fn compile(&self, _: &str, _: &str, _: &CompileOptions) -> Result<Image> {
        Err(Error::unsupported("compiling"))
    }
}

struct ToyDevice(DeviceInfo);

fn pointer(place: Place) -> *mut u8 {
    match place {
        Place::Device(address) => with_exposed_provenance_mut(address.0 as usize),
        Place::Host(pointer) => pointer,
    }
}

fn layout(len: usize) -> Result<Layout> {
    Layout::from_size_align(len, ALIGNMENT)
        .map_err(|_| Error::new(ErrorKind::OutOfMemory, "too long"))
}

/// Defines methods that always return the same result.
macro_rules! answers {
    ($($name:ident($($parameter:ty),*) -> $result:ty = $answer:expr;)*) => {
        $(unsafe fn $name(&self, $(_: $parameter),*) -> Result<$result> { $answer })*
    };
}

// SAFETY: each call finishes its work before it returns, so work runs in order and every event is
// complete. New memory is zeroed.
unsafe impl RawDevice for ToyDevice {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    unsafe fn alloc(&self, len: usize) -> Result<DevicePtr> {
        // SAFETY: `alloc` and `alloc_pinned` both require a length that is not zero.
        unsafe { self.alloc_pinned(len) }.map(|memory| memory.device)
    }

    unsafe fn free(&self, address: DevicePtr, len: usize) -> Result<()> {
        // SAFETY: it was allocated with this layout, and nothing uses it.
        layout(len).map(|layout| unsafe { dealloc(pointer(Place::Device(address)), layout) })
    }

    unsafe fn alloc_pinned(&self, len: usize) -> Result<RawPinned> {
        // SAFETY: lengths are never zero.
        let host = NonNull::new(unsafe { alloc_zeroed(layout(len)?) });
        let host = host.ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the heap is full"))?;
        Ok(RawPinned { host, device: DevicePtr(host.as_ptr().expose_provenance() as u64) })
    }

    unsafe fn free_pinned(&self, memory: RawPinned, len: usize) -> Result<()> {
        // SAFETY: the caller guarantees that `alloc_pinned` returned this memory, and that it is
        // unused.
        unsafe { self.free(memory.device, len) }
    }

    unsafe fn copy(&self, _: RawStream, to: Place, from: Place, len: usize) -> Result<()> {
        // SAFETY: the caller guarantees that both ranges are valid and do not overlap.
        unsafe { pointer(to).copy_from_nonoverlapping(pointer(from), len) };
        Ok(())
    }

    unsafe fn fill(
        &self,
        on: RawStream,
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    ) -> Result<()> {
        let mut bytes = match pattern {
            Pattern::U8(value) => vec![value; count],
            Pattern::U16(value) => value.to_ne_bytes().repeat(count),
            Pattern::U32(value) => value.to_ne_bytes().repeat(count),
        };
        // SAFETY: the range is valid, and as long as the bytes.
        unsafe { self.copy(on, Place::Device(to), Place::Host(bytes.as_mut_ptr()), bytes.len()) }
    }

    unsafe fn callback(&self, _: RawStream, callback: RawCallback) -> Result<()> {
        let thread = std::thread::Builder::new().spawn(|| callback(Ok(())));
        thread
            .map(|thread| _ = thread.join())
            .map_err(|error| Error::new(ErrorKind::Other, error.to_string()).with_source(error))
    }

    fn compile(&self, _: &str, _: &CompileOptions) -> Result<Image> {
        Err(Error::unsupported("compiling"))
    }

    answers! {
        create_stream(u32) -> RawStream = Ok(RawStream(0));
        destroy_stream(RawStream) -> () = Ok(());
        query_stream(RawStream) -> bool = Ok(true);
        synchronize_stream(RawStream) -> () = Ok(());
        synchronize() -> () = Ok(());
        create_event(bool) -> RawEvent = Ok(RawEvent(0));
        destroy_event(RawEvent) -> () = Ok(());
        record_event(RawStream, RawEvent) -> () = Ok(());
        wait_event(RawStream, RawEvent) -> () = Ok(());
        query_event(RawEvent) -> bool = Ok(true);
        synchronize_event(RawEvent) -> () = Ok(());
        elapsed(RawEvent, RawEvent) -> Duration = Err(Error::unsupported("timing"));
        memory_info() -> MemoryInfo = Err(Error::unsupported("counting memory"));
        load_module(&[u8]) -> LoadedModule = Err(Error::unsupported("a module"));
        unload_module(RawModule) -> () = Err(Error::unsupported("a module"));
        kernel(RawModule, &str) -> (RawKernel, KernelInfo) = Err(Error::unsupported("a module"));
        global(RawModule, &str) -> (DevicePtr, usize) = Err(Error::unsupported("a module"));
        launch(RawStream, &RawLaunch<'_>) -> () = Err(Error::unsupported("a kernel"));
    }
}

fn main() -> Result<()> {
    streamexec::register_backend(Arc::new(Toy::default()))?;
    let stream = streamexec::device("toy")?.stream()?;
    let mut buffer = stream.upload(&[1u16, 2, 3])?;
    stream.fill(buffer.slice_mut(1..)?, 700)?;
    assert_eq!(stream.download(&buffer)?, [1, 700, 700]);
    println!("{buffer:?}");
    Ok(())
}
