//! Compiled code.

mod image;
mod info;
mod options;

pub use image::Image;
pub use info::{CachePreference, KernelInfo, Param, ParamKind};
pub use options::CompileOptions;
