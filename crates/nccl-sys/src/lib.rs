//! A raw table for NCCL and RCCL, from release 2.18 on. Both export the same symbols with the same
//! prototypes, and each takes its own vendor's streams.
//!
//! ```
//! use nccl_sys::gpu_dylib::{Environment, Library};
//! use nccl_sys::Nccl;
//!
//! let search = nccl_sys::search_nccl(&Environment::current());
//! // SAFETY: whatever has NCCL's name is trusted to be NCCL.
//! let found = search.find(|file| unsafe { Nccl::from_library(Library::open(file)?) });
//! let Ok(nccl) = found else { return println!("NCCL is not installed") };
//! let mut version = 0;
//! // SAFETY: it writes one integer.
//! unsafe { (nccl.ncclGetVersion)(&mut version) };
//! assert!(version > 0);
//! ```

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod config;
mod discovery;
mod routines;

pub use bindings::*;
pub use discovery::{search_nccl, search_rccl};
pub use gpu_dylib;
pub use routines::Nccl;
