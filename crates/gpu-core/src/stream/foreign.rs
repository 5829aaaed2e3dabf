//! Work that others queue on the stream's raw handle.

use std::ffi::c_void;

use crate::contract::RawDevice;
use crate::driver::process;
use crate::graph::Step;
use crate::trace::{Span, Work};
use crate::value::RawStream;
use crate::{ArgList, Args, Error, ErrorKind, Grid, Kernel, LaunchOptions, Result, Stream};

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
            self.admit_arguments(memory)?;
            if let Some(recording) = self.recording() {
                // SAFETY: the caller's promise.
                return unsafe { recording.foreign(memory, queue) };
            }
            let timeline = self.timeline()?;
            let _span = Span::on(self, || Work::Foreign);
            // Foreign work can wait for anything, so earlier work gets its mark first.
            timeline.end().record()?;
            timeline.submit(memory.touches(), |_, _| Ok(()))?;
            let driver = self.device().driver();
            let outcome = driver.run_foreign(|| queue(driver.raw(), timeline.raw));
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
            let admitted = self.admit_arguments(memory);
            if let Some(recording) = self.recording() {
                return admitted.and_then(|()| recording.claim(memory));
            }
            let timeline = self.timeline()?;
            let counted = admitted.and_then(|()| timeline.submit(memory.touches(), |_, _| Ok(())));
            counted.map(drop).inspect_err(|error| {
                // `Device::fail` stops no work, so what is being claimed for may still be running.
                if error.kind() == ErrorKind::DeviceFault && !process::in_callback() {
                    timeline.count_after_fault(memory.touches());
                }
            })
        })
    }

    /// Queues a kernel for generated code, which orders its own work and keeps its own memory alive.
    ///
    /// `args` has a pointer to the value of each parameter. The grid is checked, and they are not.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch) with every address given as a [`DevicePtr`](crate::DevicePtr).
    /// There is a pointer for each parameter, and that many bytes can be read through it. In a
    /// capture they are all initialised.
    #[inline]
    pub unsafe fn launch_raw(
        &self,
        kernel: &Kernel,
        grid: Grid,
        options: &LaunchOptions,
        args: *const *const c_void,
    ) -> Result<()> {
        let args = match kernel.info().params.as_ref().map_or(0, Vec::len) {
            0 if args.is_null() => &[],
            count if args.is_null() => {
                let name = kernel.name();
                let message =
                    format!("kernel `{name}` takes {count} arguments, but null was given");
                return Err(Error::new(ErrorKind::InvalidLaunch, message));
            }
            // SAFETY: the caller's promise.
            count => unsafe { std::slice::from_raw_parts(args, count) },
        };
        self.admit_kernel(kernel)?;
        // SAFETY: the caller's promise.
        unsafe {
            match self.recording() {
                None => self.queue_kernel(kernel, &grid, options, args, &[], std::iter::empty()),
                Some(recording) => {
                    recording.add(Step::launch(kernel, grid, options, &copied(kernel, args)?)?)
                }
            }
        }
    }
}

/// # Safety
/// Each of the kernel's parameters can be read through its pointer.
#[cold]
unsafe fn copied(kernel: &Kernel, args: &[*const c_void]) -> Result<ArgList<'static>> {
    let unknown = || Error::unsupported("capturing a raw launch with unknown parameters");
    let mut list = ArgList::new();
    for (param, &arg) in kernel.info().params.as_ref().ok_or_else(unknown)?.iter().zip(args) {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(arg.cast(), param.size as usize) };
        list.push_bytes(bytes, param.kind);
    }
    Ok(list)
}
