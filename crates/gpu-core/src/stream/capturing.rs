//! What a capture's stream does with the work that is more than one operation.
//!
//! The driver's own capture, with its restrictions, lasts only for a scope of foreign work.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::contract::RawDevice;
use crate::memory::{Allocation, SharedTemporaries};
use crate::operation::{CapturedGraph, Op, Recording, Step};
use crate::sync::Mutex;
use crate::value::RawStream;
use crate::{ArgList, Device, Error, ErrorKind, Result, Stream};

pub(crate) struct Capturing {
    /// An ordinary stream, for allocations and for the data of uploads.
    pub(super) real: Stream,
    /// It is `None` once the capture has ended.
    recording: Mutex<Option<Recording>>,
    /// Whether a scope of foreign work has the driver capturing the user's own raw stream.
    has_raw_stream: AtomicBool,
}

fn ended() -> Error {
    Error::invalid("the stream's capture has ended")
}

impl Capturing {
    pub(crate) fn new(device: &Device, pool: Option<Arc<SharedTemporaries>>) -> Result<Arc<Self>> {
        let (real, recording) = (device.stream()?, Mutex::new(Some(Recording::new(pool))));
        Ok(Arc::new(Self { real, recording, has_raw_stream: AtomicBool::new(false) }))
    }

    /// The error for work that cannot be captured.
    #[cold]
    pub(super) fn refusal(&self) -> Error {
        let message =
            "a capturing stream cannot wait, tell time or reach the host or other devices";
        Error::new(ErrorKind::Unsupported, message)
            .with_remedy("do that on an ordinary stream, before or after a replay")
            .on_device(self.real.device().info())
    }

    pub(crate) fn with_recording<T>(&self, change: impl FnOnce(&mut Recording) -> T) -> Result<T> {
        self.real.context().check()?;
        self.recording.lock().as_mut().map(change).ok_or_else(ended)
    }

    pub(crate) fn end(&self) -> Result<Recording> {
        self.recording.lock().take().ok_or_else(ended)
    }

    /// Keeps the memory alive, and orders every replay by it.
    pub(crate) fn claim(&self, memory: &ArgList<'_>) -> Result<()> {
        let kept = Step::keep(self.real.device(), memory)?;
        self.with_recording(|recording| recording.keep(kept))
    }

    pub(super) fn alloc(&self, len: usize) -> Result<Arc<Allocation>> {
        if let Some(pool) = self.with_recording(|recording| recording.pool.clone())? {
            return if len == 0 {
                self.real.alloc_bytes(0)
            } else {
                pool.alloc(len, &self.real.0.timeline)
            };
        }
        if let Some(memory) = self.with_recording(|recording| recording.reuse_temporary(len))? {
            return Ok(memory);
        }
        let memory = self.real.alloc_bytes(len)?;
        self.with_recording(|recording| recording.add_temporary(&memory, len))?;
        Ok(memory)
    }

    /// Records the work that `queue` enqueues. `stream` is the one that this capture takes work from.
    ///
    /// # Safety
    /// As for [`Stream::foreign`].
    pub(super) unsafe fn foreign<T>(
        &self,
        stream: &Stream,
        memory: &ArgList<'_>,
        queue: impl FnOnce(&dyn RawDevice, RawStream) -> Result<T>,
    ) -> Result<T> {
        self.claim(memory)?;
        let (device, context) = (self.real.device(), self.real.context());
        let lacks = || Error::unsupported("capturing foreign work");
        let graphs = context.noted(context.raw().graphs().ok_or_else(lacks))?;
        // A library may hold the raw handle of an existing stream, so that very stream is captured.
        // Otherwise, and for a nested scope, a private one is, and the closure may use this capture.
        let takes_raw = stream.0.capturing.is_none() && !self.has_raw_stream.swap(true, Relaxed);
        let stream = if takes_raw { stream.clone() } else { device.stream()? };
        let turn = context.reclaimer.captures.begin();
        // SAFETY: nothing else uses the lent stream, and the capture is ended on this thread.
        let captured = stream.0.timeline.lend_for_capture(|on| unsafe {
            graphs.begin_capture(on)?;
            Ok((context.run_foreign(|| queue(context.raw(), on)), graphs.end_capture(on)))
        });
        drop(turn);
        self.has_raw_stream.fetch_and(!takes_raw, Relaxed);
        let (outcome, graph) = context.noted(captured?)?;
        // SAFETY: `graphs` has just captured the graph.
        let graph =
            context.noted(graph.and_then(|it| unsafe { CapturedGraph::new(context, graphs, it) }));
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        match graph? {
            Some(graph) => {
                let step = Step::captured(device, &Op::Foreign(graph), memory)?;
                self.with_recording(|recording| recording.add(step))?;
            }
            None if memory.named.iter().any(|it| it.is_written && it.len > 0) => {
                return Err(missed());
            }
            None => {}
        }
        Ok(value)
    }
}

fn missed() -> Error {
    let message =
        "the foreign work enqueued nothing on the captured stream, so replays would lack it";
    Error::invalid(message).with_remedy(
        "give the library the raw stream that the closure receives, or capture the stream that it \
         holds with `Stream::capture`",
    )
}
