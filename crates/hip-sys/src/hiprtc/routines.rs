//! The routine list. After changing it, run `cargo xtask bindgen hip`.

use super::bindings;

gpu_dylib::routines! {
    /// [hipRTC's routines](https://rocm.docs.amd.com/projects/HIP/en/latest/how-to/hip_rtc.html).
    ///
    /// ```
    /// use hip_sys::gpu_dylib::{Environment, Library};
    /// use hip_sys::hiprtc::{self, Hiprtc};
    ///
    /// let search = hiprtc::search(&Environment::current(), None);
    /// // SAFETY: a library with hipRTC's name is trusted to be hipRTC.
    /// match search.find(|file| unsafe { Hiprtc::from_library(Library::open(file)?) }) {
    ///     Ok(hiprtc) => println!("loaded {:?}", hiprtc.path()),
    ///     Err(not_found) => println!("{not_found}"),
    /// }
    /// ```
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
