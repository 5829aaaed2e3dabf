//! Settings for an independent device.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_core::{Device, Result};

use crate::HostDevice;

/// Makes a host device with settings of its own.
///
/// ```
/// let device = gpu_host::HostOptions::new().threads(1).memory_limit(64 << 20).open()?;
/// assert_eq!((device.info().processors, device.info().total_memory), (1, 64 << 20));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HostOptions {
    pub(crate) threads: usize,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) direct_host_copies: bool,
    pub(crate) graphs: bool,
    pub(crate) check: bool,
    pub(crate) compiler: Option<PathBuf>,
}

impl HostOptions {
    /// The defaults: every core, all memory, and the system's compiler.
    pub fn new() -> Self {
        Self {
            threads: 0,
            memory_limit: None,
            direct_host_copies: true,
            graphs: true,
            check: false,
            compiler: None,
        }
    }

    /// Spreads each launch over this many threads. Zero, the default, gives each core one.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Gives the device this many bytes of memory, in place of the machine's. Pinned memory does
    /// not count.
    #[must_use]
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// With `false`, uploads and downloads go through pinned staging, as they do on a GPU.
    #[must_use]
    pub fn direct_host_copies(self, direct_host_copies: bool) -> Self {
        Self { direct_host_copies, ..self }
    }

    /// With `false`, recorded work is queued step by step, as on a backend that has no graphs.
    #[must_use]
    pub fn graphs(self, graphs: bool) -> Self {
        Self { graphs, ..self }
    }

    /// With `true`, kernels run with checks, and the first fault is a
    /// [`DeviceFault`](gpu_core::ErrorKind::DeviceFault) that names its file, line, block, thread
    /// and argument. The checks find
    /// - a read or write outside a buffer, a slice or shared memory, and a misaligned one;
    /// - a write through an argument that was passed as `&`;
    /// - a race on shared memory, and a barrier that a block's threads reach at different places;
    /// - a read of device memory that was never written.
    ///
    /// Such a device needs `g++`, loads only what a checking device has compiled, has its memory
    /// cache off, and is no other device's peer. `docs/safety.md` lists what it cannot see.
    ///
    /// ```
    /// let device = gpu_host::HostOptions::new().check(true).open()?;
    /// let stream = device.stream()?;
    /// let clear = device.compile("__global__ void clear(int* x) { x[threadIdx.x] = 0; }")?;
    /// let mut x = stream.alloc::<i32>(31)?;
    /// // SAFETY: the device stops the last thread before its write.
    /// unsafe { stream.launch(&clear.kernel("clear")?, gpu_core::Grid::new(1, 32), (&mut x,))? };
    /// let fault = stream.synchronize().unwrap_err().to_string();
    /// assert!(fault.contains("kernel.cu:1") && fault.contains("thread [31, 0, 0]"));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[must_use]
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Compiles with this `g++` or `clang++`, whatever `CXX` says.
    #[must_use]
    pub fn compiler(self, program: impl Into<PathBuf>) -> Self {
        Self { compiler: Some(program.into()), ..self }
    }

    /// Makes a device that shares no memory, threads or faults with any other. Such devices are
    /// numbered from 1.
    pub fn open(&self) -> Result<Device> {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let device = Device::from_raw(HostDevice::new(NEXT.fetch_add(1, Ordering::Relaxed), self)?);
        if self.check {
            // A buffer that reused a block would count as written, and would have neighbours.
            device.set_memory_caching(false);
        }
        Ok(device)
    }
}

impl Default for HostOptions {
    fn default() -> Self {
        Self::new()
    }
}
