//! The one place where an operation is either submitted to the driver or recorded.

use crate::contract::RawDevice;
use crate::operation::{Op, Step, Values};
use crate::{ArgList, Error, Result, Stream};

impl Stream {
    /// Enqueues an operation after the work that conflicts with the memory among `args`. In a
    /// capture it is recorded instead.
    ///
    /// # Safety
    /// The operation is sound with these arguments, which name all the memory that it uses. That
    /// memory and its kernel are of this stream's device, or within its reach.
    #[inline(always)]
    pub(super) unsafe fn enqueue(&self, op: &Op<'_>, args: &ArgList<'_>) -> Result<()> {
        if let Some(capturing) = self.capturing() {
            let step = Step::captured(self.device(), op, args)?;
            return capturing.with_recording(|recording| recording.add(step));
        }
        self.retain_if_captured(|| Step::new(self.device(), op, args))?;
        let (params, words, named) = (args.params(), &args.words, &args.named);
        let values = Values { params, words, named, slots: &[], pointers: None };
        // SAFETY: the caller vouches for the operation. `submit` orders its memory and keeps that
        // alive, and a module is unloaded only after all work that was queued while it had a handle.
        let submit = |_: &dyn RawDevice, on| unsafe { op.submit(self.context(), on, values) };
        self.0.timeline.submit(args.touches(), submit).map(drop)
    }

    /// Whether this is an adopted stream that its owner is capturing. It fails where the stream's
    /// handle names another stream on this thread.
    #[inline(always)]
    pub(crate) fn is_captured_by_owner(&self) -> Result<bool> {
        if !self.0.timeline.is_adopted() {
            return Ok(false);
        }
        self.context().check()?;
        self.0.timeline.is_captured_by_owner()
    }

    /// If this is an adopted stream that its owner is capturing, ties the result of `uses` to the
    /// owner's graph, which can run the work again at any time. Tells whether it did.
    #[inline(always)]
    pub(super) fn retain_if_captured<T: Send + 'static>(
        &self,
        uses: impl FnOnce() -> Result<T>,
    ) -> Result<bool> {
        let (timeline, context) = (&self.0.timeline, self.context());
        if !self.is_captured_by_owner()? {
            return Ok(false);
        }
        let uses = Box::new(uses()?);
        if let Some(streams) = context.raw().shared_streams() {
            // SAFETY: `self` keeps the stream alive, and no `Drop` of this crate calls the driver.
            unsafe { streams.retain_in_capture(timeline.raw(), uses) };
        }
        Ok(true)
    }

    /// Like [`retain_if_captured`](Self::retain_if_captured), for work that uses only `memory`.
    pub(super) fn retain_memory_if_captured(&self, memory: &ArgList<'_>) -> Result<bool> {
        let device = self.device();
        self.retain_if_captured(|| {
            Step::refuse_pinned(device, memory).and(Step::keep(device, memory))
        })
    }

    /// Refuses arguments that the stream's kernels cannot be given.
    #[inline]
    pub(crate) fn check_arguments(&self, args: &ArgList<'_>) -> Result<()> {
        if !args.holes.is_empty() {
            return Err(Error::invalid("a value of a recorded program was given to a stream"));
        }
        args.memory.iter().try_for_each(|(span, _)| span.allocation.check_reached_by(self.device()))
    }
}
