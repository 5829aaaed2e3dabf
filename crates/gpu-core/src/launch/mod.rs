//! Launching kernels.

mod arg;
pub(crate) mod check;
mod list;

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

pub use arg::{Arg, ByValue, Bytes, Reads, Writes};
pub(crate) use list::with_pointers;
pub use list::{ArgList, Args};

use crate::graph::Step;
use crate::order::Touch;
use crate::trace::{self, Work};
use crate::value::{NamedRange, RawLaunch};
use crate::{Error, Grid, Kernel, LaunchOptions, Result, Stream};

static PLAIN: LaunchOptions = LaunchOptions::new();

/// Kernels.
impl Stream {
    /// Queues a kernel. An empty grid does nothing.
    ///
    /// The grid is checked against the kernel's limits, and the arguments against its signature as
    /// far as that is known. The kernel's module and all memory among the arguments stay alive
    /// until it has run, and it is ordered with other streams' work on that memory.
    ///
    /// # Safety
    /// With these arguments and this grid, the kernel
    /// - takes parameters of these types;
    /// - touches only memory that the arguments name, within its bounds, and writes only what is
    ///   named as written;
    /// - has no undefined behaviour of its own, such as a data race.
    ///
    /// For memory that it reaches with no argument naming it, such as through a [`DevicePtr`] or as
    /// a module's variable, the caller sees to lifetime and order.
    ///
    /// [`DevicePtr`]: crate::DevicePtr
    #[inline]
    pub unsafe fn launch<'a>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_with(kernel, grid, &PLAIN, args) }
    }

    /// Like [`launch`](Self::launch), with further settings.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    pub unsafe fn launch_with<'a>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        options: &LaunchOptions,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        args.with_list(|args| unsafe { self.launch_list(kernel, &grid, options, args) })
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn launch_list(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        options: &LaunchOptions,
        args: &ArgList<'_>,
    ) -> Result<()> {
        self.admit_kernel(kernel)?;
        self.admit_arguments(args)?;
        if let Some(recording) = self.recording() {
            return recording.add(Step::launch(kernel, *grid, options, args)?);
        }
        if args.summary == 0 || args.summary != kernel.accepted().load(Relaxed) {
            check::arguments(kernel, &args.params)?;
            kernel.accepted().store(args.summary, Relaxed);
        }
        // SAFETY: the caller's promise.
        with_pointers(&args.params, &args.words, |pointers| unsafe {
            self.queue_kernel(kernel, grid, options, pointers, &args.named, args.touches())
        })
    }

    /// Checks the grid, and queues.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch). The kernel and the memory are admitted.
    #[inline(always)]
    pub(crate) unsafe fn queue_kernel<'a>(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        options: &LaunchOptions,
        args: &[*const c_void],
        named: &[NamedRange],
        touches: impl Iterator<Item = Touch<'a>> + Clone,
    ) -> Result<()> {
        let _span = trace::Span::on(self, || Work::Launch { kernel: kernel.name(), grid });
        let Some((grid, block, shared_memory)) = check::shape(kernel, grid, options)? else {
            return self.device().driver().check();
        };
        let launch =
            RawLaunch { kernel: kernel.raw(), grid, block, shared_memory, args, named, options };
        // SAFETY: the caller vouches for the kernel. Its memory is tracked, and a module is
        // unloaded only after all work that was queued while it had a handle.
        self.timeline()?.submit(touches, |raw, on| unsafe { raw.launch(on, &launch) }).map(drop)
    }

    #[inline]
    pub(crate) fn admit_kernel(&self, kernel: &Kernel) -> Result<()> {
        if kernel.device() == self.device() {
            return Ok(());
        }
        Err(self.device().wrong_device(&format!("kernel `{}`", kernel.name()), kernel.device()))
    }

    #[inline]
    pub(crate) fn admit_arguments(&self, args: &ArgList<'_>) -> Result<()> {
        if !args.holes.is_empty() {
            return Err(Error::invalid("a value of a recorded program was given to a stream"));
        }
        args.memory.iter().try_for_each(|(memory, _)| self.device().admit_argument(memory))
    }
}
