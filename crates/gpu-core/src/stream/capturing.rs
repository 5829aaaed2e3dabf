//! What a capture's stream does with the work that is more than one operation.
//!
//! The driver's own capture, with its restrictions, lasts only for a scope of foreign work.

use std::panic::resume_unwind;
use std::sync::Arc;

use crate::contract::RawDevice;
use crate::memory::Allocation;
use crate::operation::{CapturedGraph, Op, Recording, Step};
use crate::sync::Mutex;
use crate::value::RawStream;
use crate::{ArgList, Error, ErrorKind, Result, Stream};

pub(crate) struct Capturing {
    /// An ordinary stream, for allocations and for the data of uploads.
    pub(super) real: Stream,
    /// It is `None` once the capture has ended.
    recording: Mutex<Option<Recording>>,
}

fn ended() -> Error {
    Error::invalid("the stream's capture has ended")
}

impl Capturing {
    pub(super) fn new(real: Stream) -> Self {
        Self { real, recording: Mutex::new(Some(Recording::default())) }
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
        if let Some(memory) = self.with_recording(|recording| recording.reuse_temporary(len))? {
            return Ok(memory);
        }
        let memory = self.real.alloc_bytes(len)?;
        self.with_recording(|recording| recording.add_temporary(&memory, len))?;
        Ok(memory)
    }

    /// # Safety
    /// As for [`Stream::foreign`].
    pub(super) unsafe fn foreign<T>(
        &self,
        memory: &ArgList<'_>,
        queue: impl FnOnce(&dyn RawDevice, RawStream) -> Result<T>,
    ) -> Result<T> {
        self.claim(memory)?;
        // The closure may use this capture, so nothing is locked, and the stream is its alone.
        let (device, context) = (self.real.device(), self.real.context());
        let (own, raw) = (device.stream()?, context.raw());
        let on = own.0.timeline.raw();
        let lacks = || Error::unsupported("capturing foreign work");
        let graphs = context.noted(raw.graphs().ok_or_else(lacks))?;
        let turn = context.reclaimer.captures.begin();
        // SAFETY: the stream is live and private, and the capture is ended below on this thread.
        let (outcome, graph) = unsafe {
            context.noted(graphs.begin_capture(on))?;
            (context.run_foreign(|| queue(raw, on)), graphs.end_capture(on))
        };
        drop(turn);
        let op = context.noted(graph).map(|graph| Op::Foreign(CapturedGraph::new(context, graph)));
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        let step = Step::new(device, &op?, memory)?;
        self.with_recording(|recording| recording.add(step)).map(|()| value)
    }
}
