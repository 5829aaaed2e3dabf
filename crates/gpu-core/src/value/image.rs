//! Compiled code that is not yet on a device.

use std::fmt;
use std::path::PathBuf;

/// A compiler's output: a cubin, PTX, an AMD code object or a host library, with the compiler's
/// log.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let image = device.compile_image("__global__ void nothing() {}", &Default::default())?;
/// assert!(!image.bytes.is_empty() && image.log.is_empty());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cubin")]
#[derive(Clone, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The code, as it would be in a file.
    pub bytes: Vec<u8>,
    /// The compiler's warnings.
    pub log: String,
    /// Each name given to [`CompileOptions::instantiate`](crate::CompileOptions::instantiate),
    /// with the symbol that the compiler gave it.
    pub instantiations: Vec<(String, String)>,
    /// The compiler's own files and the headers that it found by itself, for a build script to watch.
    /// [`CompileOptions::includes`](crate::CompileOptions::includes) gives the user's. A file may be
    /// listed because its appearing would change the result. Comparisons ignore this field.
    pub inputs: Vec<PathBuf>,
}

impl Image {
    /// Wraps compiled code.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            log: String::new(),
            instantiations: Vec::new(),
            inputs: Vec::new(),
        }
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        (&self.bytes, &self.log, &self.instantiations)
            == (&other.bytes, &other.log, &other.instantiations)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}
