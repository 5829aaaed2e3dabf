//! The one error type, and its vendor-neutral kinds.

use std::fmt;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in terms that mean the same on every backend.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let error = stream.alloc::<u64>(usize::MAX).unwrap_err();
/// assert_eq!(error.kind(), gpu_core::ErrorKind::OutOfMemory);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// This machine has no such device. It is the only kind that lets the choice of a default
    /// device move on to the CPU.
    NoDevice,
    /// A driver or compiler is missing, too old, or fails to start.
    Unavailable,
    /// The device, its driver or its compiler lacks this ability.
    Unsupported,
    /// A length, range, alignment or option is not valid.
    InvalidArgument,
    /// Memory or a kernel was used on a device that it does not belong to.
    WrongDevice,
    /// An allocation failed. The device stays usable.
    OutOfMemory,
    /// The source does not compile. The message holds the compiler's log.
    Compile,
    /// Compiled code is damaged, or is not for this device.
    InvalidImage,
    /// A module has no kernel or global of that name, or more than one.
    NotFound,
    /// A launch's grid or arguments do not fit the kernel or the device. Nothing was queued.
    InvalidLaunch,
    /// Queued work failed and the device is unusable. Every later call returns the same error.
    DeviceFault,
    /// The device was opened before this process was forked from its parent.
    Forked,
    /// The call was made inside a host callback, where drivers allow none.
    InCallback,
    /// A host callback panicked. The stream stays usable.
    CallbackPanicked,
    /// The process is exiting, and the driver has shut down.
    ShuttingDown,
    /// Another process or thread did not arrive in time.
    TimedOut,
    /// Any other failure of the driver or the operating system.
    Other,
}

/// A driver's or compiler's own result code.
///
/// ```
/// use gpu_core::{Error, ErrorKind};
///
/// let error = Error::new(ErrorKind::OutOfMemory, "full").with_code("hipErrorOutOfMemory", 2);
/// assert_eq!(error.code().map(|code| code.number), Some(2));
/// ```
#[doc(alias = "CUresult", alias = "hipError_t")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VendorCode {
    /// Its name, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub name: String,
    /// Its number.
    pub number: i64,
}

/// The error of every runtime call. It says what failed and on which device, with the vendor's code
/// and a likely remedy where there are any.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let mut buffer = stream.alloc::<u8>(2)?;
/// let error = stream.upload_into(&mut buffer, &[1, 2, 3]).unwrap_err();
/// assert_eq!(error.message(), "cannot copy 3 elements into 2");
/// assert!(error.remedy().is_some());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Arc<Report>);

#[derive(Clone, Debug, thiserror::Error)]
struct Report {
    kind: ErrorKind,
    message: String,
    device: Option<String>,
    code: Option<VendorCode>,
    remedy: Option<String>,
    source: Option<Source>,
}

/// The underlying error, shared between clones. It is only ever read, so a panic cannot leave it
/// half changed.
#[derive(Debug)]
struct Source(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

// `source()` then returns the error itself and not the `Arc`, so callers can downcast it.
impl Deref for Source {
    type Target = dyn std::error::Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &**self.0
    }
}

impl Error {
    /// Makes an error. The message's first line says what failed; further lines give detail.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Arc::new(Report {
            kind,
            message,
            device: None,
            code: None,
            remedy: None,
            source: None,
        }))
    }

    /// Makes an [`ErrorKind::Unsupported`] error for `what`, such as "peer access".
    #[cold]
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        Arc::make_mut(&mut self.0).kind = kind;
        self
    }

    /// Replaces the message, and keeps the rest.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).message = message.into();
        self
    }

    /// Adds the vendor's result code.
    #[must_use]
    pub fn with_code(mut self, name: impl Into<String>, number: i64) -> Self {
        Arc::make_mut(&mut self.0).code = Some(VendorCode { name: name.into(), number });
        self
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).remedy = Some(remedy.into());
        self
    }

    /// Adds the underlying error, which [`source`](std::error::Error::source) then returns.
    ///
    /// ```
    /// use std::error::Error as _;
    /// use std::io;
    ///
    /// use gpu_core::{Error, ErrorKind};
    ///
    /// let cause = io::Error::from(io::ErrorKind::NotFound);
    /// let error = Error::new(ErrorKind::Other, "cannot read blur.cubin").with_source(cause);
    /// assert!(error.source().is_some_and(|source| source.is::<io::Error>()));
    /// ```
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).source = Some(Source(AssertUnwindSafe(Arc::new(source))));
        self
    }

    /// Names the device, such as `cuda:0`, unless the error names one already.
    #[must_use]
    pub fn on_device(mut self, device: impl fmt::Display) -> Self {
        if self.0.device.is_none() {
            Arc::make_mut(&mut self.0).device = Some(device.to_string());
        }
        self
    }

    /// The vendor-neutral kind.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What failed, without the device, the code and the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The device that it failed on.
    pub fn device(&self) -> Option<&str> {
        self.0.device.as_deref()
    }

    /// The vendor's result code, where a driver or compiler gave one.
    pub fn code(&self) -> Option<&VendorCode> {
        self.0.code.as_ref()
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message.trim_end())?;
        if let Some(device) = &self.device {
            write!(f, "\n  device: {device}")?;
        }
        if let Some(VendorCode { name, number }) = &self.code {
            write!(f, "\n  code: {name} ({number})")?;
        }
        if let Some(remedy) = &self.remedy {
            write!(f, "\n  help: {remedy}")?;
        }
        Ok(())
    }
}

// `main` and `unwrap` print this form, so it keeps the line breaks of a compiler's log.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0)
    }
}

/// The error of a call that takes ownership of a value, together with that value.
///
/// `?` converts it to a plain [`Error`] and drops the value.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let refused = stream.alloc::<u8>(3)?.cast::<u16>().unwrap_err();
/// assert_eq!(refused.value.len(), 3);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[non_exhaustive]
pub struct Refused<T> {
    /// Why the call failed.
    pub error: Error,
    /// The value, unchanged.
    pub value: T,
}

impl<T> Refused<T> {
    /// Pairs an error with what is handed back.
    pub fn new(error: Error, value: T) -> Self {
        Self { error, value }
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> std::error::Error for Refused<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}
