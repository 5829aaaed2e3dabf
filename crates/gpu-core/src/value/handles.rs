//! The plain values that cross between the safe layer and a backend.

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;

use crate::{LaunchOptions, Result};

/// The alignment of every buffer, in bytes.
pub const ALIGNMENT: usize = 512;

/// An address as kernels see it. Holding one keeps nothing alive and orders nothing.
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
    RawInstance: "a graph that is ready to launch",
    RawPages: "physical memory that can be mapped",
}

/// One end of a copy.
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

/// Host memory that a device can reach, by its address on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawPinned {
    /// The address on the host.
    pub host: NonNull<u8>,
    /// The address in kernels.
    pub device: DevicePtr,
}

// SAFETY: it is a pair of addresses, and gives no access to them by itself.
unsafe impl Send for RawPinned {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawPinned {}

impl RawPinned {
    #[inline]
    pub(crate) fn offset(self, bytes: usize) -> Self {
        let host = self.host.map_addr(|address| address.saturating_add(bytes));
        Self { host, device: self.device.offset(bytes) }
    }
}

/// A module that a backend has loaded.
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

/// Memory that a launch names, as an argument or beside them.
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

/// A launch that has passed every check that the kernel's and the device's information allow.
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
        Self { kernel, grid, block, shared_memory, args, named: &[], options }
    }
}

/// Host code queued on a stream. It is told whether the work before it succeeded, and never
/// unwinds.
pub type RawCallback = Box<dyn FnOnce(Result<()>) + Send>;
