//! The routine list. After changing it, run `cargo xtask bindgen hip`.

use super::bindings;

gpu_dylib::routines! {
    /// [hipRTC's routines](https://rocm.docs.amd.com/projects/HIP/en/latest/how-to/hip_rtc.html).
    pub struct Hiprtc from bindings;
    required {
        hiprtcCreateProgram,
        hiprtcDestroyProgram,
        hiprtcCompileProgram,
        hiprtcGetProgramLogSize,
        hiprtcGetProgramLog,
        hiprtcGetCodeSize,
        hiprtcGetCode,
    }
    optional {
        hiprtcVersion,
        hiprtcGetErrorString,
        hiprtcAddNameExpression,
        hiprtcGetLoweredName,
    }
    linked if feature = "link";
}
