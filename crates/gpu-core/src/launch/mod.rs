//! Launching kernels.

mod arg;
mod check;
mod grid;
mod list;
mod options;

pub use arg::{Arg, ByValue, Bytes, Reads, Writes};
pub use grid::{Extent, Grid};
pub use list::{ArgList, Args};
pub use options::{LaunchExtension, LaunchOptions};

use crate::backend::{RawDevice, RawLaunch};
use crate::memory::{Address, Allocation};
use crate::{Error, Kernel, Result, Stream};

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
        check::arguments(kernel, &args.params)?;
        let launch = self.plan_launch(kernel, grid, options)?;
        self.admit_arguments(args)?;
        let Some(launch) = launch else { return Ok(()) };
        args.with_pointers(|pointers| {
            let launch = RawLaunch { args: pointers, ..launch };
            // SAFETY: the caller vouches for the kernel. Its memory is tracked, and a module is
            // unloaded only after all work that was queued while it had a handle.
            let queue = |raw: &dyn RawDevice, on| unsafe { raw.launch(on, &launch) };
            self.timeline().submit(args.touches(), queue).map(drop)
        })
    }

    /// Checks all but the arguments, which it leaves empty. It gives `None` for an empty grid.
    #[inline]
    pub(crate) fn plan_launch<'a>(
        &self,
        kernel: &Kernel,
        grid: &Grid,
        options: &'a LaunchOptions,
    ) -> Result<Option<RawLaunch<'a>>> {
        let device = self.device();
        if kernel.device() != device {
            return Err(self.wrong_device(&format!("kernel `{}`", kernel.name()), kernel.device()));
        }
        if grid.blocks.contains(&0) {
            return device.driver().check().map(|()| None);
        }
        let (grid, block, shared_memory) = check::grid(kernel, grid)?;
        if options.is_cooperative() && !device.info().cooperative_launch {
            return Err(Error::unsupported("cooperative launch").on_device(device.info()));
        }
        Ok(Some(RawLaunch { kernel: kernel.raw(), grid, block, shared_memory, args: &[], options }))
    }

    #[inline]
    pub(crate) fn admit_arguments(&self, args: &ArgList<'_>) -> Result<()> {
        let mut foreign = args.memory.iter().filter(|(memory, _)| memory.device != *self.device());
        foreign.try_for_each(|(memory, _)| self.admit_foreign(memory))
    }

    /// A kernel reaches a related device's pinned memory, and a peer's once access is enabled.
    #[cold]
    fn admit_foreign(&self, allocation: &Allocation) -> Result<()> {
        let (device, owner) = (self.device(), &allocation.device);
        device.driver().check()?;
        let is_reached = match allocation.address {
            Address::Pinned(_) => device.driver().is_related(owner.driver()),
            Address::Device(_) => device.has_peer(owner),
        };
        if is_reached { owner.driver().check() } else { Err(self.wrong_device("memory", owner)) }
    }
}
