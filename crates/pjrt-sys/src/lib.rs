//! Raw types of PJRT's C API, and the [table](Api) of a plug-in's routines.
//!
//! A plug-in exports one function, [`ENTRY`], which gives its table. Each routine takes one struct
//! of arguments, so that struct names the routine. The table and the structs only ever grow at their
//! ends, and each starts with its size, which is how different minor versions work together.
//!
//! ```no_run
//! use pjrt_sys::{Api, GetPjrtApi, PJRT_Plugin_Initialize_Args};
//!
//! # fn start(entry: GetPjrtApi) -> Result<(), Box<dyn std::error::Error>> {
//! // SAFETY: `entry` is a plug-in's, which stays loaded.
//! let api = unsafe { Api::new(entry())? };
//! // SAFETY: the routine takes no pointer.
//! let error = unsafe { api.call(&mut PJRT_Plugin_Initialize_Args::default())? };
//! assert!(error.is_null());
//! # Ok(())
//! # }
//! ```
//!
//! Nothing here looks for a plug-in.

#[rustfmt::skip]
#[allow(missing_docs, missing_debug_implementations, clippy::all, clippy::undocumented_unsafe_blocks)]
#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod bindings;
mod layouts;
mod table;

pub use bindings::*;
pub use table::{Api, ENTRY, GetPjrtApi, MissingRoutine, Routine, TableError, Version};
