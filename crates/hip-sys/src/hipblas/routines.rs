//! The routine list. After changing it, run `cargo xtask bindgen math`.

use super::bindings;

gpu_dylib::routines! {
    /// [hipBLAS's routines](https://rocm.docs.amd.com/projects/hipBLAS/). Load them with [`Hipblas::open`].
    ///
    /// ```
    /// use hip_sys::gpu_dylib::{Environment, Library};
    /// use hip_sys::hipblas::{Hipblas, search};
    ///
    /// // SAFETY: whatever has the library's name is trusted to be it.
    /// let found = search(&Environment::current()).find(|file| unsafe { Hipblas::open(Library::open(file)?) });
    /// println!("{found:?}");
    /// ```
    pub struct Hipblas from bindings;
    required {
        hipblasCreate,
        hipblasDestroy,
        hipblasSetStream,
        hipblasGemmStridedBatchedEx_v2,
    }
    optional {}
}
