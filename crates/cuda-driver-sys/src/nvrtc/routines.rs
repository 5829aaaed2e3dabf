//! The routine list. After changing it, run `cargo xtask bindgen cuda`.

use super::bindings;

gpu_dylib::routines! {
    /// [NVRTC's routines](https://docs.nvidia.com/cuda/nvrtc/).
    ///
    /// ```
    /// use cuda_driver_sys::gpu_dylib::{Environment, Library};
    /// use cuda_driver_sys::nvrtc::{self, Nvrtc};
    ///
    /// let search = nvrtc::search(&Environment::current());
    /// // SAFETY: a library with NVRTC's name is trusted to be NVRTC.
    /// match search.find(|file| unsafe { Nvrtc::from_library(Library::open(file)?) }) {
    ///     Ok(nvrtc) => println!("loaded {:?}", nvrtc.path()),
    ///     Err(not_found) => println!("{not_found}"),
    /// }
    /// ```
    pub struct Nvrtc from bindings;
    required {
        nvrtcVersion,
        nvrtcCreateProgram,
        nvrtcDestroyProgram,
        nvrtcCompileProgram,
        nvrtcGetProgramLogSize,
        nvrtcGetProgramLog,
        nvrtcGetPTXSize,
        nvrtcGetPTX,
        nvrtcGetCUBINSize,
        nvrtcGetCUBIN,
        nvrtcGetNumSupportedArchs,
        nvrtcGetSupportedArchs,
    }
    optional {
        nvrtcGetErrorString,
        nvrtcAddNameExpression,
        nvrtcGetLoweredName,
    }
    linked if feature = "link";
}
