//! An open device.

mod memory;
mod queries;

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use crate::contract::RawDevice;
use crate::driver::{Driver, process};
use crate::memory::{Cache, Space};
use crate::module::Registry;
use crate::sync::Mutex;
use crate::trace::{self, Work};
use crate::transfer::Staging;
use crate::{Allocator, DeviceInfo, Error, ErrorKind, Result, Stream};

/// An open GPU, or the CPU. Clones are the same device, and so is a GPU that is opened again.
///
/// It stays open while anything made from it is alive or at work.
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    driver: Arc<Driver>,
    memory: Cache,
    pinned: Cache,
    staging: Staging,
    /// Spares an allocation the lock below.
    has_allocator: AtomicBool,
    allocator: Mutex<Option<Arc<dyn Allocator>>>,
    registry: Registry,
    /// The devices whose memory this one's kernels can reach.
    peers: Mutex<Vec<Weak<Shared>>>,
}

impl Device {
    /// Wraps a backend's device. [`OpenDevices`](crate::backend::OpenDevices) does so once for each.
    pub fn from_raw(raw: impl RawDevice) -> Self {
        let driver = Driver::new(Box::new(raw));
        let is_set = |value: std::ffi::OsString| !value.is_empty() && value != "0";
        let caching = !std::env::var_os("STREAMEXEC_NO_MEMORY_CACHE").is_some_and(is_set);
        let shared = Shared {
            memory: Cache::new(&driver, Space::Device, caching),
            pinned: Cache::new(&driver, Space::Pinned, caching),
            staging: Staging::new(&driver),
            has_allocator: AtomicBool::new(false),
            allocator: Mutex::default(),
            registry: Registry::default(),
            peers: Mutex::default(),
            driver,
        };
        Self { shared: Arc::new(shared) }
    }

    /// The device's identity and limits.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.driver().info
    }

    /// Makes a stream.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Makes a stream whose work runs ahead of that of lower priorities. The default is 0, and one
    /// that is beyond [`DeviceInfo::stream_priorities`] becomes the highest.
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream> {
        Stream::open(self, priority)
    }

    /// Waits for the work of every stream, and releases what was dropped before.
    pub fn synchronize(&self) -> Result<()> {
        self.driver().check()?;
        let _span = trace::Span::on_driver(self.driver(), || Work::Wait);
        let queued = self.driver().queued_work();
        match self.driver().janitor.captures.unless_capturing() {
            // SAFETY: `call` checks all that the method asks.
            Some(_turn) => self.driver().call(|raw| unsafe { raw.synchronize() })?,
            None => queued.wait()?,
        }
        queued.iter().for_each(|point| point.note_passed());
        self.driver().janitor.sweep();
        self.driver().unless_failed(Ok(()))
    }

    /// Gives the fatal error that has made the device unusable, if one is known. It asks no driver.
    pub fn health(&self) -> Result<()> {
        self.driver().unless_failed(Ok(()))
    }

    /// Marks the device as unusable, for a library whose queued work will not give its results.
    ///
    /// From here on every call, and every wait that is under way, gives the first such cause as a
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault), and so does this. It stops no work, so a
    /// wait that gives this error can return while work still runs, with its memory kept alive.
    pub fn fail(&self, cause: Error) -> Error {
        self.driver().note(cause.with_kind(ErrorKind::DeviceFault))
    }

    /// Runs another library's code with this device as the thread's current one. The process's exit
    /// waits a moment for it, and from then on it is refused.
    pub fn with_current<T>(&self, call: impl FnOnce(&dyn RawDevice) -> Result<T>) -> Result<T> {
        let driver = self.driver();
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
        self.driver().call(|raw| match (raw as &dyn Any).downcast_ref() {
            Some(raw) => call(raw),
            None => {
                Err(Error::unsupported(format!("a feature of `{}`", std::any::type_name::<D>())))
            }
        })
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.shared.driver
    }

    #[inline]
    pub(crate) fn staging(&self) -> &Staging {
        &self.shared.staging
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Registry {
        &self.shared.registry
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
