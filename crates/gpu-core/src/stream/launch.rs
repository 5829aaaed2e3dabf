//! Launching kernels.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use crate::contract::RawDevice;
use crate::instrument::Work;
use crate::launch::check;
use crate::operation::{Op, Values};
use crate::{ArgList, Args, Error, ErrorKind, Grid, Kernel, LaunchOptions, Result, Stream};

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
        self.check_kernel(kernel)?;
        self.check_arguments(args)?;
        if args.summary == 0 || args.summary != kernel.accepted().load(Relaxed) {
            check::arguments(kernel, args.params())?;
            kernel.accepted().store(args.summary, Relaxed);
        }
        // SAFETY: the caller vouches for the kernel, and its device and memory are checked above.
        self.with_launch(kernel, grid, options, |op| unsafe { self.enqueue(op, args) })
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
        self.check_kernel(kernel)?;
        self.with_launch(kernel, &grid, options, |op| {
            // SAFETY: the caller vouches for the pointers and for the kernel, whose device is
            // checked above. A module is unloaded only after the work that was queued before.
            unsafe {
                if self.is_capturing() {
                    return self.enqueue(op, &copied(kernel, args)?);
                }
                self.retain_if_captured(|| Ok(kernel.clone()))?;
                let values = Values { params: &[], words: &[], named: &[], pointers: Some(args) };
                let submit = |_: &dyn RawDevice, on| op.submit(self.context(), on, values);
                self.0.timeline.submit(std::iter::empty(), submit).map(drop)
            }
        })
    }

    /// Checks the grid, and passes the launch to `enqueue` unless the grid is empty.
    #[inline(always)]
    fn with_launch(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        options: &LaunchOptions,
        enqueue: impl FnOnce(&Op<'_>) -> Result<()>,
    ) -> Result<()> {
        let work = || Work::Launch { kernel: kernel.name(), grid };
        let _traced = if self.is_capturing() { None } else { self.trace(work) };
        let Some(shape) = check::shape(kernel, grid, options)? else {
            return self.capturing().map_or(self.context().check(), |it| it.with_recording(|_| ()));
        };
        let op =
            Op::Launch { kernel: Cow::Borrowed(kernel), shape, options: Cow::Borrowed(options) };
        // It owns nothing, and the launch path is spared the code that would find that out.
        enqueue(&std::mem::ManuallyDrop::new(op))
    }

    #[inline]
    fn check_kernel(&self, kernel: &Kernel) -> Result<()> {
        if kernel.device() == self.device() {
            return Ok(());
        }
        Err(self.device().wrong_device(&format!("kernel `{}`", kernel.name()), kernel.device()))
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
