//! What a device is and what it can do.

use std::fmt;

/// A device's identity and limits. A backend starts from [`DeviceInfo::new`] and sets the rest.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let info: &gpu_core::DeviceInfo = device.info();
/// assert_eq!((info.backend.as_str(), info.warp_size), ("host", 32));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cudaDeviceProp", alias = "hipDeviceProp_t")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The backend's name: `cuda`, `hip`, `host`, or an outside backend's own.
    pub backend: String,
    /// The device's number within its backend.
    pub ordinal: usize,
    /// The product name.
    pub name: String,
    /// What kernels are compiled for: `sm_90`, `gfx90a:sramecc+:xnack-`, `host`.
    pub target: String,
    /// The PCI address, as `domain:bus:device.function`.
    pub pci_bus_id: Option<String>,
    /// Bytes of device memory.
    pub total_memory: u64,
    /// Multiprocessors, compute units or CPU cores.
    pub processors: u32,
    /// Threads in a warp or wave.
    pub warp_size: u32,
    /// The most threads in one block.
    pub max_block_threads: u32,
    /// The most threads along each axis of a block.
    pub max_block: [u32; 3],
    /// The most blocks along each axis of a grid.
    pub max_grid: [u32; 3],
    /// The most threads, blocks times block size, along any one axis of a grid.
    pub max_grid_threads: u64,
    /// The most bytes of shared memory, static and dynamic together, that a block can have.
    pub max_shared_memory: u32,
    /// How many stream priorities there are. Priorities run from 0, the default, upwards.
    pub stream_priorities: u32,
    /// Whether all blocks of a launch can be made to run at once.
    pub cooperative_launch: bool,
    /// Whether the device copies ordinary host memory as fast as pinned memory, as a CPU does.
    /// Large copies then skip the pinned staging.
    pub direct_host_copies: bool,
    /// Whether it checks every access of its kernels, and so does not see what other code writes.
    pub is_checking: bool,
}

impl DeviceInfo {
    /// Describes a device with no memory, one processor, and the limits that CUDA C++ assumes.
    pub fn new(backend: impl Into<String>, ordinal: usize, name: impl Into<String>) -> Self {
        let backend = backend.into();
        Self {
            target: backend.clone(),
            backend,
            ordinal,
            name: name.into(),
            pci_bus_id: None,
            total_memory: 0,
            processors: 1,
            warp_size: 32,
            max_block_threads: 1024,
            max_block: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
            max_grid_threads: u64::MAX,
            max_shared_memory: 48 << 10,
            stream_priorities: 1,
            cooperative_launch: false,
            direct_host_copies: false,
            is_checking: false,
        }
    }
}

/// Prints the name that selects the device, such as `cuda:0`.
impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.backend, self.ordinal)
    }
}

/// A property that [`Device::attribute`](crate::Device::attribute) queries from the driver.
/// [`DeviceInfo`] has the common ones.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// if let Ok(bytes) = device.attribute(gpu_core::Attribute::L2CacheBytes) {
///     println!("the L2 cache holds {bytes} bytes");
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUdevice_attribute")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// The peak processor clock, in kHz.
    ClockKhz,
    /// The peak memory clock, in kHz.
    MemoryClockKhz,
    /// The width of the memory bus, in bits.
    MemoryBusBits,
    /// Bytes of second-level cache.
    L2CacheBytes,
    /// Bytes of `__constant__` memory.
    ConstantMemoryBytes,
    /// Bytes of shared memory on one processor.
    SharedMemoryPerProcessor,
    /// The most 32-bit registers that one block can use.
    RegistersPerBlock,
    /// The most threads resident on one processor.
    ThreadsPerProcessor,
    /// The major version of the instruction set.
    ComputeMajor,
    /// The minor version of the instruction set.
    ComputeMinor,
    /// 1 if the device shares the host's memory chips.
    Integrated,
    /// 1 if memory is error-corrected.
    EccEnabled,
    /// 1 if kernels of different streams can run at once.
    ConcurrentKernels,
}

/// A device's memory as its driver counts it, other programs' use included.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let memory: gpu_core::MemoryInfo = device.memory_info()?;
/// assert!(memory.free <= memory.total);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// Bytes that the driver can still hand out.
    pub free: u64,
    /// Bytes in all.
    pub total: u64,
}

impl MemoryInfo {
    /// Pairs the two figures.
    pub fn new(free: u64, total: u64) -> Self {
        Self { free, total }
    }
}

/// What the driver knows about an address.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// let buffer = stream.alloc::<u8>(16)?;
/// let range = device.pointer_info(buffer.address())?.and_then(|info| info.range);
/// assert!(range.is_some_and(|range| range.contains(&buffer.address().0)));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cudaPointerAttributes")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// Where the memory is.
    pub kind: MemoryKind,
    /// The ordinal of the device that it was allocated or registered through.
    pub ordinal: usize,
    /// The driver's allocation around the address, where it tells. One of these can hold many
    /// buffers.
    pub range: Option<std::ops::Range<u64>>,
}

impl PointerInfo {
    /// Describes an address whose range is not known.
    pub fn new(kind: MemoryKind, ordinal: usize) -> Self {
        Self { kind, ordinal, range: None }
    }
}

/// Whether memory is on the device or on the host.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let pinned = device.alloc_pinned::<u8>(16)?;
/// let kind = device.pointer_info(pinned.address())?.map(|info| info.kind);
/// assert_eq!(kind, Some(gpu_core::MemoryKind::Pinned));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUmemorytype")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// On the device.
    Device,
    /// On the host, locked in place so that the device can reach it.
    Pinned,
    /// Moved between the two by the driver.
    Managed,
}

/// The width of a shared-memory bank. Most devices have one width and ignore a request for another.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// device.set_bank_width(gpu_core::BankWidth::Eight)?;
/// assert_eq!(device.bank_width()?, gpu_core::BankWidth::Four);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUsharedconfig")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BankWidth {
    /// Four bytes.
    Four,
    /// Eight bytes.
    Eight,
}
