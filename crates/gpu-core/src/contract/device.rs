//! The contract between the safe layer and one open device.

use std::any::Any;
use std::ptr::NonNull;
use std::time::Duration;

use super::{RawGraphs, RawSharedStreams, RawVirtualMemory, Stalls};
use crate::value::{
    Attribute, BankWidth, CachePreference, CompileOptions, DeviceInfo, DevicePtr, Image,
    KernelInfo, LoadedModule, MemoryInfo, Pattern, Place, PointerInfo, RawCallback, RawEvent,
    RawKernel, RawLaunch, RawModule, RawPinned, RawStream, Rows,
};
use crate::{Error, Result};

/// One open device, as thin calls into its driver. It neither validates nor tracks.
///
/// Methods with a default body are optional abilities.
///
/// # What every caller promises
/// Each `unsafe` method asks this, besides what its own section adds: handles and addresses came
/// from this device and have not been released; lengths are not zero; and the call is made neither
/// inside a [`RawCallback`] nor in a process forked after the device was opened.
///
/// # Safety
/// Safe code relies on an implementation for all of the following.
/// - Each method does what its text says, from any thread and from several at once, with no
///   context bound by the caller. None unwinds.
/// - Work on a stream takes effect in the order queued. A queuing call that fails queued nothing.
/// - An error of kind [`DeviceFault`](crate::ErrorKind::DeviceFault) or
///   [`ShuttingDown`](crate::ErrorKind::ShuttingDown) from a method that queries or waits means
///   that the work asked about has ended or will never run.
/// - Memory that it hands out counts as initialised, whatever it holds.
/// - Loading the result of [`compile`](Self::compile) runs no code from the source.
///
/// # Example
/// The repository's example `08_own_backend` implements it. This calls the CPU's implementation:
///
/// ```
/// # let device = gpu_host::new_device()?;
/// // SAFETY: the memory is freed once, and no work uses it.
/// device.with_current(|raw| unsafe {
///     let address = raw.alloc(4096)?;
///     raw.free(address, 4096)
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub unsafe trait RawDevice: Any + Send + Sync {
    /// The device's identity and limits, which never change.
    fn info(&self) -> &DeviceInfo;

    /// Allocates `len` bytes of device memory, best at a multiple of
    /// [`ALIGNMENT`](crate::backend::ALIGNMENT). Lack of memory is an
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) error.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn alloc(&self, len: usize) -> Result<DevicePtr>;

    /// Frees what [`alloc`](Self::alloc) returned for `len`. It may wait for the device.
    ///
    /// # Safety
    /// No queued work uses the memory.
    unsafe fn free(&self, address: DevicePtr, len: usize) -> Result<()>;

    /// Allocates `len` bytes of pinned host memory, which every [related](Self::is_related) device
    /// can reach. Its two addresses are equal modulo [`ALIGNMENT`](crate::backend::ALIGNMENT).
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn alloc_pinned(&self, len: usize) -> Result<RawPinned>;

    /// Frees what [`alloc_pinned`](Self::alloc_pinned) returned for `len`. It may wait for the
    /// device.
    ///
    /// # Safety
    /// Nothing uses the memory.
    unsafe fn free_pinned(&self, memory: RawPinned, len: usize) -> Result<()>;

    /// Reports free and total memory.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn memory_info(&self) -> Result<MemoryInfo>;

    /// Makes a stream that is ordered against no other. A higher priority runs sooner.
    ///
    /// # Safety
    /// `priority` is below [`DeviceInfo::stream_priorities`].
    unsafe fn create_stream(&self, priority: u32) -> Result<RawStream>;

    /// Destroys a stream. Events recorded on it stay valid.
    ///
    /// # Safety
    /// Its work has ended.
    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()>;

    /// Tells whether all work queued on the stream has ended.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn query_stream(&self, stream: RawStream) -> Result<bool>;

    /// Waits for the work queued on the stream so far. Even when it fails, that work no longer
    /// touches host memory that is not pinned.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()>;

    /// Waits for all work on the device, other libraries' too.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn synchronize(&self) -> Result<()>;

    /// Makes an event, which notes the time if `timed`. Until it is recorded it counts as complete.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn create_event(&self, timed: bool) -> Result<RawEvent>;

    /// Destroys an event. Records and waits that are already queued are not affected.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()>;

    /// Records the event after the work queued on the stream so far. Waits that are already
    /// queued still refer to its earlier recording.
    ///
    /// # Safety
    /// No other thread is in a call on this event.
    unsafe fn record_event(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    /// Makes later work on the stream wait for the event, as it was last recorded.
    ///
    /// # Safety
    /// The event belongs to this device or a [related](Self::is_related) one.
    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()>;

    /// Tells whether the event has completed.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn query_event(&self, event: RawEvent) -> Result<bool>;

    /// Waits until the event has completed.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()>;

    /// The device's time from one event to a later one.
    ///
    /// # Safety
    /// Both are timed, recorded and complete.
    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration>;

    /// Queues a copy of `len` bytes. With host memory that is not pinned, it may wait for the
    /// stream.
    ///
    /// # Safety
    /// The ranges do not overlap, and stay valid until the copy has completed. Host memory may
    /// be uninitialised if it is the destination.
    unsafe fn copy(&self, stream: RawStream, to: Place, from: Place, len: usize) -> Result<()>;

    /// Queues a pitched copy in one step, or returns `false` to have it queued row by row.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), for each row. Neither pitch is less than the width.
    unsafe fn copy_rows(
        &self,
        stream: RawStream,
        to: Place,
        from: Place,
        rows: Rows,
    ) -> Result<bool> {
        let _ = (stream, to, from, rows);
        Ok(false)
    }

    /// Queues the writing of `count` repeats of the pattern, to device or pinned memory.
    ///
    /// # Safety
    /// `to` is aligned for the pattern, and the range stays valid until the fill has completed.
    unsafe fn fill(
        &self,
        stream: RawStream,
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    ) -> Result<()>;

    /// Queues host code, which holds up the stream while it runs. If this succeeds, the callback
    /// is called exactly once, after a fault too, and on another thread.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn callback(&self, stream: RawStream, callback: RawCallback) -> Result<()>;

    /// Compiles CUDA C++ for this device, or for [`CompileOptions::target`] where that is set.
    fn compile(&self, source: &str, options: &CompileOptions) -> Result<Image>;

    /// Like [`compile`](Self::compile), which is the default, for an image that is loaded on this
    /// device and that the user never sees. It may use what only this machine has, such as AVX-512.
    fn compile_to_load(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        self.compile(source, options)
    }

    /// Loads compiled code, and keeps no pointer into `image`. Code for another kind of device is
    /// an [`InvalidImage`](crate::ErrorKind::InvalidImage) error.
    ///
    /// # Safety
    /// The image is a compiler's whole and unchanged output, and what it runs on loading is sound.
    unsafe fn load_module(&self, image: &[u8]) -> Result<LoadedModule>;

    /// Unloads a module, which ends its kernels and globals. It may wait for the device.
    ///
    /// # Safety
    /// No queued work uses the module.
    unsafe fn unload_module(&self, module: RawModule) -> Result<()>;

    /// Finds a kernel by its exact symbol, and readies it for any launch within the limits that it
    /// reports. A missing one is a [`NotFound`](crate::ErrorKind::NotFound) error.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn kernel(&self, module: RawModule, symbol: &str) -> Result<(RawKernel, KernelInfo)>;

    /// Finds a variable by its exact symbol, and gives the address and size of memory that copies
    /// can read and write. A missing one is a [`NotFound`](crate::ErrorKind::NotFound) error.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn global(&self, module: RawModule, symbol: &str) -> Result<(DevicePtr, usize)>;

    /// Queues a kernel. A launch extension that the backend does not know is an
    /// [`Unsupported`](crate::ErrorKind::Unsupported) error.
    ///
    /// # Safety
    /// The arguments match the kernel's parameters, running it is sound, and its module and all
    /// that it touches stay valid until it has completed.
    unsafe fn launch(&self, stream: RawStream, launch: &RawLaunch<'_>) -> Result<()>;

    /// Calls `body` once, with the device current on this thread as other libraries expect. If it
    /// fails, it has not called it.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises), and `body` does not unwind.
    unsafe fn with_current(&self, body: &mut dyn FnMut()) -> Result<()> {
        body();
        Ok(())
    }

    /// Whether the driver's own exit can crash under queued work. The process then gives that work up
    /// to two seconds to end.
    fn must_idle_at_exit(&self) -> bool {
        false
    }

    /// The device's graphs. With none, recorded work is queued step by step.
    fn graphs(&self) -> Option<&dyn RawGraphs> {
        None
    }

    /// The device's virtual memory. With none, the allocator caches whole allocations.
    fn virtual_memory(&self) -> Option<&dyn RawVirtualMemory> {
        None
    }

    /// The device's queries about adopted streams. With none, such a stream is treated as an
    /// ordinary one.
    fn shared_streams(&self) -> Option<&dyn RawSharedStreams> {
        None
    }

    /// The device's means of sharing with other processes. With none, nothing can be shared.
    #[cfg(target_os = "linux")]
    fn ipc(&self) -> Option<&dyn super::RawIpc> {
        None
    }

    /// Which of the driver's calls hold up the whole device.
    fn stalls(&self) -> Stalls {
        Stalls::default()
    }

    /// Whether this device can wait for `other`'s events, use its pinned memory and
    /// [`copy_peer`](Self::copy_peer) with it. Devices of one driver usually can.
    fn is_related(&self, other: &dyn RawDevice) -> bool {
        let _ = other;
        false
    }

    /// Queues a copy of `len` bytes between the memories of two devices.
    ///
    /// # Safety
    /// Each end is on this device or a [related](Self::is_related) one; otherwise as for
    /// [`copy`](Self::copy).
    unsafe fn copy_peer(
        &self,
        stream: RawStream,
        to: (&dyn RawDevice, DevicePtr),
        from: (&dyn RawDevice, DevicePtr),
        len: usize,
    ) -> Result<()> {
        let _ = (stream, to, from, len);
        Err(Error::unsupported("a copy between devices"))
    }

    /// Tells whether this device's kernels can be given access to `peer`'s memory.
    ///
    /// # Safety
    /// `peer` is another, [related](Self::is_related) device.
    unsafe fn can_access_peer(&self, peer: &dyn RawDevice) -> Result<bool> {
        let _ = peer;
        Ok(false)
    }

    /// Gives this device's kernels access to `peer`'s memory. Doing so again succeeds.
    ///
    /// # Safety
    /// `peer` is another, [related](Self::is_related) device.
    unsafe fn enable_peer_access(&self, peer: &dyn RawDevice) -> Result<()> {
        let _ = peer;
        Err(Error::unsupported("peer access"))
    }

    /// Pins `len` bytes of the caller's memory, and gives their address in kernels.
    ///
    /// # Safety
    /// The memory stays allocated until [`unregister_host`](Self::unregister_host).
    unsafe fn register_host(&self, host: NonNull<u8>, len: usize) -> Result<DevicePtr> {
        let _ = (host, len);
        Err(Error::unsupported("host registration"))
    }

    /// Undoes [`register_host`](Self::register_host). It may wait for the device.
    ///
    /// # Safety
    /// No queued work uses the memory.
    unsafe fn unregister_host(&self, host: NonNull<u8>) -> Result<()> {
        let _ = host;
        Err(Error::unsupported("host registration"))
    }

    /// Describes any address, or gives `None` for one that the driver does not know.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises), except for the address.
    unsafe fn pointer_info(&self, address: DevicePtr) -> Result<Option<PointerInfo>> {
        let _ = address;
        Err(Error::unsupported("a pointer query"))
    }

    /// Reads an attribute.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn attribute(&self, attribute: Attribute) -> Result<u64> {
        Err(Error::unsupported(format_args!("the attribute {attribute:?}")))
    }

    /// Reads the width of shared-memory banks.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn bank_width(&self) -> Result<BankWidth> {
        Err(Error::unsupported("shared-memory configuration"))
    }

    /// Asks for a width of shared-memory banks.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn set_bank_width(&self, width: BankWidth) -> Result<()> {
        let _ = width;
        Err(Error::unsupported("shared-memory configuration"))
    }

    /// Sets a kernel's cache preference.
    ///
    /// # Safety
    /// The [common promises](RawDevice#what-every-caller-promises).
    unsafe fn set_cache_preference(
        &self,
        kernel: RawKernel,
        preference: CachePreference,
    ) -> Result<()> {
        let _ = (kernel, preference);
        Err(Error::unsupported("cache configuration"))
    }

    /// How many blocks of the kernel one processor can hold at once.
    ///
    /// # Safety
    /// The block size and the dynamic shared memory are within the kernel's limits.
    unsafe fn occupancy(
        &self,
        kernel: RawKernel,
        block_threads: u32,
        shared_memory: u32,
    ) -> Result<u32> {
        let _ = (kernel, block_threads, shared_memory);
        Err(Error::unsupported("an occupancy query"))
    }
}
