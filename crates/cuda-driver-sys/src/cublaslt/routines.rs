//! The routine list. After changing it, run `cargo xtask bindgen math`.

use super::bindings;

gpu_dylib::routines! {
    /// [cuBLASLt's routines](https://docs.nvidia.com/cuda/cublas/#using-the-cublaslt-api). Its descriptors
    /// change size between releases, so only the routines that allocate them are listed.
    ///
    /// ```
    /// use cuda_driver_sys::gpu_dylib::{Environment, Library};
    /// use cuda_driver_sys::cublaslt::{CublasLt, search};
    ///
    /// // SAFETY: whatever has the library's name is trusted to be it.
    /// let found = search(&Environment::current()).find(|file| unsafe { CublasLt::from_library(Library::open(file)?) });
    /// println!("{found:?}");
    /// ```
    pub struct CublasLt from bindings;
    required {
        cublasLtGetVersion,
        cublasLtCreate,
        cublasLtDestroy,
        cublasLtMatmulDescCreate,
        cublasLtMatmulDescDestroy,
        cublasLtMatmulDescSetAttribute,
        cublasLtMatrixLayoutCreate,
        cublasLtMatrixLayoutDestroy,
        cublasLtMatrixLayoutSetAttribute,
        cublasLtMatmulPreferenceCreate,
        cublasLtMatmulPreferenceDestroy,
        cublasLtMatmulPreferenceSetAttribute,
        cublasLtMatmulAlgoGetHeuristic,
        cublasLtMatmul,
    }
    optional {}
}
