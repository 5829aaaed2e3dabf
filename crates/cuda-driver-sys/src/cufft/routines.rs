//! The routine list. After changing it, run `cargo xtask bindgen math`.

use super::bindings;

gpu_dylib::routines! {
    /// [cuFFT's routines](https://docs.nvidia.com/cuda/cufft/).
    ///
    /// ```
    /// use cuda_driver_sys::gpu_dylib::{Environment, Library};
    /// use cuda_driver_sys::cufft::{Cufft, search};
    ///
    /// // SAFETY: whatever has the library's name is trusted to be it.
    /// let found = search(&Environment::current()).find(|file| unsafe { Cufft::from_library(Library::open(file)?) });
    /// println!("{found:?}");
    /// ```
    pub struct Cufft from bindings;
    required {
        cufftGetVersion,
        cufftCreate,
        cufftDestroy,
        cufftSetAutoAllocation,
        cufftMakePlanMany64,
        cufftSetStream,
        cufftSetWorkArea,
        cufftExecC2C,
        cufftExecR2C,
        cufftExecC2R,
        cufftExecZ2Z,
        cufftExecD2Z,
        cufftExecZ2D,
    }
    optional {}
}
