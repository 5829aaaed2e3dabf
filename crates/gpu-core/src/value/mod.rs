//! Plain data: addresses, raw handles, descriptions and options. None of these types owns a
//! resource or calls a driver, so every other module can import them.

pub(crate) mod c_type;
mod compile_options;
mod device_info;
mod digest;
mod grid;
mod handles;
mod image;
mod kernel_info;
mod launch_options;

pub use compile_options::CompileOptions;
pub use device_info::{Attribute, BankWidth, DeviceInfo, MemoryInfo, MemoryKind, PointerInfo};
pub use digest::Digest;
pub use grid::{Extent, Grid};
pub use handles::{
    ALIGNMENT, DevicePtr, LoadedModule, NamedRange, Pattern, Place, RawCallback, RawCondition,
    RawEvent, RawGraph, RawInstance, RawKernel, RawLaunch, RawModule, RawNode, RawPages, RawPinned,
    RawStream, Rows,
};
pub use image::Image;
pub use kernel_info::{CachePreference, KernelInfo, Param, ParamKind};
pub use launch_options::{LaunchExtension, LaunchOptions};
