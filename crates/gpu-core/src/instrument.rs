//! Reports operations to whoever listens. [`trace`](crate::trace) is the public side of this.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::driver::Driver;
use crate::sync::Mutex;
use crate::value::{DeviceInfo, Grid};

static IS_ON: AtomicBool = AtomicBool::new(false);
static HOOKS: Mutex<Vec<Hook>> = Mutex::new(Vec::new());

thread_local! {
    static IN_LISTENER: Cell<bool> = const { Cell::new(false) };
}

/// A closure that is called when an operation's call returns, whether it failed or not.
pub type Ending = Box<dyn FnOnce()>;

/// It is given the work, the device, and the `Stream` if there is one.
pub(crate) type Hook =
    Arc<dyn Fn(Work<'_>, &DeviceInfo, Option<&dyn Any>) -> Option<Ending> + Send + Sync>;

/// A kind of operation. It displays with its details.
///
/// ```
/// let work = gpu_core::trace::Work::Wait;
/// assert!(work.name() == "wait" && !work.is_queued());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names tell all")]
pub enum Work<'a> {
    #[non_exhaustive]
    Launch {
        kernel: &'a str,
        grid: &'a Grid,
    },
    #[non_exhaustive]
    Upload {
        bytes: usize,
    },
    #[non_exhaustive]
    Download {
        bytes: usize,
    },
    #[non_exhaustive]
    Copy {
        bytes: usize,
    },
    #[non_exhaustive]
    Fill {
        bytes: usize,
    },
    /// A graph's replay, or an executable's run.
    #[non_exhaustive]
    Replay {
        steps: usize,
    },
    Foreign,
    #[non_exhaustive]
    Allocate {
        bytes: usize,
    },
    #[non_exhaustive]
    Compile {
        source: &'a str,
    },
    #[non_exhaustive]
    Load {
        bytes: usize,
    },
    /// The host waits for a stream, an event or a device.
    Wait,
    /// A matrix product or an FFT.
    #[non_exhaustive]
    Library {
        name: &'a str,
    },
}

impl<'a> Work<'a> {
    /// The kernel's name, or else one word for the kind.
    pub fn name(&self) -> &'a str {
        match self {
            Self::Launch { kernel, .. } => kernel,
            Self::Upload { .. } => "upload",
            Self::Download { .. } => "download",
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Replay { .. } => "replay",
            Self::Foreign => "foreign",
            Self::Allocate { .. } => "allocate",
            Self::Compile { .. } => "compile",
            Self::Load { .. } => "load",
            Self::Wait => "wait",
            Self::Library { name } => name,
        }
    }

    /// Whether it puts work on its stream.
    pub fn is_queued(&self) -> bool {
        !matches!(
            self,
            Self::Allocate { .. } | Self::Compile { .. } | Self::Load { .. } | Self::Wait
        )
    }
}

impl fmt::Display for Work<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Launch { grid, .. } => {
                write!(f, " in {:?} blocks of {:?}", grid.blocks, grid.threads)
            }
            Self::Upload { bytes }
            | Self::Download { bytes }
            | Self::Copy { bytes }
            | Self::Fill { bytes }
            | Self::Allocate { bytes }
            | Self::Load { bytes } => write!(f, " {bytes} bytes"),
            Self::Replay { steps } => write!(f, " {steps} steps"),
            Self::Compile { source } => write!(f, " {source}"),
            Self::Foreign | Self::Wait | Self::Library { .. } => Ok(()),
        }
    }
}

pub(crate) fn add_hook(hook: Hook) {
    let mut hooks = HOOKS.lock();
    hooks.push(hook);
    IS_ON.store(true, Relaxed);
}

pub(crate) fn remove_hook(hook: &Hook) {
    let mut hooks = HOOKS.lock();
    hooks.retain(|known| !Arc::ptr_eq(known, hook));
    IS_ON.store(!hooks.is_empty(), Relaxed);
}

/// An operation under way. Dropping it tells the listeners that the operation's call has returned.
pub(crate) struct Traced(Vec<Ending>);

impl Traced {
    #[inline(always)]
    pub(crate) fn on_stream<'a>(
        driver: &Driver,
        stream: &dyn Any,
        work: impl FnOnce() -> Work<'a>,
    ) -> Option<Box<Self>> {
        IS_ON.load(Relaxed).then(|| Self::begin(driver, Some(stream), work()))?
    }

    #[inline(always)]
    pub(crate) fn on_device<'a>(
        driver: &Driver,
        work: impl FnOnce() -> Work<'a>,
    ) -> Option<Box<Self>> {
        IS_ON.load(Relaxed).then(|| Self::begin(driver, None, work()))?
    }

    #[cold]
    #[inline(never)]
    fn begin(driver: &Driver, stream: Option<&dyn Any>, work: Work<'_>) -> Option<Box<Self>> {
        if IN_LISTENER.get() || driver.is_forked() {
            return None;
        }
        let (hooks, _quiet) = (HOOKS.lock().clone(), Quiet::new());
        let endings = hooks.iter().filter_map(|hook| hook(work, &driver.info, stream));
        Some(Box::new(Self(endings.collect())))
    }
}

impl Drop for Traced {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        let _quiet = Quiet::new();
        self.0.drain(..).rev().for_each(|ending| ending());
    }
}

/// Marks this thread as a listener's.
struct Quiet(bool);

impl Quiet {
    fn new() -> Self {
        Self(IN_LISTENER.replace(true))
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        IN_LISTENER.set(self.0);
    }
}
