//! A stream or a recorder, for code that works on either.

use std::sync::Arc;

use super::{MutPtr, Pointer};
use crate::operation::Call;
use crate::{
    ArgList, Args, Device, Grid, Kernel, LaunchOptions, Module, ModuleSpec, Result, Stream,
};

/// Where work goes: a `&Stream`, which may be capturing, or an executable's `&mut Recorder`.
///
/// ```
/// fn target(on: impl gpu_core::typed::Enqueue) -> String {
///     on.device().info().target.clone()
/// }
///
/// assert_eq!(target(&gpu_host::new_device()?.stream()?), "host");
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Safety
/// Only the runtime's own crates implement it.
#[diagnostic::on_unimplemented(
    message = "work cannot be enqueued on `{Self}`",
    note = "pass a `&Stream` or a `&mut Recorder`"
)]
pub unsafe trait Enqueue {
    /// The device that runs the work.
    fn device(&self) -> &Device;

    /// The stream that holds the library state for this work.
    #[doc(hidden)]
    fn state_stream(&mut self) -> Result<Stream>;

    /// # Safety
    /// As for [`Stream::launch_with`].
    #[doc(hidden)]
    unsafe fn launch_on<'a>(
        &mut self,
        kernel: &Kernel,
        config: impl LaunchConfig,
        args: impl Args<'a>,
    ) -> Result<()>;

    /// Launches a kernel of a module in the device's cache.
    ///
    /// # Safety
    /// As for [`Stream::launch_with`].
    #[doc(hidden)]
    unsafe fn launch_named(
        &mut self,
        module: &ModuleSpec,
        name: &str,
        config: impl LaunchConfig,
        args: &ArgList<'_>,
    ) -> Result<()> {
        let kernel = self.device().modules().kernel(module, name)?.clone();
        // SAFETY: the caller vouches for the kernel with these arguments.
        unsafe { self.launch_on(&kernel, config, args) }
    }

    /// Enqueues a call whose arguments are `pointers`, `words`, and then the address of a temporary
    /// of `workspace` bytes, or null for none.
    ///
    /// # Safety
    /// As for [`Stream::call`].
    #[doc(hidden)]
    unsafe fn call_on(
        &mut self,
        call: Arc<dyn Call>,
        pointers: &[Pointer<'_>],
        words: &[u64],
        workspace: usize,
    ) -> Result<()>;

    /// Has an executable refuse aliases under which the last step writes what it also reads.
    #[doc(hidden)]
    fn require_no_overlap(&mut self) {}
}

// SAFETY: each method is the stream's own.
unsafe impl Enqueue for &Stream {
    #[inline]
    fn device(&self) -> &Device {
        Stream::device(self)
    }

    #[inline]
    fn state_stream(&mut self) -> Result<Stream> {
        Ok(Stream::clone(self))
    }

    #[inline(always)]
    unsafe fn launch_on<'a>(
        &mut self,
        kernel: &Kernel,
        config: impl LaunchConfig,
        args: impl Args<'a>,
    ) -> Result<()> {
        let (grid, options) = config.parts();
        // SAFETY: the caller vouches for the kernel with these arguments and options.
        unsafe { self.launch_with(kernel, grid, options, args) }
    }

    /// It clones no handle, which threads would contend for.
    #[inline(always)]
    unsafe fn launch_named(
        &mut self,
        module: &ModuleSpec,
        name: &str,
        config: impl LaunchConfig,
        args: &ArgList<'_>,
    ) -> Result<()> {
        let kernel = Stream::device(self).modules().kernel(module, name)?;
        // SAFETY: the caller vouches for the kernel with these arguments.
        unsafe { self.launch_on(kernel, config, args) }
    }

    unsafe fn call_on(
        &mut self,
        call: Arc<dyn Call>,
        pointers: &[Pointer<'_>],
        words: &[u64],
        workspace: usize,
    ) -> Result<()> {
        let mut scratch = (workspace > 0).then(|| self.alloc::<u8>(workspace)).transpose()?;
        let mut args = ArgList::new();
        args.extend(pointers.iter().copied());
        args.extend(words.iter().copied());
        args.push(scratch.as_mut().map_or(Pointer::NULL, MutPtr::pointer));
        // SAFETY: the caller vouches for the call with these arguments.
        unsafe { self.enqueue_call(call, &args, true) }
    }
}

