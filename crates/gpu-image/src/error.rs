//! Why a file is refused.

use crate::Format;

/// Why [`inspect`](crate::inspect) or [`measure`](crate::measure) refused a file.
///
/// ```
/// use gpu_image::{Error, Format, inspect};
///
/// assert!(matches!(inspect(b"__global__ void k() {}"), Err(Error::Foreign { .. })));
/// let cut_short = inspect(b".version 8.0 .target sm_80 .entry k(");
/// assert!(matches!(cut_short, Err(Error::Damaged { format: Format::Ptx, .. })));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is not GPU code.
    #[error(
        "expected PTX, a cubin, a fatbin, an AMD code object or an offload bundle, but found {found}"
    )]
    #[non_exhaustive]
    Foreign {
        /// What it seems to be instead, such as "LLVM bitcode".
        found: &'static str,
    },
    /// The file is truncated, or its headers contradict each other.
    #[error("the {format} is truncated or damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// The format of the innermost part that is wrong.
        format: Format,
        /// What is wrong.
        reason: String,
    },
    /// The file may be valid, but uses a version or a feature that this crate cannot check.
    #[error("the {format} cannot be read: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// The format of the innermost part that cannot be read.
        format: Format,
        /// The version or feature that is not supported.
        reason: String,
    },
}

/// An [`Error`] that does not name its format yet. Readers such as the ELF one serve several
/// formats, so their caller adds it with [`within`](Self::within).
#[derive(Debug)]
pub(crate) enum ReadError {
    Damaged(String),
    Unsupported(String),
    /// The error of a container's entry, which already names that entry's format.
    Inner(Error),
}

pub(crate) type Result<T, E = ReadError> = std::result::Result<T, E>;

impl ReadError {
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
