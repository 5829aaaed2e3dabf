//! Lists and opens NVIDIA GPUs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use gpu_core::backend::OpenDevices;
use gpu_core::{Backend, CompileOptions, Device, DeviceInfo, Image, Result};

use crate::NAME;
use crate::compiler::Compiler;
use crate::device::{self, CudaDevice};
use crate::driver::{Context, Driver};

/// The backend for NVIDIA GPUs, on the CUDA driver API.
///
/// Most programs let `streamexec` choose a backend. Use this one to insist on NVIDIA, or to compile
/// for a GPU that the machine does not have.
///
/// ```
/// use gpu_core::Backend;
///
/// let cuda = gpu_cuda::CudaBackend::new();
/// match cuda.open(0) {
///     Ok(device) => println!("{} is {}", device.info().name, device.info().target),
///     Err(error) => println!("no NVIDIA GPU can be used: {error}"),
/// }
/// assert!(cuda.has_target("sm_90"));
/// ```
#[doc(alias = "cuInit", alias = "cuDevicePrimaryCtxRetain")]
#[derive(Clone)]
pub struct CudaBackend(Arc<State>);

struct State {
    /// The driver's file, or `None` to search for it.
    file: Option<PathBuf>,
    driver: OnceLock<Result<Arc<Driver>>>,
    compiler: Arc<Compiler>,
    open: OpenDevices,
}

static DEFAULT: LazyLock<CudaBackend> =
    LazyLock::new(|| CudaBackend::with(None, Arc::new(Compiler::new(None))));

impl CudaBackend {
    /// The backend that the whole process shares. It finds the driver on first use, and
    /// never unloads it.
    pub fn new() -> Self {
        DEFAULT.clone()
    }

    /// An independent backend on the given driver, and on the given NVRTC or else the process's.
    ///
    /// Each file is loaded on first use, and unloaded once the backend and its devices are gone.
    ///
    /// # Safety
    /// The files are the CUDA driver and NVRTC, or keep their contracts, and can be unloaded.
    pub unsafe fn from_libraries(driver: &Path, nvrtc: Option<&Path>) -> Self {
        let compiler = match nvrtc {
            Some(file) => Arc::new(Compiler::new(Some(file))),
            None => DEFAULT.0.compiler.clone(),
        };
        Self::with(Some(driver.to_owned()), compiler)
    }

    /// Makes a device that works in another library's `CUcontext`, with an allocator and caches of
    /// its own. A primary context needs no such step: [`open`](Backend::open) shares it.
    ///
    /// # Errors
    /// The error of loading the driver, or the driver's if it does not accept the context.
    ///
    /// # Safety
    /// It is a context of this backend's driver, and stays valid until `keeper` is dropped.
    #[doc(alias = "CUcontext")]
    pub unsafe fn adopt_context(
        &self,
        context: *mut std::ffi::c_void,
        keeper: impl Send + 'static,
    ) -> Result<Device> {
        // SAFETY: the context is this driver's, and `keeper` keeps it valid.
        let context = unsafe { Context::adopt(self.driver()?, context.cast(), Box::new(keeper)) }?;
        CudaDevice::open(context, &self.0.compiler).map(Device::from_raw)
    }

    fn with(file: Option<PathBuf>, compiler: Arc<Compiler>) -> Self {
        let (driver, open) = (OnceLock::new(), OpenDevices::default());
        Self(Arc::new(State { file, driver, compiler, open }))
    }

    fn driver(&self) -> Result<&Arc<Driver>> {
        let load = || Driver::load(self.0.file.as_deref()).map(Arc::new);
        let driver = self.0.driver.get_or_init(load).as_ref().map_err(Clone::clone)?;
        driver.check_process()?;
        Ok(driver)
    }
}

impl Default for CudaBackend {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for CudaBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaBackend").field("driver", &self.0.file).finish_non_exhaustive()
    }
}

impl Backend for CudaBackend {
    fn name(&self) -> &str {
        NAME
    }

    fn device_count(&self) -> Result<usize> {
        self.driver()?.device_count()
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        let driver = self.driver()?;
        device::describe(driver, driver.device(ordinal)?, ordinal)
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        let driver = self.driver()?;
        self.0.open.get_or_open(ordinal, || {
            CudaDevice::open(Context::retain(driver, ordinal)?, &self.0.compiler)
        })
    }

    fn compile(&self, source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
        self.0.compiler.compile(source, &target.parse()?, options)
    }

    fn has_target(&self, target: &str) -> bool {
        target.starts_with("sm_") || target.starts_with("compute_")
    }

    fn components(&self) -> Vec<(String, Result<String>)> {
        let driver = self.driver();
        let compiler = self.0.compiler.describe(driver.as_ref().ok().map(|driver| driver.version));
        vec![("driver".into(), driver.map(ToString::to_string)), ("compiler".into(), compiler)]
    }
}
