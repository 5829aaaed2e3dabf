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
    /// Enqueues a kernel, as `kernel<<<grid>>>(args...)` does. An empty grid does nothing.
    ///
    /// `args` is a tuple of [`Arg`](crate::Arg)s or an [`ArgList`]. Memory that is passed as `&`
    /// counts as read and as `&mut` as written, and the launch is ordered with other streams by
    /// that. The kernel's module and that memory stay alive until it has run.
    ///
    /// # Errors
    /// [`InvalidLaunch`](ErrorKind::InvalidLaunch) if the grid exceeds the kernel's limits, or if
    /// the number or sizes of the arguments do not match its parameters.
    /// [`WrongDevice`](ErrorKind::WrongDevice) if the kernel or a buffer is on another device. A
    /// fault inside the kernel is reported by a later call that waits.
    ///
    /// # Safety
    /// With these arguments and this grid, the kernel
    /// - takes parameters of these types;
    /// - accesses only the memory among the arguments, within its bounds, and writes only what is
    ///   passed as written;
    /// - has no undefined behaviour of its own, such as a data race.
    ///
    /// If it reaches memory that is not among the arguments, such as through a [`DevicePtr`] or as
    /// a module's variable, the caller keeps that memory alive and orders the accesses to it.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// use gpu_core::Grid;
    ///
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// let mut x = stream.upload(&[1.0f32, 2.0])?;
    /// // SAFETY: each of the two threads writes its own element of x.
    /// unsafe { stream.launch(&module.kernel("twice")?, Grid::new(1, 2), (&mut x,)) }?;
    /// assert_eq!(stream.download(&x)?, [2.0, 4.0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    ///
    /// [`DevicePtr`]: crate::DevicePtr
    #[doc(alias = "cuLaunchKernel", alias = "cudaLaunchKernel", alias = "hipModuleLaunchKernel")]
    #[inline]
    pub unsafe fn launch<'a>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel with these arguments, and no option is set.
        unsafe { self.launch_with(kernel, grid, &PLAIN, args) }
    }

    /// Like [`launch`](Self::launch), with options such as a cooperative launch or a cluster size.
    ///
    /// # Errors
    /// As for `launch`, and [`Unsupported`](ErrorKind::Unsupported) for an option that the device
    /// lacks.
    ///
    /// # Safety
    /// As for `launch`.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// use gpu_core::{Grid, LaunchOptions};
    ///
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// let (kernel, mut x) = (module.kernel("twice")?, stream.upload(&[1.0f32])?);
    /// let options = LaunchOptions::new().cooperative();
    /// // SAFETY: the one thread writes the one element of x.
    /// unsafe { stream.launch_with(&kernel, Grid::new(1, 1), &options, (&mut x,)) }?;
    /// assert_eq!(stream.download(&x)?, [2.0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuLaunchKernelEx", alias = "cuLaunchCooperativeKernel")]
    #[inline]
    pub unsafe fn launch_with<'a>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        options: &LaunchOptions,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel with these arguments, and the list holds them.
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

    /// Enqueues a kernel with arguments in the form of the driver's `kernelParams`: an array with a
    /// pointer to each parameter's value. It is for generated code, which orders its own work and
    /// keeps its own memory alive.
    ///
    /// # Errors
    /// As for [`launch`](Self::launch), except that the arguments are not checked.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch) with every address given as a
    /// [`DevicePtr`](crate::DevicePtr). There is a pointer for each parameter, valid for reading
    /// that parameter's size. In a capture all those bytes are initialised.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// use gpu_core::{Grid, LaunchOptions};
    ///
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// let (kernel, x) = (module.kernel("twice")?, stream.upload(&[1.0f32])?);
    /// let address = x.address();
    /// let args = [(&raw const address).cast()];
    /// // SAFETY: the one thread writes the one element of x, which only this stream uses.
    /// unsafe { stream.launch_raw(&kernel, Grid::new(1, 1), &LaunchOptions::new(), args.as_ptr()) }?;
    /// assert_eq!(stream.download(&x)?, [2.0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "kernelParams")]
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
            // SAFETY: the caller passes one pointer for each of the kernel's parameters.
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
                let values = Values {
                    params: &[],
                    words: &[],
                    named: &[],
                    slots: &[],
                    pointers: Some(args),
                };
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
        // SAFETY: each pointer is valid for its parameter's size, and those bytes are initialised.
        let bytes = unsafe { std::slice::from_raw_parts(arg.cast(), param.size as usize) };
        list.push_bytes(bytes, param.kind);
    }
    Ok(list)
}
