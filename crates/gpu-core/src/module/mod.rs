//! Compiling, loading, and finding kernels and variables.

mod cache;
mod code;
mod grow_map;
mod kernel;
mod lent;
mod loaded;
mod names;
mod probe;
mod registry;
mod spec;
mod types;

pub use cache::ModuleCache;
pub(crate) use grow_map::GrowMap;
pub use kernel::Kernel;
pub use loaded::Module;
pub use names::Names;
pub use probe::{Layout, Probe};
pub use spec::ModuleSpec;
