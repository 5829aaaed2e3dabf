//! cuBLASLt, NVIDIA's library of matrix products, from CUDA 11.8 on.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod routines;

pub use bindings::*;
use gpu_dylib::{Environment, Platform, Search};
pub use routines::CublasLt;

/// The places to look for cuBLASLt, unless `STREAMEXEC_CUBLASLT_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let names: &[&str] = match environment.platform() {
        Platform::Windows => &["cublasLt64_13.dll", "cublasLt64_12.dll", "cublasLt64_11.dll"],
        _ => &["libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"],
    };
    let search = Search::new(environment, "cuBLASLt", "STREAMEXEC_CUBLASLT_LIBRARY", names);
    crate::places::in_toolkit(search, environment, "cublas")
}
