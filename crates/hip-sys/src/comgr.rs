//! The few routines of comgr, the compiler under hipRTC, that tell whether it knows a target.

/// Written by hand, as the pinned headers leave comgr out. They are the same in comgr 2 and 3.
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
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ActionInfo {
    /// Opaque.
    pub handle: u64,
}

gpu_dylib::routines! {
    /// comgr's routines. Each answers 0 for success.
    pub struct Comgr from prototypes;
    required {
        amd_comgr_create_action_info,
        amd_comgr_destroy_action_info,
        amd_comgr_action_info_set_isa_name,
    }
    optional {}
}
