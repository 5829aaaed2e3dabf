//! Compiled kernels: an ELF shared library that describes itself in its symbol table.

mod contents;
mod elf;
mod inert;
mod library;
mod listing;
mod module;
mod target;

pub(crate) use contents::{Contents, INSTANCE, RECORD};
pub use listing::{Listing, inspect};
pub(crate) use module::{Kernel, Module};
pub(crate) use target::Target;
