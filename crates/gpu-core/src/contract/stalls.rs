//! The driver calls that hold up a whole device.

/// Which of a driver's calls wait for all running kernels, and block other threads' launches
/// meanwhile. The runtime makes those calls while the device is idle, if it can.
///
/// The default describes a driver in which no call stalls.
///
/// ```
/// let mut stalls = gpu_core::backend::Stalls::default();
/// stalls.on_release = true;
/// assert_eq!(stalls.spare_streams, 0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stalls {
    /// Whether [`free`](super::RawDevice::free), [`free_pinned`](super::RawDevice::free_pinned),
    /// [`unregister_host`](super::RawDevice::unregister_host) and
    /// [`unload_module`](super::RawDevice::unload_module) stall.
    pub on_release: bool,
    /// Whether [`unmap`](super::RawVirtualMemory::unmap) can wait for unrelated work.
    pub on_unmap: bool,
    /// How many streams to create in advance, for a driver in which
    /// [`create_stream`](super::RawDevice::create_stream) can stall.
    pub spare_streams: usize,
}
