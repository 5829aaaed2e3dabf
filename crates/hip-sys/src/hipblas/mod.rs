//! hipBLAS, of ROCm 6 and 7.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod routines;

pub use bindings::*;
use gpu_dylib::{Environment, Library, LoadError, Platform, Search};
pub use routines::Hipblas;

/// The places to look for hipBLAS, unless `STREAMEXEC_HIPBLAS_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let names: &[&str] = match environment.platform() {
        // The HIP SDK 7.1 has the second name.
        Platform::Windows => &["hipblas.dll", "libhipblas.dll"],
        _ => &["libhipblas.so.3", "libhipblas.so.2"],
    };
    let search = Search::new(environment, "hipBLAS", "STREAMEXEC_HIPBLAS_LIBRARY", names);
    crate::places::in_rocm(search, environment)
}

impl Hipblas {
    /// Loads the table from either release.
    ///
    /// ROCm 7 gives the `_v2` routine the plain name. In ROCm 6 that name takes other enumerations,
    /// so it is used only in a library that has `hipblasSetWorkspace`, which came with ROCm 7.
    ///
    /// # Errors
    /// If a routine is missing, as in ROCm 5.
    ///
    /// # Safety
    /// The library is hipBLAS, or keeps its contracts.
    pub unsafe fn open(library: Library) -> Result<Self, LoadError> {
        let is_renamed = !library.address(c"hipblasSetWorkspace").is_null();
        let lookup = move |symbol: &std::ffi::CStr| match symbol.to_bytes().ends_with(b"_v2")
            && is_renamed
        {
            true => library.address(c"hipblasGemmStridedBatchedEx"),
            false => library.address(symbol),
        };
        // SAFETY: each symbol has the listed prototype in its release, and `lookup` keeps the library.
        unsafe { Self::from_lookup(lookup) }
    }
}
