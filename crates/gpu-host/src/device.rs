//! The CPU as an open device.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use gpu_core::backend::{
    LoadedModule, Pattern, Place, RawCallback, RawDevice, RawEvent, RawGraphs, RawKernel,
    RawLaunch, RawModule, RawPinned, RawStream,
};
use gpu_core::{
    Attribute, BankWidth, CachePreference, CompileOptions, DeviceInfo, DevicePtr, Error, ErrorKind,
    Image, KernelInfo, MemoryInfo, MemoryKind, PointerInfo, Result, Rows,
};

use crate::check::{Ledger, MARGIN};
use crate::image::{Kernel, Module, Target};
use crate::memory::{Fill, Heap, Transfer, address_of, pointer_to};
use crate::run::{self, Launch};
use crate::stream::{Event, Executor, Queue, Task, Work};
use crate::{HostOptions, compile, info, unpoisoned};

/// The CPU, as the safe layer drives it. [`HostBackend`](crate::HostBackend) and [`HostOptions`]
/// make one and wrap it in a [`Device`](gpu_core::Device).
pub struct HostDevice {
    info: DeviceInfo,
    compiler: Option<PathBuf>,
    has_graphs: bool,
    pub(crate) memory: Arc<Heap>,
    #[cfg(any(unix, windows))]
    pages: crate::memory::Pages,
    pinned: Heap,
    pub(crate) executor: Arc<Executor>,
    streams: RwLock<HashMap<RawStream, Arc<Queue>>>,
}

impl HostDevice {
    pub(crate) fn new(ordinal: usize, options: &HostOptions) -> Result<Self> {
        let info = info::describe(ordinal, options);
        let margin = if options.check { MARGIN } else { 0 };
        let memory = Arc::new(Heap::new(info.total_memory, margin));
        Ok(Self {
            compiler: options.compiler.clone(),
            has_graphs: options.graphs,
            #[cfg(any(unix, windows))]
            pages: crate::memory::Pages(Arc::clone(&memory)),
            memory,
            pinned: Heap::new(info::machine_memory(), margin),
            executor: Arc::new(Executor::new(info.processors as usize, options.check)),
            streams: RwLock::default(),
            info,
        })
    }

    fn compile_for(&self, target: Target, source: &str, options: &CompileOptions) -> Result<Image> {
        compile::compile(self.compiler.as_deref(), source, target, options, self.ledger().is_some())
    }

    fn ledger(&self) -> Option<&Arc<Ledger>> {
        self.executor.ledger.as_ref()
    }

    /// Enters memory that the host writes unseen.
    fn note_pinned(&self, address: DevicePtr, len: usize) {
        self.ledger().inspect(|ledger| ledger.add_written(address, len));
    }

    fn release(&self, heap: &Heap, address: DevicePtr) {
        self.ledger().inspect(|ledger| ledger.remove(address));
        heap.release(address);
    }

    fn queue(&self, stream: RawStream) -> Result<Arc<Queue>> {
        let queue = unpoisoned(self.streams.read()).get(&stream).cloned();
        queue.ok_or_else(|| Error::new(ErrorKind::WrongDevice, "the stream is not this device's"))
    }

    /// # Safety
    /// As for [`Queue::push`].
    unsafe fn submit(&self, stream: RawStream, work: Work) -> Result<()> {
        // SAFETY: the work's memory stays valid until it has run, and running it is sound.
        unsafe { self.submit_all(stream, [work]) }
    }

    /// # Safety
    /// As for [`Queue::push`].
    pub(crate) unsafe fn submit_all(
        &self,
        stream: RawStream,
        all: impl IntoIterator<Item = Work>,
    ) -> Result<()> {
        self.executor.check()?;
        let queue = self.queue(stream)?;
        // SAFETY: each piece's memory stays valid until it has run, and running it is sound.
        all.into_iter().for_each(|work| unsafe { queue.push(Task::Work(work)) });
        Ok(())
    }

    /// # Safety
    /// The kernel is live, and the arguments match its parameters.
    pub(crate) unsafe fn prepare(&self, launch: &RawLaunch<'_>) -> Result<Launch> {
        let kernel = launch.kernel.as_ptr::<Kernel>().cast_const();
        // SAFETY: the arguments match the kernel, whose handle points into an `Arc` that its module holds.
        unsafe {
            Arc::increment_strong_count(kernel);
            Launch::new(Arc::from_raw(kernel), launch, self.info.processors, self.ledger())
        }
    }

    fn outcome(&self, has_passed: bool) -> Result<bool> {
        if has_passed { self.executor.check().map(|()| true) } else { Ok(false) }
    }
}

impl fmt::Debug for HostDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostDevice({})", self.info)
    }
}

