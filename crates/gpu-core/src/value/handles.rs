//! The plain values that cross between the safe layer and a backend.

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;

use crate::{LaunchOptions, Result};

/// The alignment of every buffer, in bytes.
pub const ALIGNMENT: usize = 512;

/// A device address. It neither keeps the memory alive nor orders the work on it.
///
/// ```
/// assert_eq!(gpu_core::DevicePtr(0x1000).offset(16), gpu_core::DevicePtr(0x1010));
/// ```
#[doc(alias = "CUdeviceptr", alias = "hipDeviceptr_t")]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct DevicePtr(pub u64);

// SAFETY: it is a transparent `u64`.
unsafe impl bytemuck::Zeroable for DevicePtr {}
// SAFETY: it is a transparent `u64`.
unsafe impl bytemuck::Pod for DevicePtr {}

impl DevicePtr {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// The address `bytes` further on.
    #[inline]
    #[must_use]
    pub const fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }
}

impl fmt::Debug for DevicePtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

macro_rules! handles {
    ($($name:ident: $what:literal,)*) => {$(
        #[doc = concat!("A backend's own handle for ", $what, ".")]
        ///
        /// ```
        #[doc = concat!("let handle = gpu_core::backend::", stringify!($name), "::from_ptr(&7u8);")]
        /// assert!(!handle.as_ptr::<u8>().is_null());
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub usize);

        impl $name {
            /// Wraps a handle that is a pointer.
            #[inline]
            pub fn from_ptr<T>(ptr: *const T) -> Self {
                Self(ptr.expose_provenance())
            }

            /// The pointer that [`from_ptr`](Self::from_ptr) wrapped.
            #[inline]
            pub fn as_ptr<T>(self) -> *mut T {
                std::ptr::with_exposed_provenance_mut(self.0)
            }
        }
    )*};
}

handles! {
    RawStream: "a stream",
    RawEvent: "an event",
    RawModule: "a loaded module",
    RawKernel: "a kernel",
    RawGraph: "a graph",
    RawNode: "a node of a graph",
    RawInstance: "an instantiated graph, such as a `CUgraphExec`",
    RawCondition: "the condition of a loop in a graph",
    RawPages: "physical memory that can be mapped",
}

/// The source or the destination of a copy.
///
/// ```
/// use gpu_core::backend::{DevicePtr, Place};
///
/// assert_eq!(Place::Device(DevicePtr(512)).offset(4), Place::Device(DevicePtr(516)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Device memory.
    Device(DevicePtr),
    /// Host memory, pinned or not.
    Host(*mut u8),
}

impl Place {
    /// The place `bytes` further on.
    #[inline]
    #[must_use]
    pub fn offset(self, bytes: usize) -> Self {
        match self {
            Self::Device(address) => Self::Device(address.offset(bytes)),
            Self::Host(address) => Self::Host(address.wrapping_add(bytes)),
        }
    }
}

/// The shape of a pitched copy. [`Stream::copy_rows`](crate::Stream::copy_rows) counts in
/// elements, and a backend in bytes.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// // Gather the diagonal of a 2 x 2 matrix: one element from each row, three apart.
/// let rows = gpu_core::Rows { count: 2, width: 1, to_pitch: 1, from_pitch: 3 };
/// let mut diagonal = stream.alloc(2)?;
/// stream.copy_rows(&mut diagonal, &stream.upload(&[1, 2, 3, 4])?, rows)?;
/// assert_eq!(stream.download(&diagonal)?, [1, 4]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUDA_MEMCPY2D")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// How many rows are copied.
    pub count: usize,
    /// The length of each.
    pub width: usize,
    /// From the start of one destination row to the start of the next.
    pub to_pitch: usize,
    /// From the start of one source row to the start of the next.
    pub from_pitch: usize,
}

/// The value that a fill repeats.
///
/// ```
/// assert_eq!(gpu_core::backend::Pattern::U16(7).parts(), (7, 2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// One byte.
    U8(u8),
    /// Two bytes.
    U16(u16),
    /// Four bytes.
    U32(u32),
}

impl Pattern {
    /// Its value, and its width in bytes.
    pub fn parts(self) -> (u32, u32) {
        match self {
            Self::U8(value) => (value.into(), 1),
            Self::U16(value) => (value.into(), 2),
            Self::U32(value) => (value, 4),
        }
    }
}

