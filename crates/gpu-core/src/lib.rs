//! Vendor-neutral GPU streams, memory and kernels, and the traits that backends implement.

pub mod backend;
mod device;
mod error;
mod launch;
mod module;
mod sync;

pub use backend::{Backend, DevicePtr, Rows};
pub use device::{Attribute, BankWidth, Device, DeviceInfo, MemoryInfo, MemoryKind, PointerInfo};
pub use error::{Error, ErrorKind, Refused, Result, VendorCode};
pub use launch::{LaunchExtension, LaunchOptions};
pub use module::{CachePreference, CompileOptions, Image, KernelInfo, Param, ParamKind};
