//! The name by which another process asks for a buffer or an event.

use std::fmt;
use std::str::FromStr;

use gpu_core::{Error, ErrorKind};

const PREFIX: &str = "streamexec-ipc-1:";

/// Names a shared buffer or event. It prints as one short line of ASCII, and parses from that.
///
/// Any process of the same user that has the text can import what it names.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let (_buffer, handle) = gpu_ipc::alloc::<u8>(&stream, 16)?;
/// assert_eq!(handle.to_string().parse::<gpu_ipc::Handle>()?, handle);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUipcMemHandle", alias = "CUipcEventHandle")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    /// A random number that names the exporting process's socket.
    pub(crate) server: u128,
    /// A random number that names the export. Unlike the socket's name, no listing shows it.
    pub(crate) key: u128,
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{:032x}:{:032x}", self.server, self.key)
    }
}

impl FromStr for Handle {
    type Err = Error;

    /// White space around the text is ignored.
    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |it: &str| u128::from_str_radix(it, 16).ok().filter(|_| it.len() == 32);
        let parse = || {
            let (server, key) = text.trim().strip_prefix(PREFIX)?.split_once(':')?;
            Some(Self { server: number(server)?, key: number(key)? })
        };
        parse().ok_or_else(|| {
            let message = "the text is not the handle of a shared buffer or event, or is damaged";
            Error::new(ErrorKind::InvalidArgument, message)
        })
    }
}
