//! Compiling for a named target.

use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};

use crate::backends;

/// Compiles CUDA C++ for `target`, such as `sm_90`, `compute_80` (PTX), `gfx942` or `host`. It
/// needs that target's compiler, but no device.
///
/// ```
/// # if cfg!(not(feature = "host")) { return Ok(()); }
/// let options = streamexec::CompileOptions::new();
/// let image = streamexec::compile("__global__ void noop() {}", "host", &options)?;
/// assert!(image.bytes.starts_with(if cfg!(windows) { b"MZ" } else { b"\x7fELF" }));
/// # Ok::<(), streamexec::Error>(())
/// ```
///
/// # Errors
/// [`InvalidArgument`](ErrorKind::InvalidArgument) if no backend has the target,
/// [`Unavailable`](ErrorKind::Unavailable) if its compiler is not installed, and
/// [`Compile`](ErrorKind::Compile), with the compiler's log, if the source does not compile.
#[doc(alias("nvrtcCompileProgram", "hiprtcCompileProgram"))]
pub fn compile(source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
    let backends = backends();
    match backends.iter().find(|backend| backend.has_target(target)) {
        Some(backend) => backend.compile(source, target, options),
        None => {
            let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
            let message = format!("{target:?} is a target of none of {}", names.join(", "));
            Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_remedy("name one such as sm_90, compute_80, gfx942 or host"))
        }
    }
}
