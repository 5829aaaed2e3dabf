//! The routine list. After changing it, run `cargo xtask bindgen cuda`.

use super::bindings;

gpu_dylib::routines! {
    /// [NVRTC's routines](https://docs.nvidia.com/cuda/nvrtc/).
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
