//! Listeners, which see the runtime's operations as they are called. `gpu-trace` has three.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::driver::Driver;
use crate::sync::Mutex;
use crate::{DeviceInfo, Grid, Stream};

static IS_ON: AtomicBool = AtomicBool::new(false);
static LISTENERS: Mutex<Vec<Arc<dyn Listener>>> = Mutex::new(Vec::new());

thread_local! {
    static IN_LISTENER: Cell<bool> = const { Cell::new(false) };
}

/// What is called when an operation's call returns, whether it failed or not.
pub type Ending = Box<dyn FnOnce()>;

/// Sees every operation of every device, on the thread that calls it and under no lock. What it does
/// itself is not reported.
pub trait Listener: Send + Sync + 'static {
    /// An operation begins.
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending>;
}

/// One call into the runtime.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operation<'a> {
    /// What it does.
    pub work: Work<'a>,
    /// Where.
    pub device: &'a DeviceInfo,
    /// The stream that it was called on. A [`timer`](Stream::timer) there gives its time on the device.
    pub stream: Option<&'a Stream>,
}

/// A kind of operation. It displays with its details.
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
            Self::Foreign | Self::Wait => Ok(()),
        }
    }
}

/// Keeps a listener registered until it is dropped. Operations that have begun still end.
#[must_use = "dropping it removes the listener"]
pub struct Registration(Arc<dyn Listener>);

/// Registers a listener. With none, an operation pays one load.
pub fn listen(listener: Arc<dyn Listener>) -> Registration {
    let mut listeners = LISTENERS.lock();
    listeners.push(Arc::clone(&listener));
    IS_ON.store(true, Relaxed);
    Registration(listener)
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut listeners = LISTENERS.lock();
        if let Some(index) = listeners.iter().position(|known| Arc::ptr_eq(known, &self.0)) {
            listeners.remove(index);
        }
        IS_ON.store(!listeners.is_empty(), Relaxed);
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registration")
    }
}

/// An operation under way.
pub(crate) struct Span(Vec<Ending>);

impl Span {
    #[inline(always)]
    pub(crate) fn on<'a>(stream: &'a Stream, work: impl FnOnce() -> Work<'a>) -> Option<Box<Self>> {
        IS_ON.load(Relaxed).then(|| Self::begin(stream.device().driver(), Some(stream), work()))?
    }

    #[inline(always)]
    pub(crate) fn on_driver<'a>(
        driver: &Driver,
        work: impl FnOnce() -> Work<'a>,
    ) -> Option<Box<Self>> {
        IS_ON.load(Relaxed).then(|| Self::begin(driver, None, work()))?
    }

    #[cold]
    #[inline(never)]
    fn begin(driver: &Driver, stream: Option<&Stream>, work: Work<'_>) -> Option<Box<Self>> {
        if IN_LISTENER.get() || driver.is_forked() {
            return None;
        }
        let (listeners, _quiet) = (LISTENERS.lock().clone(), Quiet::new());
        let operation = Operation { work, device: &driver.info, stream };
        Some(Box::new(Self(listeners.iter().filter_map(|it| it.begin(&operation)).collect())))
    }
}

impl Drop for Span {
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
