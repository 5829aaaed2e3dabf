//! cuFFT, from CUDA 11.8 on. Its major version is one less than CUDA's.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod routines;

pub use bindings::*;
use gpu_dylib::{Environment, Platform, Search};
pub use routines::Cufft;

/// The places to look for cuFFT, unless `STREAMEXEC_CUFFT_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let names: &[&str] = match environment.platform() {
        Platform::Windows => &["cufft64_12.dll", "cufft64_11.dll", "cufft64_10.dll"],
        _ => &["libcufft.so.12", "libcufft.so.11", "libcufft.so.10"],
    };
    let search = Search::new(environment, "cuFFT", "STREAMEXEC_CUFFT_LIBRARY", names);
    crate::places::in_toolkit(search, environment, "cufft")
}