/// The first argument of a generated kernel function: an [`Enqueue`], or a pair of a `&Module` and
/// one.
///
/// With the pair, the kernel is taken from that module. This is for a source that is compiled at run
/// time with other macros, which must not change the kernel's types.
///
/// A safe function that wraps a kernel takes an `impl Enqueue`, so that its caller cannot exchange
/// the kernel that it vouches for:
///
/// ```compile_fail,E0277
/// use gpu_core::typed::Enqueue;
///
/// fn safe_wrapper(_on: impl Enqueue) {}
///
/// fn caller(module: &gpu_core::Module, stream: &gpu_core::Stream) {
///     safe_wrapper((module, stream));
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot be launched on `{Self}`",
    note = "pass a `&Stream`, a `&mut Recorder`, or `(&module, &stream)`"
)]
pub trait LaunchOn: sealed::LaunchOn {
    /// Launches the kernel of this name, from `module` unless `self` brings another.
    ///
    /// # Safety
    /// As for [`Stream::launch_with`].
    #[doc(hidden)]
    unsafe fn launch_bound(
        self,
        module: &ModuleSpec,
        name: &str,
        config: impl LaunchConfig,
        args: &ArgList<'_>,
    ) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl<E: Enqueue> LaunchOn for E {
    #[inline(always)]
    unsafe fn launch_bound(
        mut self,
        module: &ModuleSpec,
        name: &str,
        config: impl LaunchConfig,
        args: &ArgList<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel with these arguments.
        unsafe { self.launch_named(module, name, config, args) }
    }
}

impl<E: Enqueue> LaunchOn for (&Module, E) {
    #[inline]
    unsafe fn launch_bound(
        mut self,
        _: &ModuleSpec,
        name: &str,
        config: impl LaunchConfig,
        args: &ArgList<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel of this module, with these arguments.
        unsafe { self.1.launch_on(self.0.kernel_ref(name)?, config, args) }
    }
}

mod sealed {
    use super::{Enqueue, Grid, LaunchOptions, Module};

    pub trait LaunchOn {}
    impl<E: Enqueue> LaunchOn for E {}
    impl<E: Enqueue> LaunchOn for (&Module, E) {}

    pub trait LaunchConfig {}
    impl LaunchConfig for Grid {}
    impl LaunchConfig for (Grid, &LaunchOptions) {}
}

/// What `<<<...>>>` holds: a [`Grid`], or a pair of one and its `&LaunchOptions`.
///
/// ```
/// use gpu_core::{Grid, LaunchOptions};
///
/// fn launch(_config: impl gpu_core::typed::LaunchConfig) {}
///
/// launch(Grid::covering(1000));
/// launch((Grid::new(4, 256), &LaunchOptions::new().cooperative()));
/// ```
#[diagnostic::on_unimplemented(note = "pass a `Grid`, or `(grid, &options)`")]
pub trait LaunchConfig: sealed::LaunchConfig {
    #[doc(hidden)]
    fn parts(&self) -> (Grid, &LaunchOptions);
}

impl LaunchConfig for Grid {
    #[inline(always)]
    fn parts(&self) -> (Grid, &LaunchOptions) {
        static PLAIN: LaunchOptions = LaunchOptions::new();
        (*self, &PLAIN)
    }
}

impl LaunchConfig for (Grid, &LaunchOptions) {
    #[inline(always)]
    fn parts(&self) -> (Grid, &LaunchOptions) {
        *self
    }
}
