//! Describes an image without loading it.

use gpu_core::{Error, ErrorKind, KernelInfo, Result};

use super::{Contents, Target};

/// What a host library holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// `host` if it needs AVX2, and otherwise `host:baseline`.
    pub target: &'static str,
    /// Each kernel's symbol, with its signature and limits.
    pub kernels: Vec<(String, KernelInfo)>,
    /// Each variable's symbol, with its size in bytes.
    pub globals: Vec<(String, usize)>,
}

/// Reads an image that was compiled for the host. It runs none of it.
pub fn inspect(image: &[u8]) -> Result<Listing> {
    let Contents { target, kernels, variables, .. } = Contents::read(image).map_err(|cause| {
        Error::new(ErrorKind::InvalidImage, format!("it is no library for the host: {cause}"))
    })?;
    Ok(Listing {
        target: if target == Target::Baseline { "host:baseline" } else { "host" },
        kernels: kernels.into_iter().map(|kernel| (kernel.symbol, kernel.info)).collect(),
        globals: variables.into_iter().map(|variable| (variable.symbol, variable.len)).collect(),
    })
}
