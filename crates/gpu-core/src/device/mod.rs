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

/// An open GPU, or the CPU.
///
/// On a GPU it stands for the driver's primary context, which the runtime makes current as needed
/// on any thread. Clones refer to the same device, and so does a GPU that is opened a second time.
/// It stays open while anything that was made from it is alive or has unfinished work.
///
/// ```
/// // An application usually calls `streamexec::device()`, which prefers a GPU.
/// let device = gpu_host::new_device()?;
/// let stream = device.stream()?;
/// assert_eq!(stream.download(&stream.upload(&[1, 2])?)?, [1, 2]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Errors from any call
/// Every call that needs the driver, on a device or on anything made from it, can fail with:
/// - [`DeviceFault`](ErrorKind::DeviceFault) once work on the device has failed. This is permanent.
/// - [`InCallback`](ErrorKind::InCallback) inside a [host callback](crate::Stream::callback).
/// - [`Forked`](ErrorKind::Forked) in a process that was forked after the device was opened.
/// - [`ShuttingDown`](ErrorKind::ShuttingDown) while the process exits.
#[doc(alias = "CUdevice", alias = "CUcontext", alias = "CudaContext")]
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    context: Arc<Context>,
    memory: Cache,
    pinned: Cache,
    /// Whether `allocator` is set, so that an ordinary allocation does not take its lock.
    has_allocator: AtomicBool,
    allocator: Mutex<Option<Arc<dyn Allocator>>>,
    attachments: Attachments,
    /// The devices whose memory this one's kernels can reach.
    peers: Mutex<Vec<Weak<Shared>>>,
}

impl Device {
    /// Wraps a backend's device. A backend usually calls this through
    /// [`OpenDevices`](crate::backend::OpenDevices), so that each GPU is wrapped once.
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
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let info = device.info();
    /// println!("{} has {} processors", info.name, info.processors);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cudaGetDeviceProperties", alias = "hipGetDeviceProperties")]
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.context().info
    }

    /// Blocks until the work of every stream has finished, and then releases the resources that
    /// were dropped before the call.
    ///
    /// # Errors
    /// [`DeviceFault`](ErrorKind::DeviceFault) if any of that work has failed.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let _zeros = stream.zeros::<f32>(1024)?;
    /// device.synchronize()?;
    /// assert!(stream.is_idle()?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(
        alias = "cuCtxSynchronize",
        alias = "cudaDeviceSynchronize",
        alias = "hipDeviceSynchronize"
    )]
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

    /// Checks whether a fatal error has made the device unusable. It makes no driver call.
    ///
    /// # Errors
    /// The first fatal error that any call has seen.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert!(device.health().is_ok());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cudaPeekAtLastError")]
    pub fn health(&self) -> Result<()> {
        self.context().unless_failed(Ok(()))
    }

    /// Marks the device as unusable. It is for a library whose enqueued work cannot deliver its
    /// results, such as a collective that has lost a rank.
    ///
    /// From then on every call, and every wait in progress, returns the first such cause as a
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault), as this method does. It stops no work: a
    /// wait can return that error while kernels still run, and their memory is kept alive.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// use gpu_core::{Error, ErrorKind};
    ///
    /// device.fail(Error::new(ErrorKind::TimedOut, "rank 3 has not answered"));
    /// assert_eq!(device.stream().unwrap_err().kind(), ErrorKind::DeviceFault);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn fail(&self, cause: Error) -> Error {
        self.context().note(cause.with_kind(ErrorKind::DeviceFault))
    }

    /// Runs another library's code with this device's context current on the thread, as
    /// `cublasCreate` needs. If the process starts to exit, it waits briefly for the call to
    /// return.
    ///
    /// # Errors
    /// The error of `call`, or [`ShuttingDown`](ErrorKind::ShuttingDown) once the process is
    /// exiting.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let name = device.with_current(|raw| Ok(raw.info().name.clone()))?;
    /// assert_eq!(name, device.info().name);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuCtxSetCurrent", alias = "cudaSetDevice", alias = "hipSetDevice")]
    pub fn with_current<T>(&self, call: impl FnOnce(&dyn RawDevice) -> Result<T>) -> Result<T> {
        let driver = self.context();
        driver.check()?;
        let mut outcome = Ok(Err(Error::new(ErrorKind::ShuttingDown, "the process is exiting")));
        process::unless_exiting(|| outcome = driver.run_foreign(|| call(driver.raw())));
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Passes the backend's own device type to `call`, for features that only one vendor has.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if the device is not a `D`, and otherwise the error
    /// of `call`. A fatal error from `call` marks the device as unusable.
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
