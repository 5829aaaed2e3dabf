//! A kernel that is ready to launch.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::code::Code;
use super::lent::OnDevice;
use crate::value::RawKernel;
use crate::{CachePreference, Device, KernelInfo, Result};

/// A `__global__` function in a loaded module. It keeps that module loaded.
/// [`Stream::launch`](crate::Stream::launch) runs it.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
/// let kernel = module.kernel("twice")?;
/// assert_eq!((kernel.name(), kernel.info().max_block_threads), ("twice", 1024));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUfunction", alias = "hipFunction_t", alias = "CudaFunction")]
#[derive(Clone)]
pub struct Kernel {
    device: Device,
    inner: Arc<Inner>,
}

struct Inner {
    raw: RawKernel,
    info: KernelInfo,
    name: String,
    digest: [u8; 32],
    accepted: AtomicU64,
    _code: Arc<Code>,
}

impl OnDevice for Kernel {
    fn into_device(self) -> Device {
        self.device
    }

    fn device_field(&self) -> &Device {
        &self.device
    }
}

impl Kernel {
    pub(super) fn new(
        device: &Device,
        code: &Arc<Code>,
        [name, symbol]: [&str; 2],
        (raw, info): (RawKernel, KernelInfo),
    ) -> Self {
        let digest = blake3::keyed_hash(code.digest.as_bytes(), symbol.as_bytes()).into();
        let inner = Inner {
            raw,
            info,
            digest,
            accepted: AtomicU64::new(0),
            name: name.to_owned(),
            _code: Arc::clone(code),
        };
        Self { device: device.clone(), inner: Arc::new(inner) }
    }

    pub(super) fn has_clones(&self) -> bool {
        Arc::strong_count(&self.inner) > 1
    }

    /// The name that it was looked up by.
    pub fn name(&self) -> &str {
        &self.inner.name
    }

    /// Its signature and limits.
    #[doc(alias = "cuFuncGetAttribute")]
    #[inline]
    pub fn info(&self) -> &KernelInfo {
        &self.inner.info
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Hints how later launches should divide on-chip memory between shared memory and the L1
    /// cache.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend has no such setting.
    #[doc(alias = "cuFuncSetCacheConfig")]
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        // SAFETY: `self` keeps the kernel loaded.
        self.device()
            .context()
            .call(|raw| unsafe { raw.set_cache_preference(self.raw(), preference) })
    }

    /// How many blocks can be resident on one multiprocessor, given their threads and their bytes
    /// of dynamic shared memory. It is zero for a block that cannot be launched.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend cannot tell.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// let resident = module.kernel("twice")?.occupancy(256, 0)? * device.info().processors;
    /// assert!(resident > 0);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuOccupancyMaxActiveBlocksPerMultiprocessor")]
    pub fn occupancy(&self, block_threads: u32, shared_memory: u32) -> Result<u32> {
        let info = self.info();
        let fits = (1..=info.max_block_threads).contains(&block_threads)
            && shared_memory <= info.max_dynamic_shared_memory;
        self.device().context().call(|raw| match fits {
            // SAFETY: `self` keeps the kernel loaded, and the block is within its limits.
            true => unsafe { raw.occupancy(self.raw(), block_threads, shared_memory) },
            false => Ok(0),
        })
    }

    /// The largest block size, in whole warps, that gives the highest occupancy.
    ///
    /// # Errors
    /// As for [`occupancy`](Self::occupancy).
    #[doc(alias = "cuOccupancyMaxPotentialBlockSize")]
    pub fn suggested_block_threads(&self, shared_memory: u32) -> Result<u32> {
        let most = self.info().max_block_threads;
        let warp = self.device().info().warp_size.clamp(1, most.max(1));
        let mut best = (0, warp);
        for threads in (warp..=most).step_by(warp as usize) {
            let resident = u64::from(self.occupancy(threads, shared_memory)?) * u64::from(threads);
            best = best.max((resident, threads));
        }
        Ok(best.1)
    }

    /// The `summary` of the last argument list that matched the kernel's parameters.
    #[inline]
    pub(crate) fn accepted(&self) -> &AtomicU64 {
        &self.inner.accepted
    }

    /// A hash of its image and its symbol.
    pub(crate) fn digest(&self) -> &[u8; 32] {
        &self.inner.digest
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawKernel {
        self.inner.raw
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.name(), self.device().info())
    }
}
