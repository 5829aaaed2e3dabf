//! An open GPU. `raw.rs` implements the backend trait, and the other files hold whatever
//! takes more than one call.

mod callback;
mod graph;
mod info;
mod launch;
mod memory;
mod module;
mod raw;
mod shared_streams;
mod virtual_memory;

use std::fmt;
use std::sync::Arc;

use gpu_backend_kit::{self as kit, LoadedModules, ModuleImage};
use gpu_core::backend::RawDevice;
use gpu_core::{DeviceInfo, Result};
pub(crate) use info::describe;

use crate::compiler::{Compiler, Target};
use crate::driver::{Context, Driver};

/// The properties that only an AMD GPU has. Reach it with
/// [`Device::with_backend`](gpu_core::Device::with_backend), which fails on any other device.
///
/// ```
/// use gpu_hip::HipDevice;
///
/// # let device = gpu_host::new_device()?;
/// let is_mi300 = device.with_backend(|gpu: &HipDevice| Ok(gpu.processor() == "gfx942"));
/// # assert!(is_mi300.is_err());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "hipDevice_t")]
pub struct HipDevice {
    context: Context,
    info: DeviceInfo,
    target: Target,
    /// `None` where virtual memory is not used.
    page_size: Option<usize>,
    compiler: Arc<Compiler>,
    /// The runtime reads a module's image for as long as the module is loaded.
    modules: LoadedModules<ModuleImage>,
    chain_ends: graph::ChainEnds,
}

impl HipDevice {
    pub(crate) fn open(
        driver: &Arc<Driver>,
        compiler: &Arc<Compiler>,
        ordinal: usize,
    ) -> Result<Self> {
        let context = Context::new(driver, ordinal)?;
        let info = describe(driver, ordinal)?;
        let target = info.target.parse().map_err(|error| context.on_device(error))?;
        let page_size = virtual_memory::page_size(&context)?;
        let (compiler, (modules, chain_ends)) = (compiler.clone(), Default::default());
        Ok(Self { context, info, target, page_size, compiler, modules, chain_ends })
    }

    /// The processor, such as `gfx90a`. [`DeviceInfo::target`] has its features too.
    #[doc(alias = "gcnArchName")]
    pub fn processor(&self) -> &str {
        self.target.processor()
    }

    /// Whether a feature of the target, such as `xnack` or `sramecc`, is on. It is `None` where the
    /// processor has no such feature.
    pub fn feature(&self, name: &str) -> Option<bool> {
        self.target.feature(name)
    }

    /// The runtime's release, such as `(7, 2)`.
    #[doc(alias = "hipRuntimeGetVersion")]
    pub fn runtime_version(&self) -> (u32, u32) {
        (self.driver().version.0, self.driver().version.1)
    }

    #[inline]
    fn driver(&self) -> &Driver {
        &self.context.driver
    }

    /// The ordinal of `other`, which the same runtime must have opened.
    fn peer(&self, other: &dyn RawDevice) -> Result<i32> {
        kit::downcast_peer(self, other, Self::driver).map(|other| other.context.device)
    }
}

impl fmt::Debug for HipDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HipDevice").field("info", &self.info).finish_non_exhaustive()
    }
}
