//! The arguments of a launch, and its checks.

mod arg;
pub(crate) mod check;
mod list;

pub use arg::{Arg, ByValue, Bytes, Reads, Writes};
pub(crate) use list::with_pointers;
pub use list::{ArgList, Args, Hole};
