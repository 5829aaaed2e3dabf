//! The standard C and C++ headers that kernels include, for compilers that come with none.

/// The name and text of each standard header, for a run-time compiler such as NVRTC or hipRTC.
pub const STD_HEADERS: &[(&str, &str)] = &[("stdint.h", include_str!("stdint.h"))];
