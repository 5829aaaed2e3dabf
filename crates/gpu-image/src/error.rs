//! Why a file is refused.

use std::fmt;

use crate::Format;

/// Why a file is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// It is not GPU code.
    #[non_exhaustive]
    Foreign {
        /// What it seems to be.
        found: &'static str,
    },
    /// It is cut short, or contradicts itself.
    #[non_exhaustive]
    Damaged {
        /// The format of the innermost part that is wrong.
        format: Format,
        /// What is wrong.
        reason: String,
    },
    /// It may be whole, but cannot be checked.
    #[non_exhaustive]
    Unsupported {
        /// The format of the innermost part that cannot be read.
        format: Format,
        /// What stands in the way.
        reason: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Foreign { found } => write!(
                f,
                "expected PTX, a cubin, a fatbin, an AMD code object or an offload bundle, but found {found}"
            ),
            Self::Damaged { format, reason } => {
                write!(f, "the {format} is truncated or damaged: {reason}")
            }
            Self::Unsupported { format, reason } => {
                write!(f, "the {format} cannot be read: {reason}")
            }
        }
    }
}

impl std::error::Error for Error {}

/// An [`Error`] from a reader that serves several formats, and so cannot name one.
#[derive(Debug)]
pub(crate) enum Flaw {
    Damaged(String),
    Unsupported(String),
    /// An entry's error, which names the entry's format already.
    Inner(Error),
}

pub(crate) type Result<T, E = Flaw> = std::result::Result<T, E>;

impl Flaw {
    pub(crate) fn damaged(reason: impl Into<String>) -> Self {
        Self::Damaged(reason.into())
    }

    pub(crate) fn within(self, format: Format) -> Error {
        match self {
            Self::Damaged(reason) => Error::Damaged { format, reason },
            Self::Unsupported(reason) => Error::Unsupported { format, reason },
            Self::Inner(error) => error,
        }
    }
}
