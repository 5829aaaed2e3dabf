//! Compiling, loading, and finding kernels and variables.

mod code;
mod image;
mod info;
mod kernel;
mod loaded;
mod names;
mod options;

pub(crate) use code::Code;
pub use image::Image;
pub use info::{CachePreference, KernelInfo, Param, ParamKind};
pub use kernel::Kernel;
pub use loaded::Module;
pub use options::CompileOptions;
