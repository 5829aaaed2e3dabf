//! The backend trait, as one driver call each where one is enough.

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};
use std::time::Duration;

use cuda_driver_sys::driver::{
    CUevent_flags, CUfunc_cache, CUresult, CUsharedconfig, CUstream_flags, Driver as Table,
};
use gpu_core::backend::{
    LoadedModule, Pattern, Place, RawCallback, RawDevice, RawEvent, RawGraphs, RawKernel,
    RawLaunch, RawModule, RawPinned, RawSharedStreams, RawStream, RawVirtualMemory, Stalls,
};
use gpu_core::{
    Attribute, BankWidth, CachePreference, CompileOptions, DeviceInfo, DevicePtr, Image,
    KernelInfo, MemoryInfo, PointerInfo, Result, Rows,
};

use super::{CudaDevice, callback, info, memory};

// SAFETY: every call runs in the device's context through `Context`, and the driver gives the
// ordering and thread safety asked for. Only codes after which nothing runs are device faults.
// Loading a cubin or PTX runs no code.
unsafe impl RawDevice for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    unsafe fn alloc(&self, len: usize) -> Result<DevicePtr> {
        let (what, mut address) = (format_args!("allocate {len} bytes"), 0);
        // SAFETY: it writes one address.
        self.context.call_relaxed(what, |cu| unsafe { (cu.cuMemAlloc_v2)(&mut address, len) })?;
        Ok(DevicePtr(address))
    }

    unsafe fn free(&self, address: DevicePtr, _: usize) -> Result<()> {
        // SAFETY: the memory is live and unused.
        self.context.call_relaxed("free memory", |cu| unsafe { (cu.cuMemFree_v2)(address.0) })
    }

    unsafe fn alloc_pinned(&self, len: usize) -> Result<RawPinned> {
        memory::alloc_pinned(&self.context, len)
    }

    unsafe fn free_pinned(&self, memory: RawPinned, _: usize) -> Result<()> {
        let host = memory.host.as_ptr().cast();
        // SAFETY: the memory is live and unused.
        self.context.call_relaxed("free pinned memory", |cu| unsafe { (cu.cuMemFreeHost)(host) })
    }

    unsafe fn memory_info(&self) -> Result<MemoryInfo> {
        let (what, mut free, mut total) = ("read the free memory", 0, 0);
        // SAFETY: it writes two sizes.
        self.context.call(what, |cu| unsafe { (cu.cuMemGetInfo_v2)(&mut free, &mut total) })?;
        Ok(MemoryInfo::new(free as u64, total as u64))
    }

    unsafe fn create_stream(&self, priority: u32) -> Result<RawStream> {
        let (what, mut stream) = ("create a stream", null_mut());
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING.0;
        if priority == 0 {
            // SAFETY: it writes one handle.
            self.context.call(what, |cu| unsafe { (cu.cuStreamCreate)(&mut stream, flags) })?;
        } else {
            let create = self.driver().optional("a priority", Table::cuStreamCreateWithPriority)?;
            let priority = self.least_priority.saturating_sub_unsigned(priority);
            // SAFETY: it writes one handle.
            self.context.call(what, |_| unsafe { create(&mut stream, flags, priority) })?;
        }
        Ok(RawStream::from_ptr(stream))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        let stream = stream.as_ptr();
        // SAFETY: the stream is live.
        self.context.call("destroy a stream", |cu| unsafe { (cu.cuStreamDestroy_v2)(stream) })
    }

    unsafe fn query_stream(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the stream is live.
        self.context.query("query a stream", |cu| unsafe { (cu.cuStreamQuery)(stream.as_ptr()) })
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        let stream = stream.as_ptr();
        // SAFETY: the stream is live.
        self.context
            .call_relaxed("wait for a stream", |cu| unsafe { (cu.cuStreamSynchronize)(stream) })
    }

    unsafe fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes nothing.
        self.context.call("wait for the device", |cu| unsafe { (cu.cuCtxSynchronize)() })
    }

    unsafe fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let (what, mut event) = ("create an event", null_mut());
        let flags = if timed { 0 } else { CUevent_flags::CU_EVENT_DISABLE_TIMING.0 };
        // SAFETY: it writes one handle.
        self.context.call(what, |cu| unsafe { (cu.cuEventCreate)(&mut event, flags) })?;
        Ok(RawEvent::from_ptr(event))
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
        let event = event.as_ptr();
        // SAFETY: the event is live.
        self.context.call("destroy an event", |cu| unsafe { (cu.cuEventDestroy_v2)(event) })
    }

    unsafe fn record_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let (stream, event) = (stream.as_ptr(), event.as_ptr());
        // SAFETY: both are live.
        self.context.call("record an event", |cu| unsafe { (cu.cuEventRecord)(event, stream) })
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let (stream, event) = (stream.as_ptr(), event.as_ptr());
        // SAFETY: both are live.
        self.context.call("queue a wait", |cu| unsafe { (cu.cuStreamWaitEvent)(stream, event, 0) })
    }

    unsafe fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the event is live.
        self.context.query("query an event", |cu| unsafe { (cu.cuEventQuery)(event.as_ptr()) })
    }

    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        let event = event.as_ptr();
        // SAFETY: the event is live.
        self.context
            .call_relaxed("wait for an event", |cu| unsafe { (cu.cuEventSynchronize)(event) })
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let elapsed = self.driver().optional("event timing", Table::cuEventElapsedTime)?;
        let (start, end, mut millis) = (start.as_ptr(), end.as_ptr(), 0.0);
        // SAFETY: both are live, and it writes one float.
        let code = self.context.relaxed(|_| unsafe { elapsed(&mut millis, start, end) });
        self.context.check("read a timer", code)?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }

    unsafe fn copy(&self, stream: RawStream, to: Place, from: Place, len: usize) -> Result<()> {
        // SAFETY: the stream is live, and both ranges stay valid until it passes the copy.
        unsafe { memory::copy(&self.context, stream, to, from, len) }
    }

    unsafe fn copy_rows(
        &self,
        stream: RawStream,
        to: Place,
        from: Place,
        rows: Rows,
    ) -> Result<bool> {
        // SAFETY: the stream is live, and every row stays valid until it passes the copy.
        unsafe { memory::copy_rows(&self.context, stream, to, from, rows) }
    }

    unsafe fn fill(
        &self,
        stream: RawStream,
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the stream and the range.
        self.context.call("queue a fill", |cu| unsafe {
            match pattern {
                Pattern::U8(value) => (cu.cuMemsetD8Async)(to.0, value, count, stream.as_ptr()),
                Pattern::U16(value) => (cu.cuMemsetD16Async)(to.0, value, count, stream.as_ptr()),
                Pattern::U32(value) => (cu.cuMemsetD32Async)(to.0, value, count, stream.as_ptr()),
            }
        })
    }

    unsafe fn callback(&self, stream: RawStream, callback: RawCallback) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { callback::enqueue(&self.context, stream, callback) }
    }

    fn compile(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        self.compiler.compile(source, &self.target(options.target.as_deref())?, options)
    }

    unsafe fn load_module(&self, image: &[u8]) -> Result<LoadedModule> {
        // SAFETY: the image is whole, and what it runs on loading is sound.
        unsafe { self.load(image) }
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        // SAFETY: the module is live, and no enqueued work uses it.
        unsafe { self.unload(module) }
    }

    unsafe fn kernel(&self, module: RawModule, symbol: &str) -> Result<(RawKernel, KernelInfo)> {
        // SAFETY: the module is live.
        unsafe { self.find_kernel(module, symbol) }
    }

    unsafe fn global(&self, module: RawModule, symbol: &str) -> Result<(DevicePtr, usize)> {
        // SAFETY: the module is live.
        unsafe { self.find_global(module, symbol) }
    }

    unsafe fn launch(&self, stream: RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        // SAFETY: the arguments match the kernel, and all that it touches outlives it.
        unsafe { self.enqueue_kernel(stream, launch) }
    }

    unsafe fn with_current(&self, body: &mut dyn FnMut()) -> Result<()> {
        self.context.call("make the device current", |_| {
            body();
            CUresult::CUDA_SUCCESS
        })
    }

    fn graphs(&self) -> Option<&dyn RawGraphs> {
        Some(self)
    }

    fn virtual_memory(&self) -> Option<&dyn RawVirtualMemory> {
        self.pages.is_some().then_some(self)
    }

    #[cfg(target_os = "linux")]
    fn ipc(&self) -> Option<&dyn gpu_core::backend::RawIpc> {
        self.pages.is_some().then_some(self)
    }

    fn shared_streams(&self) -> Option<&dyn RawSharedStreams> {
        Some(self)
    }

    fn stalls(&self) -> Stalls {
        let mut stalls = Stalls::default();
        stalls.on_release = true;
        // Somewhere past 32 streams, creating one waits for the device.
        stalls.spare_streams = 128;
        stalls
    }

    fn is_related(&self, other: &dyn RawDevice) -> bool {
        self.peer(other).is_ok()
    }

    unsafe fn copy_peer(
        &self,
        stream: RawStream,
        to: (&dyn RawDevice, DevicePtr),
        from: (&dyn RawDevice, DevicePtr),
        len: usize,
    ) -> Result<()> {
        let copy = self.driver().optional("a copy between devices", Table::cuMemcpyPeerAsync)?;
        let (target, source) = (&self.peer(to.0)?.context, &self.peer(from.0)?.context);
        // SAFETY: each range belongs to the context given with it, and the caller vouches for both.
        self.context.call("queue a copy between devices", |_| unsafe {
            copy(to.1.0, target.handle, from.1.0, source.handle, len, stream.as_ptr())
        })
    }

    unsafe fn can_access_peer(&self, peer: &dyn RawDevice) -> Result<bool> {
        let Ok(ask) = self.driver().table.cuDeviceCanAccessPeer() else { return Ok(false) };
        let (peer, mut can) = (self.peer(peer)?.context.device, 0);
        // SAFETY: it writes one integer.
        self.context.check("query a peer", unsafe { ask(&mut can, self.context.device, peer) })?;
        Ok(can != 0)
    }

    unsafe fn enable_peer_access(&self, peer: &dyn RawDevice) -> Result<()> {
        let enable = self.driver().optional("peer access", Table::cuCtxEnablePeerAccess)?;
        let handle = self.peer(peer)?.context.handle;
        // SAFETY: the peer's context is live.
        match self.context.run(|_| unsafe { enable(handle, 0) }) {
            CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED => Ok(()),
            code => self.context.check(format_args!("reach the memory of {}", peer.info()), code),
        }
    }

    unsafe fn register_host(&self, host: NonNull<u8>, len: usize) -> Result<DevicePtr> {
        // SAFETY: the memory stays allocated until it is unregistered.
        unsafe { memory::register(&self.context, host, len) }
    }

    unsafe fn unregister_host(&self, host: NonNull<u8>) -> Result<()> {
        let unregister = self.driver().optional("host registration", Table::cuMemHostUnregister)?;
        // SAFETY: the memory is registered and unused.
        self.context
            .call_relaxed("unpin host memory", |_| unsafe { unregister(host.as_ptr().cast()) })
    }

    unsafe fn pointer_info(&self, address: DevicePtr) -> Result<Option<PointerInfo>> {
        memory::pointer_info(&self.context, address)
    }

    unsafe fn attribute(&self, attribute: Attribute) -> Result<u64> {
        info::attribute(&self.context, attribute)
    }

    unsafe fn bank_width(&self) -> Result<BankWidth> {
        let get = self.driver().optional("the bank width", Table::cuCtxGetSharedMemConfig)?;
        let mut config = CUsharedconfig::CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE;
        // SAFETY: it writes one value.
        self.context.call("read the bank width", |_| unsafe { get(&mut config) })?;
        Ok(match config {
            CUsharedconfig::CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE => BankWidth::Eight,
            _ => BankWidth::Four,
        })
    }

    unsafe fn set_bank_width(&self, width: BankWidth) -> Result<()> {
        let set = self.driver().optional("the bank width", Table::cuCtxSetSharedMemConfig)?;
        let config = match width {
            BankWidth::Eight => CUsharedconfig::CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE,
            _ => CUsharedconfig::CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE,
        };
        // SAFETY: it takes no pointer.
        self.context.call("set the bank width", |_| unsafe { set(config) })
    }

    unsafe fn set_cache_preference(
        &self,
        kernel: RawKernel,
        preference: CachePreference,
    ) -> Result<()> {
        let set = self.driver().optional("cache configuration", Table::cuFuncSetCacheConfig)?;
        let config = match preference {
            CachePreference::Shared => CUfunc_cache::CU_FUNC_CACHE_PREFER_SHARED,
            CachePreference::L1 => CUfunc_cache::CU_FUNC_CACHE_PREFER_L1,
            CachePreference::Equal => CUfunc_cache::CU_FUNC_CACHE_PREFER_EQUAL,
            _ => CUfunc_cache::CU_FUNC_CACHE_PREFER_NONE,
        };
        // SAFETY: the kernel is live.
        self.context.call("set a cache preference", |_| unsafe { set(kernel.as_ptr(), config) })
    }

    unsafe fn occupancy(
        &self,
        kernel: RawKernel,
        block_threads: u32,
        shared_memory: u32,
    ) -> Result<u32> {
        let routine = Table::cuOccupancyMaxActiveBlocksPerMultiprocessor;
        let (ask, mut blocks) = (self.driver().optional("an occupancy query", routine)?, 0);
        // SAFETY: the kernel is live, and it writes one integer.
        self.context.call("query a kernel's occupancy", |_| unsafe {
            ask(&mut blocks, kernel.as_ptr(), block_threads as c_int, shared_memory as usize)
        })?;
        Ok(blocks.try_into().unwrap_or(0))
    }
}
