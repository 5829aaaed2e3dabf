//! An open GPU. `raw.rs` implements the backend trait, and the other files hold whatever
//! takes more than one call.

mod callback;
mod graph;
mod info;
#[cfg(target_os = "linux")]
mod ipc;
mod launch;
mod link;
mod loops;
mod memory;
mod module;
mod raw;
mod shared_streams;
mod virtual_memory;

use std::collections::HashSet;
use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};

use gpu_backend_kit::{self as kit, LoadedModules, Version};
use gpu_core::backend::{RawDevice, RawKernel, RawModule};
use gpu_core::{DeviceInfo, Error, ErrorKind, Result};
pub(crate) use info::describe;
use virtual_memory::PageKind;

use crate::compiler::{Compiler, Target};
use crate::driver::{Context, Driver};

/// The properties that only an NVIDIA GPU has. Reach it with
/// [`Device::with_backend`](gpu_core::Device::with_backend), which fails on any other device.
///
/// ```
/// use gpu_cuda::CudaDevice;
///
/// # let device = gpu_host::new_device()?;
/// let capability = device.with_backend(|gpu: &CudaDevice| Ok(gpu.compute_capability()));
/// let has_clusters = capability.is_ok_and(|capability| capability >= (9, 0));
/// # assert!(!has_clusters);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUdevice")]
pub struct CudaDevice {
    pub(crate) context: Context,
    info: DeviceInfo,
    capability: (u32, u32),
    /// The driver's number for priority 0. Its numbers fall as priority rises.
    least_priority: i32,
    /// `None` without virtual memory.
    pages: Option<PageKind>,
    compiler: Arc<Compiler>,
    /// For each module, the kernels that wait at their start.
    modules: LoadedModules<HashSet<String>>,
    /// Whether a kernel may start before the stream's previous one has ended.
    has_dependent_launch: bool,
    /// The module and the kernel that test a loop's flag, once a graph has needed them.
    loop_test: Mutex<Option<(RawModule, RawKernel)>>,
}

impl CudaDevice {
    pub(crate) fn open(context: Context, compiler: &Arc<Compiler>) -> Result<Self> {
        let (driver, ordinal) = (&context.driver, context.ordinal);
        let mut info = describe(driver, context.device, ordinal)?;
        let capability = info::capability(driver, context.device)?;
        let (least_priority, priorities) = info::priorities(&context)?;
        info.stream_priorities = priorities;
        let pages = PageKind::of(&context)?;
        let (compiler, modules) = (compiler.clone(), LoadedModules::default());
        let is_off = std::env::var_os("STREAMEXEC_NO_DEPENDENT_LAUNCH")
            .is_some_and(|it| !it.is_empty() && it != "0");
        // An older driver cannot capture such a launch into a graph.
        let has_dependent_launch = !is_off
            && capability.0 >= 9
            && driver.version >= Version(12, 3)
            && driver.table.cuLaunchKernelEx().is_ok();
        let loop_test = Mutex::default();
        Ok(Self {
            context,
            info,
            capability,
            least_priority,
            pages,
            compiler,
            modules,
            has_dependent_launch,
            loop_test,
        })
    }

    /// The compute capability, such as `(9, 0)`.
    pub fn compute_capability(&self) -> (u32, u32) {
        self.capability
    }

    /// The newest CUDA release that the driver supports, such as `(13, 0)`.
    #[doc(alias = "cuDriverGetVersion")]
    pub fn driver_version(&self) -> (u32, u32) {
        (self.driver().version.0, self.driver().version.1)
    }

    /// The context, as a `CUcontext`. It is valid while the device is open.
    #[doc(alias = "CUcontext", alias = "cuCtxGetCurrent")]
    pub fn raw_context(&self) -> *mut c_void {
        self.context.handle.cast()
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.context.driver
    }

    /// Refuses `feature` on a GPU before `sm_90`.
    pub(crate) fn require_sm_90(&self, feature: &str) -> Result<()> {
        if self.capability.0 >= 9 {
            return Ok(());
        }
        let message =
            format!("{feature} needs sm_90 or later, but this GPU is {}", self.info.target);
        Err(self.context.on_device(Error::new(ErrorKind::Unsupported, message)))
    }

    /// What to compile for: the target asked for, or else this GPU's.
    fn target(&self, asked: Option<&str>) -> Result<Target> {
        let mut target: Target = asked.unwrap_or(&self.info.target).parse()?;
        target.driver = Some(self.driver().version);
        target.gpu = asked.is_none().then(|| self.info.name.clone());
        Ok(target)
    }

    /// Downcasts `other`, which the same driver must have opened.
    fn peer<'a>(&self, other: &'a dyn RawDevice) -> Result<&'a Self> {
        kit::downcast_peer(self, other, Self::driver)
    }
}

impl fmt::Debug for CudaDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaDevice").field("info", &self.info).finish_non_exhaustive()
    }
}
