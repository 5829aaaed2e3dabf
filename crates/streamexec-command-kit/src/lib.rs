//! What the `streamexec` and `gpu-embed` commands share. It has no stable API, so they require its
//! exact version.

#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod signals;
#[doc(hidden)]
pub mod text;