/// Pinned host memory, with its address on the host and its address in kernels.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// // SAFETY: the memory is freed once, and no work uses it.
/// device.with_current(|raw| unsafe {
///     let memory = raw.alloc_pinned(4096)?;
///     memory.host.write(1);
///     raw.free_pinned(memory, 4096)
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawPinned {
    /// The address on the host.
    pub host: NonNull<u8>,
    /// The address in kernels.
    pub device: DevicePtr,
}

// SAFETY: it is a pair of addresses, and gives no access to them by itself.
unsafe impl Send for RawPinned {}
// SAFETY: sharing two addresses gives no access to the memory at them.
unsafe impl Sync for RawPinned {}

impl RawPinned {
    #[inline]
    pub(crate) fn offset(self, bytes: usize) -> Self {
        let host = self.host.map_addr(|address| address.saturating_add(bytes));
        Self { host, device: self.device.offset(bytes) }
    }
}

/// A module that a backend has loaded.
///
/// ```
/// use gpu_core::backend::{LoadedModule, RawModule};
///
/// let mut module = LoadedModule::new(RawModule(1));
/// module.kernels.push("_Z5twicePf".into());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedModule {
    /// The backend's handle.
    pub handle: RawModule,
    /// The symbol of each kernel, mangled or as the source spells it.
    pub kernels: Vec<String>,
    /// The symbol of each `__device__` and `__constant__` variable, likewise.
    pub globals: Vec<String>,
}

impl LoadedModule {
    /// Describes a module whose symbols are not listed. Names are then looked up as they stand.
    pub fn new(handle: RawModule) -> Self {
        Self { handle, kernels: Vec::new(), globals: Vec::new() }
    }
}

/// A range of memory that a launch passes as an argument, or declares with [`Reads`](crate::Reads)
/// or [`Writes`](crate::Writes).
///
/// ```
/// use gpu_core::backend::{NamedRange, RawLaunch};
///
/// /// How many bytes a launch may write.
/// fn written(ranges: &[NamedRange]) -> u64 {
///     ranges.iter().filter(|range| range.is_written).map(|range| range.len).sum()
/// }
///
/// let options = gpu_core::LaunchOptions::new();
/// let launch = RawLaunch::new(gpu_core::backend::RawKernel(1), [[1; 3]; 2], 0, &[], &options);
/// assert_eq!(written(launch.named), 0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedRange {
    /// Its first byte.
    pub address: DevicePtr,
    /// Its length in bytes.
    pub len: u64,
    /// Whether the kernel may write it.
    pub is_written: bool,
}

/// A launch as a backend receives it. Its grid and arguments have already been checked against the
/// kernel and the device.
///
/// ```
/// use gpu_core::backend::{RawKernel, RawLaunch};
///
/// let options = gpu_core::LaunchOptions::new();
/// let launch = RawLaunch::new(RawKernel(1), [[4, 1, 1], [256, 1, 1]], 0, &[], &options);
/// assert_eq!(launch.grid[0] * launch.block[0], 1024);
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct RawLaunch<'a> {
    /// The kernel.
    pub kernel: RawKernel,
    /// Blocks along each axis, none zero.
    pub grid: [u32; 3],
    /// Threads along each axis of a block, none zero.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_memory: u32,
    /// A pointer to the bytes of each argument. They may be unaligned, and last only for the call.
    /// For a kernel whose parameters are not known, the slice can be shorter than the array at it.
    pub args: &'a [*const c_void],
    /// The memory that is named, for a backend that checks what kernels do. Raw addresses among
    /// the arguments have no entry.
    pub named: &'a [NamedRange],
    /// Further settings.
    pub options: &'a LaunchOptions,
    /// The kernel's [`waits_at_start`](crate::KernelInfo::waits_at_start).
    pub waits_at_start: bool,
}

impl<'a> RawLaunch<'a> {
    /// For a backend that hands its launches to another. It names no memory.
    pub fn new(
        kernel: RawKernel,
        [grid, block]: [[u32; 3]; 2],
        shared_memory: u32,
        args: &'a [*const c_void],
        options: &'a LaunchOptions,
    ) -> Self {
        Self {
            kernel,
            grid,
            block,
            shared_memory,
            args,
            named: &[],
            options,
            waits_at_start: false,
        }
    }
}

/// Host code queued on a stream. It is told whether the work before it succeeded, and never
/// unwinds.
pub type RawCallback = Box<dyn FnOnce(Result<()>) + Send>;
