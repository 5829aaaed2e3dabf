//! Finds a GPU vendor's shared library at run time, and turns a routine list into a table.
//!
//! - A [`Search`] lists the files that may be the library, from an [`Environment`] that a test can
//!   build for itself. It starts no subprocess, and its failure names every place tried.
//! - [`routines!`] declares a table. Required routines are loaded at once, optional ones on first
//!   use.
//!
//! ```
//! use gpu_dylib::{Environment, Library, Search};
//!
//! mod prototypes {
//!     #![allow(non_camel_case_types)]
//!     pub type zlibVersion = unsafe extern "C" fn() -> *const std::ffi::c_char;
//! }
//!
//! gpu_dylib::routines! {
//!     /// The routines of zlib.
//!     pub struct Zlib from prototypes;
//!     required { zlibVersion, }
//!     optional {}
//! }
//!
//! let search = Search::new(&Environment::current(), "zlib", "ZLIB_LIBRARY", &["libz.so.1"]);
//! // SAFETY: whatever has this name is trusted to be zlib.
//! match search.loader().find(|file| unsafe { Zlib::from_library(Library::open(file)?) }) {
//!     // SAFETY: the routine takes nothing, and returns a static string.
//!     Ok(zlib) => println!("{:?}", unsafe { gpu_dylib::text((zlib.zlibVersion)()) }),
//!     Err(not_found) => println!("{not_found}"),
//! }
//! ```

mod discovery;
mod error;
mod library;
mod table;
mod truncation;

pub use discovery::{Environment, Platform, Search};
pub use error::{Attempt, LoadError, MissingRoutine, NotFound};
pub use library::Library;
pub use table::text;

/// What the expansion of [`routines!`] needs. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::table::{Lazy, Symbols, symbol};
}
