//! The backend trait, as one runtime call each where one is enough.

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};
use std::time::Duration;

use gpu_core::backend::{
    LoadedModule, Pattern, Place, RawCallback, RawDevice, RawEvent, RawGraphs, RawKernel,
    RawLaunch, RawModule, RawPinned, RawSharedStreams, RawStream, RawVirtualMemory, Stalls,
};
use gpu_core::{
    Attribute, BankWidth, CachePreference, CompileOptions, DeviceInfo, DevicePtr, Image,
    KernelInfo, MemoryInfo, PointerInfo, Result, Rows,
};
use hip_sys::runtime::{
    self as sys, Runtime as Table, hipError_t, hipFuncCache_t, hipSharedMemConfig,
};

use super::{HipDevice, callback, info, memory};

// SAFETY: every call runs on this device through `Context`, and the runtime gives the ordering and
// thread safety asked for. Only codes after which nothing runs are device faults. The compiler
// refuses source with constructors, which loading would run.
unsafe impl RawDevice for HipDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    unsafe fn alloc(&self, len: usize) -> Result<DevicePtr> {
        let (what, mut start) = (format_args!("allocate {len} bytes"), null_mut());
        // SAFETY: it writes one pointer.
        self.context.call_relaxed(what, |hip| unsafe { (hip.hipMalloc)(&mut start, len) })?;
        Ok(memory::address(start))
    }

    unsafe fn free(&self, address: DevicePtr, _: usize) -> Result<()> {
        // SAFETY: the memory is live and unused.
        self.context
            .call_relaxed("free memory", |hip| unsafe { (hip.hipFree)(memory::pointer(address)) })
    }

    unsafe fn alloc_pinned(&self, len: usize) -> Result<RawPinned> {
        memory::alloc_pinned(&self.context, len)
    }

    unsafe fn free_pinned(&self, memory: RawPinned, _: usize) -> Result<()> {
        let host = memory.host.as_ptr().cast();
        // SAFETY: the memory is live and unused.
        self.context.call_relaxed("free pinned memory", |hip| unsafe { (hip.hipHostFree)(host) })
    }

    unsafe fn memory_info(&self) -> Result<MemoryInfo> {
        let (what, mut free, mut total) = ("read the free memory", 0, 0);
        // SAFETY: it writes two sizes.
        self.context.call(what, |hip| unsafe { (hip.hipMemGetInfo)(&mut free, &mut total) })?;
        Ok(MemoryInfo::new(free as u64, total as u64))
    }

    unsafe fn create_stream(&self, priority: u32) -> Result<RawStream> {
        let (what, mut stream, flags) = ("create a stream", null_mut(), sys::hipStreamNonBlocking);
        if priority == 0 {
            // SAFETY: it writes one handle.
            let code = self
                .context
                .run(|hip| unsafe { (hip.hipStreamCreateWithFlags)(&mut stream, flags) });
            self.context.check(what, code)?;
        } else {
            let create =
                self.driver().optional("a priority", Table::hipStreamCreateWithPriority)?;
            let priority = 0i32.saturating_sub_unsigned(priority);
            // SAFETY: it writes one handle.
            self.context.call(what, |_| unsafe { create(&mut stream, flags, priority) })?;
        }
        Ok(RawStream::from_ptr(stream))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        let stream = stream.as_ptr();
        // SAFETY: the stream is live.
        self.context.call("destroy a stream", |hip| unsafe { (hip.hipStreamDestroy)(stream) })
    }

    unsafe fn query_stream(&self, stream: RawStream) -> Result<bool> {
        // SAFETY: the stream is live.
        self.context.query("query a stream", |hip| unsafe { (hip.hipStreamQuery)(stream.as_ptr()) })
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        let stream = stream.as_ptr();
        // SAFETY: the stream is live.
        self.context
            .call_relaxed("wait for a stream", |hip| unsafe { (hip.hipStreamSynchronize)(stream) })
    }

    unsafe fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes nothing.
        self.context.call("wait for the device", |hip| unsafe { (hip.hipDeviceSynchronize)() })
    }

    unsafe fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let (what, mut event) = ("create an event", null_mut());
        let flags = if timed { 0 } else { sys::hipEventDisableTiming };
        // SAFETY: it writes one handle.
        let code =
            self.context.run(|hip| unsafe { (hip.hipEventCreateWithFlags)(&mut event, flags) });
        self.context.check(what, code)?;
        Ok(RawEvent::from_ptr(event))
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
        let event = event.as_ptr();
        // SAFETY: the event is live.
        self.context.call("destroy an event", |hip| unsafe { (hip.hipEventDestroy)(event) })
    }

    unsafe fn record_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let (stream, event) = (stream.as_ptr(), event.as_ptr());
        // SAFETY: both are live.
        self.context.call("record an event", |hip| unsafe { (hip.hipEventRecord)(event, stream) })
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        let (stream, event) = (stream.as_ptr(), event.as_ptr());
        // SAFETY: both are live.
        self.context
            .call("queue a wait", |hip| unsafe { (hip.hipStreamWaitEvent)(stream, event, 0) })
    }

    unsafe fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the event is live.
        self.context.query("query an event", |hip| unsafe { (hip.hipEventQuery)(event.as_ptr()) })
    }

    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        let event = event.as_ptr();
        // SAFETY: the event is live.
        self.context
            .call_relaxed("wait for an event", |hip| unsafe { (hip.hipEventSynchronize)(event) })
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let elapsed = self.driver().optional("event timing", Table::hipEventElapsedTime)?;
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
        let (to, stream) = (memory::pointer(to), stream.as_ptr());
        // SAFETY: the caller vouches for the stream and the range.
        self.context.call("queue a fill", |hip| unsafe {
            match pattern {
                Pattern::U8(value) => (hip.hipMemsetD8Async)(to, value, count, stream),
                Pattern::U16(value) => (hip.hipMemsetD16Async)(to, value, count, stream),
                Pattern::U32(value) => {
                    (hip.hipMemsetD32Async)(to, value.cast_signed(), count, stream)
                }
            }
        })
    }

    unsafe fn callback(&self, stream: RawStream, callback: RawCallback) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { callback::enqueue(&self.context, stream, callback) }
    }

    fn compile(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        let asked = options.target.as_deref().map(str::parse).transpose()?;
        let target = asked.as_ref().unwrap_or(&self.target);
        self.compiler.compile(source, target, options, self.driver().table.path())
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
            hip_sys::runtime::hipError_t::hipSuccess
        })
    }

    // From release 7 on, the runtime's exit unmaps memory with no wait.
    fn must_idle_at_exit(&self) -> bool {
        self.driver().version.0 >= 7
    }

    fn graphs(&self) -> Option<&dyn RawGraphs> {
        Some(self)
    }

    fn virtual_memory(&self) -> Option<&dyn RawVirtualMemory> {
        self.page_size.is_some().then_some(self)
    }

    fn shared_streams(&self) -> Option<&dyn RawSharedStreams> {
        Some(self)
    }

    fn stalls(&self) -> Stalls {
        let mut stalls = Stalls::default();
        stalls.on_release = true;
        // Unmapping waits for the null stream, whose hardware queue other streams share.
        stalls.on_unmap = true;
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
        let copy = self.driver().optional("a copy between devices", Table::hipMemcpyPeerAsync)?;
        let (target, source) = (self.peer(to.0)?, self.peer(from.0)?);
        let (to, from) = (memory::pointer(to.1), memory::pointer(from.1));
        // SAFETY: each range belongs to the device given with it, and the caller vouches for both.
        self.context.call("queue a copy between devices", |_| unsafe {
            copy(to, target, from, source, len, stream.as_ptr())
        })
    }

    unsafe fn can_access_peer(&self, peer: &dyn RawDevice) -> Result<bool> {
        let Ok(ask) = self.driver().table.hipDeviceCanAccessPeer() else { return Ok(false) };
        let (peer, mut can) = (self.peer(peer)?, 0);
        // SAFETY: it writes one integer.
        self.context.check("query a peer", unsafe { ask(&mut can, self.context.device, peer) })?;
        Ok(can != 0)
    }

    unsafe fn enable_peer_access(&self, peer: &dyn RawDevice) -> Result<()> {
        let enable = self.driver().optional("peer access", Table::hipDeviceEnablePeerAccess)?;
        let device = self.peer(peer)?;
        // SAFETY: it takes no pointer.
        match self.context.run(|_| unsafe { enable(device, 0) }) {
            hipError_t::hipErrorPeerAccessAlreadyEnabled => Ok(()),
            code => self.context.check(format_args!("reach the memory of {}", peer.info()), code),
        }
    }

    unsafe fn register_host(&self, host: NonNull<u8>, len: usize) -> Result<DevicePtr> {
        // SAFETY: the memory stays allocated until it is unregistered.
        unsafe { memory::register(&self.context, host, len) }
    }

    unsafe fn unregister_host(&self, host: NonNull<u8>) -> Result<()> {
        let unregister = self.driver().optional("host registration", Table::hipHostUnregister)?;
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
        let get = self.driver().optional("the bank width", Table::hipDeviceGetSharedMemConfig)?;
        let mut config = hipSharedMemConfig::hipSharedMemBankSizeDefault;
        // SAFETY: it writes one value.
        self.context.call("read the bank width", |_| unsafe { get(&mut config) })?;
        Ok(match config {
            hipSharedMemConfig::hipSharedMemBankSizeEightByte => BankWidth::Eight,
            _ => BankWidth::Four,
        })
    }

    unsafe fn set_bank_width(&self, width: BankWidth) -> Result<()> {
        let set = self.driver().optional("the bank width", Table::hipDeviceSetSharedMemConfig)?;
        let config = match width {
            BankWidth::Eight => hipSharedMemConfig::hipSharedMemBankSizeEightByte,
            _ => hipSharedMemConfig::hipSharedMemBankSizeFourByte,
        };
        // SAFETY: it takes no pointer.
        self.context.call("set the bank width", |_| unsafe { set(config) })
    }

    unsafe fn set_cache_preference(
        &self,
        kernel: RawKernel,
        preference: CachePreference,
    ) -> Result<()> {
        let set = self.driver().optional("cache configuration", Table::hipFuncSetCacheConfig)?;
        let config = match preference {
            CachePreference::Shared => hipFuncCache_t::hipFuncCachePreferShared,
            CachePreference::L1 => hipFuncCache_t::hipFuncCachePreferL1,
            CachePreference::Equal => hipFuncCache_t::hipFuncCachePreferEqual,
            _ => hipFuncCache_t::hipFuncCachePreferNone,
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
        let routine = Table::hipModuleOccupancyMaxActiveBlocksPerMultiprocessor;
        let (ask, mut blocks) = (self.driver().optional("an occupancy query", routine)?, 0);
        // SAFETY: the kernel is live, and it writes one integer.
        self.context.call("query a kernel's occupancy", |_| unsafe {
            ask(&mut blocks, kernel.as_ptr(), block_threads as c_int, shared_memory as usize)
        })?;
        Ok(blocks.try_into().unwrap_or(0))
    }
}