// SAFETY: each stream's one thread runs its tasks in order. A fault is reported only once no work
// is running, and none starts later. Memory starts as zeros. `Module::load` refuses an image that
// would run code. Event, module and kernel handles are pointers, valid until they are released.
unsafe impl RawDevice for HostDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    unsafe fn alloc(&self, len: usize) -> Result<DevicePtr> {
        let address = self.memory.alloc(len)?;
        let entered = self.ledger().map_or(Ok(()), |ledger| ledger.add_unwritten(address, len));
        entered.map(|()| address).inspect_err(|_| self.memory.release(address))
    }

    unsafe fn free(&self, address: DevicePtr, _len: usize) -> Result<()> {
        self.release(&self.memory, address);
        Ok(())
    }

    unsafe fn alloc_pinned(&self, len: usize) -> Result<RawPinned> {
        let device = self.pinned.alloc(len)?;
        self.note_pinned(device, len);
        // SAFETY: an allocation is never at null.
        Ok(RawPinned { host: unsafe { NonNull::new_unchecked(pointer_to(device)) }, device })
    }

    unsafe fn free_pinned(&self, memory: RawPinned, _len: usize) -> Result<()> {
        self.release(&self.pinned, memory.device);
        Ok(())
    }

    unsafe fn memory_info(&self) -> Result<MemoryInfo> {
        Ok(self.memory.info())
    }

    unsafe fn create_stream(&self, _priority: u32) -> Result<RawStream> {
        let queue = Queue::start(Arc::clone(&self.executor))?;
        let stream = RawStream::from_ptr(Arc::as_ptr(&queue));
        unpoisoned(self.streams.write()).insert(stream, queue);
        Ok(stream)
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> Result<()> {
        if let Some(queue) = unpoisoned(self.streams.write()).remove(&stream) {
            queue.close();
        }
        Ok(())
    }

    unsafe fn query_stream(&self, stream: RawStream) -> Result<bool> {
        self.outcome(self.queue(stream)?.end().has_passed())
    }

    unsafe fn synchronize_stream(&self, stream: RawStream) -> Result<()> {
        self.queue(stream)?.end().wait();
        self.executor.check()
    }

    unsafe fn synchronize(&self) -> Result<()> {
        let ends: Vec<_> = unpoisoned(self.streams.read()).values().map(Queue::end).collect();
        ends.iter().for_each(|end| end.wait());
        self.executor.check()
    }

    unsafe fn create_event(&self, timed: bool) -> Result<RawEvent> {
        Ok(RawEvent::from_ptr(Box::into_raw(Box::new(Event::new(timed)))))
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: `create_event` boxed it, and queued tasks hold points, not events.
        drop(unsafe { Box::from_raw(event.as_ptr::<Event>()) });
        Ok(())
    }

    unsafe fn record_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { &*event.as_ptr::<Event>() }.record(&self.queue(stream)?);
        Ok(())
    }

    unsafe fn wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the handle is live, and a related device's is an `Event` too.
        if let Some(point) = unsafe { &*event.as_ptr::<Event>() }.pending() {
            // SAFETY: the task owns all that it touches.
            unsafe { self.queue(stream)?.push(Task::Wait(point)) };
        }
        Ok(())
    }

    unsafe fn query_event(&self, event: RawEvent) -> Result<bool> {
        // SAFETY: the handle is live.
        self.outcome(unsafe { &*event.as_ptr::<Event>() }.pending().is_none())
    }

    unsafe fn synchronize_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the handle is live.
        if let Some(point) = unsafe { &*event.as_ptr::<Event>() }.pending() {
            point.wait();
        }
        self.executor.check()
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        // SAFETY: the handles are live.
        match [start, end].map(|event| unsafe { &*event.as_ptr::<Event>() }.time()) {
            [Some(start), Some(end)] => Ok(end.saturating_duration_since(start)),
            _ => Err(Error::new(ErrorKind::InvalidArgument, "an event has noted no time")),
        }
    }

    unsafe fn copy(&self, stream: RawStream, to: Place, from: Place, len: usize) -> Result<()> {
        // SAFETY: both ranges stay valid until the stream has made the copy.
        unsafe { self.submit(stream, Work::Transfer(Transfer::new(to, from, len))) }
    }

    unsafe fn copy_rows(
        &self,
        stream: RawStream,
        to: Place,
        from: Place,
        rows: Rows,
    ) -> Result<bool> {
        // SAFETY: every row stays valid until the stream has made the copy.
        unsafe { self.submit(stream, Work::Transfer(Transfer::pitched(to, from, rows))) }?;
        Ok(true)
    }

    unsafe fn fill(
        &self,
        stream: RawStream,
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    ) -> Result<()> {
        // SAFETY: the range stays valid until the stream has filled it.
        unsafe { self.submit(stream, Work::Fill(Fill { to, pattern, count })) }
    }

    unsafe fn callback(&self, stream: RawStream, callback: RawCallback) -> Result<()> {
        // SAFETY: the task owns all that it touches.
        unsafe { self.queue(stream)?.push(Task::Callback(callback)) };
        Ok(())
    }

    fn compile(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        let target = options.target.as_deref().unwrap_or(&self.info.target);
        self.compile_for(Target::parse(target)?, source, options)
    }

    fn compile_to_load(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        match &options.target {
            Some(_) => self.compile(source, options),
            None => self.compile_for(Target::fastest()?, source, options),
        }
    }

    unsafe fn load_module(&self, image: &[u8]) -> Result<LoadedModule> {
        // SAFETY: the image is a compiler's unchanged output.
        let module = unsafe { Module::load(image, self.ledger().is_some()) }?;
        let (kernels, globals) = module.symbols();
        let mut loaded = LoadedModule::new(RawModule::from_ptr(Box::into_raw(Box::new(module))));
        (loaded.kernels, loaded.globals) = (kernels, globals);
        Ok(loaded)
    }

    unsafe fn unload_module(&self, module: RawModule) -> Result<()> {
        // SAFETY: `load_module` boxed it, and no work uses it.
        drop(unsafe { Box::from_raw(module.as_ptr::<Module>()) });
        Ok(())
    }

    unsafe fn kernel(&self, module: RawModule, symbol: &str) -> Result<(RawKernel, KernelInfo)> {
        // SAFETY: the handle is live.
        let kernel = unsafe { &*module.as_ptr::<Module>() }.kernel(symbol)?;
        Ok((RawKernel::from_ptr(Arc::as_ptr(kernel)), kernel.info.clone()))
    }

    unsafe fn global(&self, module: RawModule, symbol: &str) -> Result<(DevicePtr, usize)> {
        // SAFETY: the handle is live.
        unsafe { &*module.as_ptr::<Module>() }.global(symbol)
    }

    unsafe fn launch(&self, stream: RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the arguments and for running the kernel.
        unsafe { self.submit(stream, Work::Launch(self.prepare(launch)?)) }
    }

    /// The checks know only whole allocations, so a checking device has none.
    #[cfg(any(unix, windows))]
    fn virtual_memory(&self) -> Option<&dyn gpu_core::backend::RawVirtualMemory> {
        self.ledger().is_none().then_some(&self.pages)
    }

    #[cfg(target_os = "linux")]
    fn ipc(&self) -> Option<&dyn gpu_core::backend::RawIpc> {
        self.ledger().is_none().then_some(self)
    }

    fn graphs(&self) -> Option<&dyn RawGraphs> {
        self.has_graphs.then_some(self)
    }

    fn is_related(&self, other: &dyn RawDevice) -> bool {
        // A checking device would not see what another does to its memory.
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| self.ledger().or(other.ledger()).is_none())
    }

    unsafe fn copy_peer(
        &self,
        stream: RawStream,
        to: (&dyn RawDevice, DevicePtr),
        from: (&dyn RawDevice, DevicePtr),
        len: usize,
    ) -> Result<()> {
        // SAFETY: both ranges stay valid until the copy, and all host devices share one address space.
        unsafe { self.copy(stream, Place::Device(to.1), Place::Device(from.1), len) }
    }

    unsafe fn can_access_peer(&self, _peer: &dyn RawDevice) -> Result<bool> {
        Ok(true)
    }

    unsafe fn enable_peer_access(&self, _peer: &dyn RawDevice) -> Result<()> {
        Ok(())
    }

    unsafe fn register_host(&self, host: NonNull<u8>, len: usize) -> Result<DevicePtr> {
        let address = address_of(host.as_ptr());
        self.pinned.register(address, len);
        self.note_pinned(address, len);
        Ok(address)
    }

    unsafe fn unregister_host(&self, host: NonNull<u8>) -> Result<()> {
        self.release(&self.pinned, address_of(host.as_ptr()));
        Ok(())
    }

    unsafe fn pointer_info(&self, address: DevicePtr) -> Result<Option<PointerInfo>> {
        let heaps = [(&*self.memory, MemoryKind::Device), (&self.pinned, MemoryKind::Pinned)];
        Ok(heaps.into_iter().find_map(|(heap, kind)| {
            let mut info = PointerInfo::new(kind, self.info.ordinal);
            info.range = Some(heap.range_around(address, kind == MemoryKind::Device)?);
            Some(info)
        }))
    }

    unsafe fn attribute(&self, attribute: Attribute) -> Result<u64> {
        info::attribute(attribute)
    }

    unsafe fn bank_width(&self) -> Result<BankWidth> {
        Ok(BankWidth::Four)
    }

    // This and the cache preference are hints, and a CPU has nothing to set.
    unsafe fn set_bank_width(&self, _width: BankWidth) -> Result<()> {
        Ok(())
    }

    unsafe fn set_cache_preference(&self, _: RawKernel, _: CachePreference) -> Result<()> {
        Ok(())
    }

    unsafe fn occupancy(
        &self,
        kernel: RawKernel,
        block_threads: u32,
        shared_memory: u32,
    ) -> Result<u32> {
        // SAFETY: the handle is live.
        let kernel = unsafe { &*kernel.as_ptr::<Kernel>() };
        Ok(run::occupancy(&kernel.info, block_threads, shared_memory))
    }
}
