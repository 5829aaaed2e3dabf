//! Errors made from a vendor's result codes.

use std::fmt::Display;

use gpu_core::{Error, ErrorKind};

/// What a result code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// The vendor's name for it.
    pub name: &'static str,
    /// The vendor's number for it.
    pub number: u32,
    /// The vendor-neutral kind.
    pub kind: ErrorKind,
    /// What went wrong, such as "out of memory".
    pub cause: &'static str,
    /// What the user can do about it, or nothing.
    pub remedy: &'static str,
}

impl Meaning {
    /// The error for a failed attempt to do `what`, such as "create a stream".
    #[cold]
    pub fn failure(self, what: &dyn Display) -> Error {
        let cause = self.cause;
        let message = match self.kind {
            // The call that reports a fault is seldom the one that caused it.
            ErrorKind::DeviceFault => format!("{cause} (noticed while trying to {what})"),
            _ => format!("cannot {what}: {cause}"),
        };
        self.annotate(Error::new(self.kind, message))
    }

    /// Adds the code and its remedy.
    pub fn annotate(self, error: Error) -> Error {
        let error = error.with_code(self.name, self.number.into());
        if self.remedy.is_empty() { error } else { error.with_remedy(self.remedy) }
    }
}
