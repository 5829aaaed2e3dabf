//! Lists and opens AMD GPUs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use gpu_core::backend::OpenDevices;
use gpu_core::{Backend, CompileOptions, Device, DeviceInfo, Image, Result};

use crate::NAME;
use crate::compiler::Compiler;
use crate::device::{self, HipDevice};
use crate::driver::Driver;

/// The backend for AMD GPUs, on the HIP runtime.
///
/// Most programs let `streamexec` choose a backend. Use this one to insist on AMD, or to compile for
/// a GPU that the machine does not have.
///
/// ```
/// use gpu_core::Backend;
///
/// let hip = gpu_hip::HipBackend::new();
/// match hip.open(0) {
///     Ok(device) => println!("{} is {}", device.info().name, device.info().target),
///     Err(error) => println!("no AMD GPU can be used: {error}"),
/// }
/// assert!(hip.has_target("gfx942"));
/// ```
#[doc(alias = "hipInit", alias = "ROCm")]
#[derive(Clone)]
pub struct HipBackend(Arc<State>);

struct State {
    /// The runtime's file, or `None` to search for it.
    file: Option<PathBuf>,
    driver: OnceLock<Result<Arc<Driver>>>,
    compiler: Arc<Compiler>,
    open: OpenDevices,
}

static DEFAULT: LazyLock<HipBackend> = LazyLock::new(|| HipBackend::with(None, None));

impl HipBackend {
    /// The backend that the whole process shares. It finds the runtime on first use.
    pub fn new() -> Self {
        DEFAULT.clone()
    }

    /// An independent backend on the given runtime, and on the given hipRTC or else one that it
    /// searches for.
    ///
    /// Each file is loaded on first use. HIP cannot be shut down, so neither is ever unloaded.
    ///
    /// # Safety
    /// The files are the HIP runtime and hipRTC, or keep their contracts.
    pub unsafe fn from_libraries(runtime: &Path, hiprtc: Option<&Path>) -> Self {
        Self::with(Some(runtime.to_owned()), hiprtc)
    }

    fn with(file: Option<PathBuf>, hiprtc: Option<&Path>) -> Self {
        let compiler = Arc::new(Compiler::new(hiprtc));
        Self(Arc::new(State { file, driver: OnceLock::new(), compiler, open: Default::default() }))
    }

    fn driver(&self) -> Result<&Arc<Driver>> {
        match self.0.driver.get_or_init(|| Driver::load(self.0.file.as_deref()).map(Arc::new)) {
            Ok(driver) => driver.check_process().map(|()| driver),
            Err(error) => Err(error.clone()),
        }
    }

    /// The runtime's file, if that is known without starting it.
    fn runtime_file(&self) -> Option<&Path> {
        let loaded = self.0.driver.get().and_then(|driver| driver.as_ref().ok());
        loaded.and_then(|driver| driver.table.path()).or(self.0.file.as_deref())
    }
}

impl Default for HipBackend {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for HipBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HipBackend").field("runtime", &self.0.file).finish_non_exhaustive()
    }
}

impl Backend for HipBackend {
    fn name(&self) -> &str {
        NAME
    }

    fn device_count(&self) -> Result<usize> {
        self.driver().map(|driver| driver.device_count)
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        device::describe(self.driver()?, ordinal)
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        let driver = self.driver()?;
        self.0.open.get_or_open(ordinal, || HipDevice::open(driver, &self.0.compiler, ordinal))
    }

    fn compile(&self, source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
        self.0.compiler.compile(source, &target.parse()?, options, self.runtime_file())
    }

    fn has_target(&self, target: &str) -> bool {
        target.starts_with("gfx")
    }

    fn components(&self) -> Vec<(String, Result<String>)> {
        let runtime = self.driver().map(ToString::to_string);
        let compiler = self.0.compiler.describe(self.runtime_file());
        vec![("driver".into(), runtime), ("compiler".into(), compiler)]
    }
}
