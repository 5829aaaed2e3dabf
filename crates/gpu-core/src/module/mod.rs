//! Compiling, loading, and finding kernels and variables.

mod cache;
mod code;
mod digest;
mod grow_map;
mod image;
mod includes;
mod info;
mod kernel;
mod lent;
mod loaded;
mod names;
mod options;
mod registry;
mod spec;

pub use cache::ModuleCache;
pub(crate) use code::Variable;
pub use digest::Digest;
pub use image::Image;
pub use includes::Includes;
pub use info::{CachePreference, KernelInfo, Param, ParamKind};
pub use kernel::Kernel;
pub use loaded::Module;
pub use options::CompileOptions;
pub(crate) use registry::Registry;
pub use spec::ModuleSpec;
