//! NVIDIA's formats.

pub(crate) mod cubin;
pub(crate) mod fatbin;
pub(crate) mod ptx;
mod tokens;
pub(crate) mod waits;
