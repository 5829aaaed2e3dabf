//! An open device.

mod allocator;
mod attachments;
mod memory;
mod queries;

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

pub use allocator::Allocator;
use attachments::Attachments;
pub(crate) use attachments::{Attachment, Slot};

use crate::allocator::{Cache, Space};
use crate::contract::RawDevice;
use crate::driver::process;
use crate::instrument::{Traced, Work};
use crate::order::Context;
use crate::sync::Mutex;
use crate::{DeviceInfo, Error, ErrorKind, Result};

/// An open GPU, or the CPU. Clones are the same device, and so is a GPU that is opened again.
///
/// It stays open while anything made from it is alive or at work.
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    context: Arc<Context>,
    memory: Cache,
    pinned: Cache,
    /// Spares an allocation the lock below.
    has_allocator: AtomicBool,
    allocator: Mutex<Option<Arc<dyn Allocator>>>,
    attachments: Attachments,
    /// The devices whose memory this one's kernels can reach.
    peers: Mutex<Vec<Weak<Shared>>>,
}

impl Device {
    /// Wraps a backend's device. [`OpenDevices`](crate::backend::OpenDevices) does so once for each.
    pub fn from_raw(raw: impl RawDevice) -> Self {
        let context = Context::new(Box::new(raw));
        let is_set = |name| std::env::var_os(name).is_some_and(|it| !it.is_empty() && it != "0");
        let caches = !is_set("STREAMEXEC_NO_MEMORY_CACHE");
        let maps = !is_set("STREAMEXEC_NO_VIRTUAL_MEMORY");
        let shared = Shared {
            memory: Cache::new(&context, Space::Device, caches, maps),
            pinned: Cache::new(&context, Space::Pinned, caches, maps),
            has_allocator: AtomicBool::new(false),
            allocator: Mutex::default(),
            attachments: Attachments::default(),
            peers: Mutex::default(),
            context,
        };
        Self { shared: Arc::new(shared) }
    }

    /// The device's identity and limits.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.context().info
    }

    /// Waits for the work of every stream, and releases what was dropped before.
    pub fn synchronize(&self) -> Result<()> {
        self.context().check()?;
        let _traced = Traced::on_device(self.context(), || Work::Wait);
        let queued = self.context().queued_work();
        match self.context().reclaimer.captures.unless_capturing() {
            // SAFETY: `call` checks all that the method asks.
            Some(_turn) => self.context().call(|raw| unsafe { raw.synchronize() })?,
            None => queued.wait()?,
        }
        queued.iter().for_each(|position| position.note_complete());
        self.context().reclaimer.sweep(None);
        self.context().refill_streams();
        self.context().unless_failed(Ok(()))
    }

    /// Gives the fatal error that has made the device unusable, if one is known. It asks no driver.
    pub fn health(&self) -> Result<()> {
        self.context().unless_failed(Ok(()))
    }

    /// Marks the device as unusable, for a library whose queued work will not give its results.
    ///
    /// From here on every call, and every wait that is under way, gives the first such cause as a
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault), and so does this. It stops no work, so a
    /// wait that gives this error can return while work still runs, with its memory kept alive.
    pub fn fail(&self, cause: Error) -> Error {
        self.context().note(cause.with_kind(ErrorKind::DeviceFault))
    }

    /// Runs another library's code with this device as the thread's current one. The process's exit
    /// waits a moment for it, and from then on it is refused.
    pub fn with_current<T>(&self, call: impl FnOnce(&dyn RawDevice) -> Result<T>) -> Result<T> {
        let driver = self.context();
        driver.check()?;
        let mut outcome = Ok(Err(Error::new(ErrorKind::ShuttingDown, "the process is exiting")));
        process::unless_exiting(|| outcome = driver.run_foreign(|| call(driver.raw())));
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Lends the backend's own device, for its vendor's extras.
    ///
    /// It fails if the device is another backend's, or if the driver may not be called from here.
    /// A fatal error from `call` marks the device as unusable.
    pub fn with_backend<D: RawDevice, T>(&self, call: impl FnOnce(&D) -> Result<T>) -> Result<T> {
        self.context().call(|raw| match (raw as &dyn Any).downcast_ref() {
            Some(raw) => call(raw),
            None => {
                Err(Error::unsupported(format!("a feature of `{}`", std::any::type_name::<D>())))
            }
        })
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.shared.context
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

/// Its name, such as `cuda:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.info(), f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({}, {})", self.info(), self.info().name)
    }
}
