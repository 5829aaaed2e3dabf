//! hipFFT, of ROCm 6 and 7.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod routines;

pub use bindings::*;
use gpu_dylib::{Environment, Platform, Search};
pub use routines::Hipfft;

/// The places to look for hipFFT, unless `STREAMEXEC_HIPFFT_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let names: &[&str] = match environment.platform() {
        Platform::Windows => &["hipfft.dll"],
        _ => &["libhipfft.so.0"],
    };
    let search = Search::new(environment, "hipFFT", "STREAMEXEC_HIPFFT_LIBRARY", names);
    crate::places::in_rocm(search, environment)
}
