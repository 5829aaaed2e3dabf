//! Compiling, loading, and finding kernels and variables.

mod cache;
mod code;
mod grow_map;
mod kernel;
mod lent;
mod loaded;
mod names;
mod registry;
mod spec;

pub use cache::ModuleCache;
pub(crate) use grow_map::GrowMap;
pub use kernel::Kernel;
pub use loaded::Module;
pub use spec::ModuleSpec;
