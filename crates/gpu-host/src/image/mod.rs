//! Compiled kernels: a shared library that describes itself in its symbol table.

mod binary;
mod checked;
mod contents;
mod format;
mod library;
mod lines;
mod listing;
mod module;
mod target;

pub(crate) use checked::{Checked, Object};
pub(crate) use contents::{
    Contents, EMULATED, END_OF, FIND_THREAD_LOCALS, INSTANCE, LOCKSTEP, RECORD, THREAD_AREA,
    ThreadArea,
};
pub(crate) use lines::Lines;
pub use listing::{Listing, inspect};
pub(crate) use module::{Kernel, Module};
pub(crate) use target::Target;
