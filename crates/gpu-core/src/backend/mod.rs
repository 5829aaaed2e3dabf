//! What a backend implements. Applications and libraries need nothing from here.
//!
//! A backend is a [`Backend`], which lists and opens devices, and a [`RawDevice`], which makes the
//! driver's calls. Validation, ordering, lifetimes and caching are written once, above them.

mod open_devices;

pub use open_devices::OpenDevices;

#[cfg(target_os = "linux")]
pub use crate::contract::RawIpc;
pub use crate::contract::{
    Captured, RawDevice, RawGraphs, RawSharedStreams, RawTest, RawVirtualMemory, RawWork, Stalls,
};
pub use crate::disk_cache::compile_cached;
pub use crate::value::{
    ALIGNMENT, DevicePtr, Digest, LoadedModule, NamedRange, Pattern, Place, RawCallback,
    RawCondition, RawEvent, RawGraph, RawInstance, RawKernel, RawLaunch, RawModule, RawNode,
    RawPages, RawPinned, RawStream, Rows,
};
use crate::{CompileOptions, Device, DeviceInfo, Image, Result};

/// A family of devices and their compiler. Creating one loads no library and cannot fail.
///
/// ```
/// use gpu_core::Backend;
///
/// let backend = gpu_host::HostBackend::new();
/// for ordinal in 0..backend.device_count()? {
///     assert_eq!(backend.open(ordinal)?.info().backend, backend.name());
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Backend: Send + Sync + 'static {
    /// The name before the colon in `cuda:0`.
    fn name(&self) -> &str;

    /// How many devices there are, at least one.
    ///
    /// The error's kind is [`NoDevice`](crate::ErrorKind::NoDevice) where the machine has no such
    /// hardware, and any other where it has some that cannot be used.
    fn device_count(&self) -> Result<usize>;

    /// Describes a device without opening it.
    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo>;

    /// Opens a device. While it is open, opening it again gives the same one.
    fn open(&self, ordinal: usize) -> Result<Device>;

    /// Compiles CUDA C++ for `target`, such as `sm_90`. It needs no device.
    fn compile(&self, source: &str, target: &str, options: &CompileOptions) -> Result<Image>;

    /// Whether `target` is of this backend's family, so that [`compile`](Self::compile) is the one
    /// to ask. By default that is the backend's name, with or without `:` and more.
    fn has_target(&self, target: &str) -> bool {
        target.split(':').next() == Some(self.name())
    }

    /// The driver and compiler that the backend uses, for people to read: each one's role, and its
    /// version and path or the reason that it is missing.
    fn components(&self) -> Vec<(String, Result<String>)> {
        Vec::new()
    }
}
