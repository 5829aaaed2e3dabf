//! hipRTC, which compiles HIP C++ at run time and needs no GPU.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod discovery;
mod routines;

pub use bindings::*;
pub use discovery::{comgr_for, release_of, search};
pub use routines::Hiprtc;
