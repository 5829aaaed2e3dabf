//! A queued launch, and how its blocks are dealt to system threads.

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};
use std::{slice, thread};

use gpu_core::backend::RawLaunch;
use gpu_core::{Error, ErrorKind, Result};
use smallvec::SmallVec;

use super::grid_barrier::GridBarrier;
use super::machine::Blocks;
use super::occupancy;
use crate::check::{Ledger, Scope};
use crate::image::Kernel;
use crate::workers::{Workers, thread_builder};

#[derive(Clone)]
pub(crate) struct Launch {
    pub(super) kernel: Arc<Kernel>,
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    /// A struct's padding may be uninitialised.
    pub(super) args: SmallVec<[MaybeUninit<u8>; 64]>,
    is_cooperative: bool,
    /// What the kernel may touch, on a checking device.
    pub(super) scope: Option<Arc<Scope>>,
}

/// A launch under way.
pub(super) struct Running {
    pub(super) launch: Launch,
    grid_barrier: Option<GridBarrier>,
    fault: Arc<OnceLock<Error>>,
}

impl Launch {
    /// # Safety
    /// Each argument has as many bytes as the kernel's parameter.
    pub(crate) unsafe fn new(
        kernel: Arc<Kernel>,
        raw: &RawLaunch<'_>,
        cores: u32,
        ledger: Option<&Arc<Ledger>>,
    ) -> Result<Self> {
        if let Some(extension) = raw.options.extensions().next() {
            return Err(Error::unsupported(format_args!("the launch option {extension:?}")));
        }
        let params = kernel.info.params.as_deref().unwrap_or_default();
        let mut args = SmallVec::new();
        for (param, &arg) in params.iter().zip(raw.args) {
            // SAFETY: each pointer is to a value of its parameter's size.
            args.extend_from_slice(unsafe {
                slice::from_raw_parts(arg.cast(), param.size as usize)
            });
        }
        let is_cooperative = raw.options.is_cooperative();
        // SAFETY: the arguments match these parameters.
        let scope = ledger.map(|ledger| Arc::new(unsafe { Scope::new(ledger, params, raw) }));
        let launch = Self { kernel, grid: raw.grid, block: raw.block, args, is_cooperative, scope };
        if is_cooperative {
            launch.check_fits_at_once(raw.shared_memory, cores)?;
        }
        Ok(launch)
    }

    fn check_fits_at_once(&self, shared_memory: u32, cores: u32) -> Result<()> {
        let per_core = occupancy(&self.kernel.info, self.block.iter().product(), shared_memory);
        let (blocks, most) = (self.blocks(), u64::from(per_core) * u64::from(cores));
        if blocks <= most {
            return Ok(());
        }
        let message =
            format!("a cooperative launch of {blocks} blocks is too large: {most} can run at once");
        Err(Error::new(ErrorKind::InvalidLaunch, message))
    }

    fn blocks(&self) -> u64 {
        self.grid.iter().map(|&blocks| u64::from(blocks)).product()
    }

    /// Runs every block, or stops soon after `fault` is set, by this launch or another.
    ///
    /// # Safety
    /// The module is loaded, and running the kernel is sound.
    pub(crate) unsafe fn run(self, workers: &Workers, fault: &Arc<OnceLock<Error>>) {
        let (blocks, flush) = (self.blocks(), self.kernel.flush);
        let grid_barrier = self.is_cooperative.then(|| GridBarrier::new(blocks));
        let running = Running { launch: self, grid_barrier, fault: Arc::clone(fault) };
        match &running.grid_barrier {
            // SAFETY: running the kernel is sound, and all its blocks fit the device at once.
            Some(barrier) => unsafe { running.run_at_once(barrier) },
            None => workers.deal(blocks, 1, move |first, more| {
                // SAFETY: the caller vouches for the kernel until `deal` returns.
                unsafe { Blocks::new(first, more).run(&running) }
            }),
        }
        if let Some(flush) = flush {
            // SAFETY: the module is loaded, and the function has no other condition.
            unsafe { flush() };
        }
    }
}

impl Running {
    /// # Safety
    /// As for [`Launch::run`].
    unsafe fn run_at_once(&self, barrier: &GridBarrier) {
        let run = |block: u64| {
            // SAFETY: running the kernel is sound, and this thread alone runs the block.
            unsafe { Blocks::new(block..block + 1, &|| None).run(self) };
            barrier.leave();
        };
        thread::scope(|scope| {
            for block in 1..self.launch.blocks() {
                let builder = thread_builder("host-block");
                if let Err(error) = builder.spawn_scoped(scope, move || run(block)) {
                    self.fail(&format!("cannot start a thread for each block: {error}"));
                    barrier.leave();
                }
            }
            run(0);
        });
    }

    /// Waits for every other block of a cooperative launch.
    pub(super) fn wait_for_grid(&self) {
        match &self.grid_barrier {
            Some(barrier) => barrier.wait(),
            None => self.fail("a barrier across the grid needs a cooperative launch"),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.get().is_some()
    }

    #[cold]
    pub(super) fn fail(&self, cause: &str) {
        let message = format!("kernel `{}` failed: {cause}", self.launch.kernel.name());
        let _ = self.fault.set(Error::new(ErrorKind::DeviceFault, message));
    }
}
