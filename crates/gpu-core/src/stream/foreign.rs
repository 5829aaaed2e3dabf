//! Work that others queue on the stream's raw handle.

use std::sync::Arc;

use crate::contract::RawDevice;
use crate::driver::process;
use crate::instrument::Work;
use crate::operation::{Call, Op, Step};
use crate::value::RawStream;
use crate::{ArgList, Args, ErrorKind, Result, Stream};

/// Foreign work.
impl Stream {
    /// Lends the raw device and stream to code that queues work by itself, such as a BLAS library.
    /// The device is the thread's current one meanwhile.
    ///
    /// `memory` names what the work reads and writes, as the arguments of a launch do. The work is
    /// ordered with other streams' by that, and keeps that memory alive, even if `queue` fails or
    /// panics after queuing a part. Take addresses with [`Buffer::address`](crate::Buffer::address)
    /// beforehand.
    ///
    /// In a [`Capture`](crate::Capture) the handle is one that the driver is capturing, so `queue`
    /// must not wait for it, and memory that the library allocates for itself must outlive the graph.
    ///
    /// # Safety
    /// The work is sound, is ordered on this stream before `queue` returns, and keeps to what
    /// `memory` names as [`launch`](Self::launch) asks of a kernel. The handle is not kept. Meanwhile
    /// no other thread queues conflicting work on that memory through a [`View`](crate::View).
    pub unsafe fn foreign<'a, T>(
        &self,
        memory: impl Args<'a>,
        queue: impl FnOnce(&dyn RawDevice, RawStream) -> Result<T>,
    ) -> Result<T> {
        memory.with_list(|memory| {
            self.check_arguments(memory)?;
            if let Some(capturing) = self.capturing() {
                // SAFETY: the caller's terms are those of this method.
                return unsafe { capturing.foreign(memory, queue) };
            }
            let (timeline, context) = (&self.0.timeline, self.context());
            let _traced = self.trace(|| Work::Foreign);
            self.prepare_for_foreign(memory)?;
            timeline.submit(memory.touches(), |_, _| Ok(()))?;
            let outcome = timeline.lend(|on| context.run_foreign(|| queue(context.raw(), on)));
            let counted = self.claim(memory);
            let outcome = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcome.and_then(|value| counted.map(|_| value))
        })
    }

    /// Orders the stream as if it had queued work that uses `memory`, and queues none.
    ///
    /// For code that launches on raw addresses: claim a buffer before the first such use, and again
    /// after the last. The second claim keeps the memory alive even if it reports a fault.
    pub fn claim<'a>(&self, memory: impl Args<'a>) -> Result<()> {
        memory.with_list(|memory| {
            let admitted = self.check_arguments(memory);
            if let Some(capturing) = self.capturing() {
                return admitted.and_then(|()| capturing.claim(memory));
            }
            let timeline = &self.0.timeline;
            let counted = admitted
                .and_then(|()| self.retain_if_captured(|| Step::keep(self.device(), memory)))
                .and_then(|_| timeline.submit(memory.touches(), |_, _| Ok(())));
            counted.map(drop).inspect_err(|error| {
                // `Device::fail` stops no work, so what is being claimed for may still be running.
                if error.kind() == ErrorKind::DeviceFault && !process::in_callback() {
                    timeline.count_after_fault(memory.touches());
                }
            })
        })
    }

    /// Queues a call's work, ordered by the memory among `args` as a launch is.
    ///
    /// # Safety
    /// The work is sound with these arguments, as [`launch`](Self::launch) asks of a kernel.
    pub unsafe fn call<'a>(&self, call: impl Call, args: impl Args<'a>) -> Result<()> {
        args.with_list(|args| {
            self.check_arguments(args)?;
            let _traced = if self.is_capturing() { None } else { self.trace(|| Work::Foreign) };
            if !self.is_capturing() {
                self.prepare_for_foreign(args)?;
            }
            // SAFETY: the caller vouches for the work, and its memory is checked above.
            unsafe { self.enqueue(&Op::Call(Arc::new(call)), args) }
        })
    }

    /// Foreign work can wait for anything. Earlier work gets an event first, so that a stream which
    /// needs that work does not come to wait for the foreign work too.
    fn prepare_for_foreign(&self, memory: &ArgList<'_>) -> Result<()> {
        match self.retain_if_captured(|| Step::keep(self.device(), memory))? {
            true => Ok(()),
            false => self.0.timeline.end().record(),
        }
    }
}
