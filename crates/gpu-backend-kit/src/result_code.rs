//! Errors made from a vendor's result codes.

use std::fmt::Display;

use gpu_core::{Error, ErrorKind};

/// One of a vendor's result codes, with what it means to the user.
///
/// A backend has one function that maps its vendor's codes to these, and makes every error from it.
///
/// ```
/// use gpu_backend_kit::ResultCode;
/// use gpu_core::ErrorKind;
///
/// let code = ResultCode::new("ACME_NO_MEMORY", 2, ErrorKind::OutOfMemory)
///     .with_cause("out of memory")
///     .with_remedy("free some buffers");
/// let error = code.to_error(&"allocate 8 bytes");
/// assert_eq!(error.message(), "cannot allocate 8 bytes: out of memory");
/// assert_eq!(error.remedy(), Some("free some buffers"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "CUresult", alias = "hipError_t")]
pub struct ResultCode {
    /// The vendor's name for the code.
    pub name: &'static str,
    /// The vendor's number for the code.
    pub number: u32,
    /// The vendor-neutral kind of error.
    pub kind: ErrorKind,
    /// What went wrong, such as "out of memory".
    pub cause: &'static str,
    /// What the user can do about it. It is empty if there is no advice.
    pub remedy: &'static str,
}

impl ResultCode {
    /// Describes a code, with a general cause and no remedy.
    ///
    /// Use [`ErrorKind::DeviceFault`] only for a sticky error, after which the device runs nothing
    /// more: the runtime then releases the memory that the device's pending work was using.
    pub const fn new(name: &'static str, number: u32, kind: ErrorKind) -> Self {
        Self { name, number, kind, cause: "the driver reports an error", remedy: "" }
    }

    /// Replaces the kind, for a code that means something else when one routine returns it.
    #[must_use]
    pub const fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Sets what went wrong.
    #[must_use]
    pub const fn with_cause(self, cause: &'static str) -> Self {
        Self { cause, ..self }
    }

    /// Sets what the user can do about it.
    #[must_use]
    pub const fn with_remedy(self, remedy: &'static str) -> Self {
        Self { remedy, ..self }
    }

    /// Makes the error for a failed attempt at `action`, such as "create a stream".
    #[cold]
    pub fn to_error(self, action: &dyn Display) -> Error {
        let cause = self.cause;
        let message = match self.kind {
            // The call that reports a fault is seldom the one that caused it.
            ErrorKind::DeviceFault => format!("{cause} (noticed while trying to {action})"),
            _ => format!("cannot {action}: {cause}"),
        };
        self.annotate(Error::new(self.kind, message))
    }

    /// Adds the code's name, number and remedy to an error that has a message of its own.
    pub fn annotate(self, error: Error) -> Error {
        let error = error.with_code(self.name, self.number.into());
        if self.remedy.is_empty() { error } else { error.with_remedy(self.remedy) }
    }
}
