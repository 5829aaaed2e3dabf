//! Work that other libraries enqueue on the stream's raw handle.

use std::sync::Arc;

use crate::contract::RawDevice;
use crate::driver::process;
use crate::instrument::Work;
use crate::operation::{Call, Op};
use crate::value::RawStream;
use crate::{ArgList, Args, ErrorKind, Result, Stream};

/// Foreign work.
impl Stream {
    /// Passes the raw device and stream to code that enqueues work by itself, such as cuBLAS. The
    /// device's context is current on this thread during the call.
    ///
    /// `memory` lists what that work reads and writes, in the same way as a launch's arguments. The
    /// runtime orders the work with other streams by that list and keeps that memory alive, even if
    /// `queue` fails or panics after enqueuing a part. Take addresses with
    /// [`Buffer::address`](crate::Buffer::address) beforehand.
    ///
    /// In a capture, the driver is capturing the raw stream, so `queue` must not synchronize it.
    /// The library may use `cudaMallocAsync`. Any other memory of its own must outlive the graph.
    ///
    /// # Errors
    /// The error of `queue`, or [`WrongDevice`](ErrorKind::WrongDevice) if the memory is on another
    /// device. In a capture, [`InvalidArgument`](ErrorKind::InvalidArgument) if `memory` lists a
    /// write and `queue` enqueues nothing on the raw stream, since replays would lack that work.
    ///
    /// # Safety
    /// The work is sound, is enqueued on this stream before `queue` returns, and accesses only what
    /// `memory` lists, as [`launch`](Self::launch) requires of a kernel. The raw handle is not
    /// kept. During the call, no other thread enqueues conflicting work on that memory through a
    /// [`View`](crate::View).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// use gpu_core::backend::Pattern;
    ///
    /// let mut buffer = stream.alloc::<u32>(4)?;
    /// let address = buffer.address();
    /// // SAFETY: the fill writes only the four elements of the listed buffer.
    /// unsafe {
    ///     stream.foreign((&mut buffer,), |device, raw| {
    ///         device.fill(raw, address, Pattern::U32(9), 4)
    ///     })
    /// }?;
    /// assert_eq!(stream.download(&buffer)?, [9; 4]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub unsafe fn foreign<'a, T>(
        &self,
        memory: impl Args<'a>,
        queue: impl FnOnce(&dyn RawDevice, RawStream) -> Result<T>,
    ) -> Result<T> {
        memory.with_list(|memory| {
            self.check_arguments(memory)?;
            if let Some(capturing) = self.capturing() {
                // SAFETY: the caller's terms are those of this method.
                return unsafe { capturing.foreign(self, memory, queue) };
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

    /// Orders the stream as if it had enqueued work that uses `memory`, without enqueuing any.
    ///
    /// This is for code that launches on raw addresses: claim a buffer before the first such use,
    /// and again after the last. The second claim keeps the memory alive even if it reports a
    /// fault.
    ///
    /// # Errors
    /// [`WrongDevice`](ErrorKind::WrongDevice) if the memory is on another device.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let input = device.stream()?.zeros::<f32>(1024)?;
    /// stream.claim((&input,))?;
    /// // Work that is enqueued on `stream.as_raw()?` here runs after the fill.
    /// stream.claim((&input,))?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "record_stream")]
    pub fn claim<'a>(&self, memory: impl Args<'a>) -> Result<()> {
        memory.with_list(|memory| {
            let admitted = self.check_arguments(memory);
            if let Some(capturing) = self.capturing() {
                return admitted.and_then(|()| capturing.claim(memory));
            }
            let timeline = &self.0.timeline;
            let counted = admitted
                .and_then(|()| self.retain_memory_if_captured(memory))
                .and_then(|_| timeline.submit(memory.touches(), |_, _| Ok(())));
            counted.map(drop).inspect_err(|error| {
                // `Device::fail` stops no work, so what is being claimed for may still be running.
                if error.kind() == ErrorKind::DeviceFault && !process::in_callback() {
                    timeline.count_after_fault(memory.touches());
                }
            })
        })
    }

    /// Enqueues the work of a [`Call`], ordered by the memory among `args` as a launch is. That
    /// trait has an example.
    ///
    /// # Errors
    /// The call's own error, or [`WrongDevice`](ErrorKind::WrongDevice) if the memory is on another
    /// device.
    ///
    /// # Safety
    /// The work is sound with these arguments, as [`launch`](Self::launch) requires of a kernel.
    pub unsafe fn call<'a>(&self, call: impl Call, args: impl Args<'a>) -> Result<()> {
        // SAFETY: the caller vouches for the work with these arguments.
        args.with_list(|args| unsafe { self.enqueue_call(Arc::new(call), args, false) })
    }

    /// A trace shows the call under its own name if it `is_named`, and else as foreign work.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub(crate) unsafe fn enqueue_call(
        &self,
        call: Arc<dyn Call>,
        args: &ArgList<'_>,
        is_named: bool,
    ) -> Result<()> {
        self.check_arguments(args)?;
        let work = || if is_named { Work::Library { name: call.name() } } else { Work::Foreign };
        let _traced = if self.is_capturing() { None } else { self.trace(work) };
        if !self.is_capturing() && !call.is_capturable() {
            self.prepare_for_foreign(args)?;
        }
        // SAFETY: the caller vouches for the work, and its memory is checked above.
        unsafe { self.enqueue(&Op::Call(call), args) }
    }

    /// Foreign work can wait for anything. Earlier work gets an event first, so that a stream which
    /// needs that work does not come to wait for the foreign work too.
    fn prepare_for_foreign(&self, memory: &ArgList<'_>) -> Result<()> {
        match self.retain_memory_if_captured(memory)? {
            true => Ok(()),
            false => self.0.timeline.end().record(),
        }
    }
}
