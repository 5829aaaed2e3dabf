//! A device that runs nothing, and notes each conflict that no event or wait puts in order.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use loom::sync::atomic::AtomicU64;

use crate::backend::*;
use crate::{CompileOptions, DeviceInfo, Error, Image, KernelInfo, MemoryInfo, Result};

/// For each stream, how many of its operations something comes after.
type Clock = [u64; 4];

#[derive(Default)]
pub(super) struct Record {
    streams: Vec<Clock>,
    events: Vec<Clock>,
    host: Clock,
    /// For each word, the stream and count of each use, and whether it wrote.
    uses: HashMap<DevicePtr, Vec<(usize, u64, bool)>>,
    allocations: u64,
    /// Conflicts between different streams that were in order, and those that were not.
    pub(super) ordered: usize,
    pub(super) unordered: usize,
}

pub(super) struct Referee {
    info: DeviceInfo,
    calls: AtomicU64,
    record: Arc<Mutex<Record>>,
}

fn join(clock: &mut Clock, other: Clock) {
    clock.iter_mut().zip(other).for_each(|(own, other)| *own = other.max(*own));
}

impl Referee {
    pub(super) fn new(record: &Arc<Mutex<Record>>) -> Self {
        let (info, record) = (DeviceInfo::new("referee", 0, "referee"), Arc::clone(record));
        Self { info, calls: AtomicU64::new(0), record }
    }

    /// Each call lets loom switch threads, and orders none of their memory.
    fn call(&self) -> MutexGuard<'_, Record> {
        self.calls.fetch_add(1, Relaxed);
        self.record.lock().unwrap()
    }

    fn queue(
        &self,
        RawStream(stream): RawStream,
        uses: &[(DevicePtr, bool)],
        len: usize,
    ) -> Result<()> {
        let record = &mut *self.call();
        let clock = &mut record.streams[stream];
        join(clock, record.host);
        clock[stream] += 1;
        let words = |&(start, writes): &(DevicePtr, bool)| {
            (0..len).step_by(4).map(move |at| (start.offset(at), writes))
        };
        for (address, writes) in uses.iter().flat_map(words) {
            let earlier = record.uses.entry(address).or_default();
            for &(other, count, _) in earlier.iter().filter(|it| it.0 != stream && (writes || it.2))
            {
                *if clock[other] >= count { &mut record.ordered } else { &mut record.unordered } +=
                    1;
            }
            earlier.push((stream, clock[stream], writes));
        }
        Ok(())
    }
}

impl Record {
    /// Ends all work.
    pub(super) fn finish(&mut self) {
        self.streams.iter().for_each(|&clock| join(&mut self.host, clock));
    }

    /// Work ends only when the host waits for it.
    fn has_passed(&self, clock: Clock) -> bool {
        self.host.iter().zip(clock).all(|(&seen, count)| seen >= count)
    }
}

macro_rules! methods {
    ($($name:ident($($parameter:tt: $type:ty),*) -> $result:ty = |$record:tt| $answer:expr;)*) => {
        $(unsafe fn $name(&self, $($parameter: $type),*) -> Result<$result> {
            let $record = &mut *self.call();
            Ok($answer)
        })*
    };
}

macro_rules! lacks {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        $(unsafe fn $name(&self, $(_: $type),*) -> Result<$result> {
            Err(Error::unsupported(stringify!($name)))
        })*
    };
}

// SAFETY: its memory cannot be reached from the host, so nothing depends on what its work does.
unsafe impl RawDevice for Referee {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, _: &str, _: &CompileOptions) -> Result<Image> {
        Err(Error::unsupported("compiling"))
    }

    unsafe fn copy(&self, stream: RawStream, to: Place, from: Place, len: usize) -> Result<()> {
        match (to, from) {
            (Place::Device(to), Place::Device(from)) => {
                self.queue(stream, &[(to, true), (from, false)], len)
            }
            _ => Err(Error::unsupported("host memory")),
        }
    }

    unsafe fn fill(
        &self,
        stream: RawStream,
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    ) -> Result<()> {
        self.queue(stream, &[(to, true)], count * pattern.parts().1 as usize)
    }

    methods! {
        alloc(_: usize) -> DevicePtr = |it| {
            it.allocations += 1;
            DevicePtr(it.allocations << 32)
        };
        free(address: DevicePtr, _: usize) -> () = |it| {
            let uses = it.uses.remove(&address).unwrap_or_default();
            it.unordered += uses.iter().filter(|&&(stream, count, _)| it.host[stream] < count).count();
        };
        create_stream(_: u32) -> RawStream = |it| {
            it.streams.push(Clock::default());
            RawStream(it.streams.len() - 1)
        };
        create_event(_: bool) -> RawEvent = |it| {
            it.events.push(Clock::default());
            RawEvent(it.events.len() - 1)
        };
        destroy_stream(_: RawStream) -> () = |_| ();
        destroy_event(_: RawEvent) -> () = |_| ();
        record_event(on: RawStream, event: RawEvent) -> () = |it| it.events[event.0] = it.streams[on.0];
        wait_event(on: RawStream, event: RawEvent) -> () = |it| join(&mut it.streams[on.0], it.events[event.0]);
        query_stream(stream: RawStream) -> bool = |it| it.has_passed(it.streams[stream.0]);
        query_event(event: RawEvent) -> bool = |it| it.has_passed(it.events[event.0]);
        synchronize_stream(stream: RawStream) -> () = |it| join(&mut it.host, it.streams[stream.0]);
        synchronize_event(event: RawEvent) -> () = |it| join(&mut it.host, it.events[event.0]);
        synchronize() -> () = |it| it.finish();
    }

    lacks! {
        alloc_pinned(usize) -> RawPinned;
        free_pinned(RawPinned, usize) -> ();
        memory_info() -> MemoryInfo;
        elapsed(RawEvent, RawEvent) -> Duration;
        callback(RawStream, RawCallback) -> ();
        load_module(&[u8]) -> LoadedModule;
        unload_module(RawModule) -> ();
        kernel(RawModule, &str) -> (RawKernel, KernelInfo);
        global(RawModule, &str) -> (DevicePtr, usize);
        launch(RawStream, &RawLaunch<'_>) -> ();
    }
}
