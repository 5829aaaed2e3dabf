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
    pub(crate) inputs: Inputs,
}

/// Where an image came from is no part of its value, so all of these are equal.
#[derive(Clone, Eq)]
pub(crate) struct Inputs(pub(crate) Vec<PathBuf>);

impl PartialEq for Inputs {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Image {
    /// Wraps compiled code.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            log: String::new(),
            instantiations: Vec::new(),
            inputs: Inputs(Vec::new()),
        }
    }

    /// The compiler's own files and the headers that it found by itself, for a build script to watch.
    /// [`CompileOptions::includes`](crate::CompileOptions::includes) gives the user's. A file may be
    /// listed because its appearing would change the result. Comparisons ignore them.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs.0
    }

    #[must_use]
    pub(crate) fn with_inputs(self, inputs: Vec<PathBuf>) -> Self {
        Self { inputs: Inputs(inputs), ..self }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}
