//! The routine list. After changing it, run `cargo xtask bindgen math`.

use super::bindings;

gpu_dylib::routines! {
    /// [hipFFT's routines](https://rocm.docs.amd.com/projects/hipFFT/).
    ///
    /// ```
    /// use hip_sys::gpu_dylib::{Environment, Library};
    /// use hip_sys::hipfft::{Hipfft, search};
    ///
    /// // SAFETY: whatever has the library's name is trusted to be it.
    /// let found = search(&Environment::current()).find(|file| unsafe { Hipfft::from_library(Library::open(file)?) });
    /// println!("{found:?}");
    /// ```
    pub struct Hipfft from bindings;
    required {
        hipfftCreate,
        hipfftDestroy,
        hipfftSetAutoAllocation,
        hipfftMakePlanMany64,
        hipfftSetStream,
        hipfftSetWorkArea,
        hipfftExecC2C,
        hipfftExecR2C,
        hipfftExecC2R,
        hipfftExecZ2Z,
        hipfftExecD2Z,
        hipfftExecZ2D,
    }
    optional {}
}
