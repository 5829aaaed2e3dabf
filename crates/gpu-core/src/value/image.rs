//! Compiled code that is not yet on a device.

use std::fmt;

/// What a compiler made: a cubin, PTX, an AMD code object or a host library, and its log.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The code, as it would be in a file.
    pub bytes: Vec<u8>,
    /// The compiler's warnings.
    pub log: String,
    /// Each name given to [`CompileOptions::instantiate`](crate::CompileOptions::instantiate),
    /// with the symbol that the compiler gave it.
    pub instantiations: Vec<(String, String)>,
}

impl Image {
    /// Wraps compiled code.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), log: String::new(), instantiations: Vec::new() }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}
