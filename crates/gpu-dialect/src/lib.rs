//! CUDA C++ as NVRTC, hipRTC and the CPU's compiler all see it.

#![forbid(unsafe_code)]

mod headers;

pub use headers::{SHARED_HEADERS, STD_HEADERS};
