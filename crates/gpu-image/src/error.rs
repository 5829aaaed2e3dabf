//! Why a file is refused.

use crate::Format;

/// Why a file is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not GPU code.
    #[error(
        "expected PTX, a cubin, a fatbin, an AMD code object or an offload bundle, but found {found}"
    )]
    #[non_exhaustive]
    Foreign {
        /// What it seems to be.
        found: &'static str,
    },
    /// It is cut short, or contradicts itself.
    #[error("the {format} is truncated or damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// The format of the innermost part that is wrong.
        format: Format,
        /// What is wrong.
        reason: String,
    },
    /// It may be whole, but cannot be checked.
    #[error("the {format} cannot be read: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// The format of the innermost part that cannot be read.
        format: Format,
        /// What stands in the way.
        reason: String,
    },
}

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
