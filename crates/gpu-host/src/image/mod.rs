//! Compiled kernels: an ELF shared library that describes itself in its symbol table.

mod checked;
mod contents;
mod elf;
mod inert;
mod library;
mod lines;
mod listing;
mod module;
mod target;

pub(crate) use checked::{Checked, Object};
pub(crate) use contents::{Contents, FIND_THREAD_LOCALS, INSTANCE, LOCKSTEP, RECORD};
pub(crate) use lines::Lines;
pub use listing::{Listing, inspect};
pub(crate) use module::{Kernel, Module};
pub(crate) use target::Target;
