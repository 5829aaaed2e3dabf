//! The few routines of comgr, the compiler behind hipRTC, that are needed to ask whether it
//! supports a target.

/// These are not generated, because the pinned headers do not include comgr. They are the same in
/// comgr 2 and 3.
#[allow(non_camel_case_types)]
mod prototypes {
    use std::ffi::{c_char, c_uint};

    use super::ActionInfo;

    pub type amd_comgr_create_action_info = unsafe extern "C" fn(*mut ActionInfo) -> c_uint;
    pub type amd_comgr_destroy_action_info = unsafe extern "C" fn(ActionInfo) -> c_uint;
    pub type amd_comgr_action_info_set_isa_name =
        unsafe extern "C" fn(ActionInfo, *const c_char) -> c_uint;
}

/// `amd_comgr_action_info_t`: the settings of one step of a compile.
///
/// ```
/// // `amd_comgr_create_action_info` fills in the handle.
/// assert_eq!(hip_sys::comgr::ActionInfo::default().handle, 0);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ActionInfo {
    /// comgr's opaque handle.
    pub handle: u64,
}

gpu_dylib::routines! {
    /// comgr's routines. Each returns 0 for success.
    ///
    /// ```
    /// use hip_sys::comgr::Comgr;
    /// use hip_sys::gpu_dylib::{Environment, Library};
    ///
    /// let hiprtc = std::path::Path::new("/opt/rocm/lib/libhiprtc.so.6");
    /// let search = hip_sys::hiprtc::comgr_for(&Environment::current(), hiprtc);
    /// // SAFETY: a library with comgr's name is trusted to be comgr.
    /// match search.find(|file| unsafe { Comgr::from_library(Library::open(file)?) }) {
    ///     Ok(comgr) => println!("loaded {:?}", comgr.path()),
    ///     Err(not_found) => println!("{not_found}"),
    /// }
    /// ```
    pub struct Comgr from prototypes;
    required {
        amd_comgr_create_action_info,
        amd_comgr_destroy_action_info,
        amd_comgr_action_info_set_isa_name,
    }
    optional {}
}
