//! The HIP runtime.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod discovery;
mod layouts;
mod routines;

pub use bindings::*;
pub use discovery::search;
pub use routines::Runtime;
