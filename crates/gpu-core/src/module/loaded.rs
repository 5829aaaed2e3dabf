//! A module on a device.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use super::code::{Code, Variable};
use super::grow_map::GrowMap;
use super::lent::{Lent, OnDevice};
use super::names::{Names, demangled};
use super::registry::Registry;
use crate::allocator::Address;
use crate::contract::RawDevice;
use crate::driver::Keeper;
use crate::instrument::{Traced, Work};
use crate::memory::{Allocation, Origin};
use crate::order::Frees;
use crate::value::c_type::CType;
use crate::value::{LoadedModule, RawModule};
use crate::{CompileOptions, Device, Error, ErrorKind, Image, Kernel, Refused, Result, View};

/// How many names an error lists.
const LISTED: usize = 20;

/// Compiled code that is loaded on a device.
///
/// It is unloaded once it, its kernels and its variables have all been dropped, and the work that
/// was enqueued until then has finished.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
/// assert_eq!(module.kernel_names(), ["twice"]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUmodule", alias = "hipModule_t")]
#[derive(Clone)]
pub struct Module {
    pub(super) device: Device,
    pub(super) loaded: Arc<Loaded>,
}

/// A module's state. It holds no `Device`, so the device's cache can own it without a cycle.
pub(super) struct Loaded {
    code: Arc<Code>,
    log: String,
    instantiations: Vec<(String, String)>,
    /// What it was compiled from, if it was compiled here.
    pub(super) source: OnceLock<(String, CompileOptions)>,
    /// An `extern "C"` kernel's name and types, if its own compile has told them.
    pub(super) probed: OnceLock<(String, Vec<CType>)>,
    kernel_names: Names,
    global_names: Names,
    /// By the name that was asked for.
    kernels: GrowMap<String, Lent<Kernel>>,
    /// By symbol.
    globals: GrowMap<String, Arc<Variable>>,
}

impl OnDevice for Module {
    fn into_device(self) -> Device {
        self.device
    }

    fn device_field(&self) -> &Device {
        &self.device
    }
}

/// Compiling and loading.
impl Device {
    /// Compiles CUDA C++ for this device and loads it. The result is kept in the
    /// [`DiskCache`](crate::DiskCache), so a later run needs no compiler.
    ///
    /// # Errors
    /// [`Compile`](ErrorKind::Compile) with the compiler's log, or
    /// [`Unavailable`](ErrorKind::Unavailable) if no compiler is found.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// let kernel = module.kernel("twice")?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "nvrtcCompileProgram", alias = "hiprtcCompileProgram", alias = "compile_ptx")]
    pub fn compile(&self, source: &str) -> Result<Module> {
        self.compile_with(source, &CompileOptions::new())
    }

    /// Like [`compile`](Self::compile), with macros, include folders and other options.
    ///
    /// # Errors
    /// As for `compile`, and [`InvalidArgument`](ErrorKind::InvalidArgument) for options that fail
    /// [`CompileOptions::validate`].
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let source = "template <class T> __global__ void zero(T* x) { *x = 0; }";
    /// let options = gpu_core::CompileOptions::new().instantiate("zero<float>");
    /// let kernel = device.compile_with(source, &options)?.kernel("zero<float>")?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn compile_with(&self, source: &str, options: &CompileOptions) -> Result<Module> {
        let image = self.run_compiler(options, |raw| raw.compile_to_load(source, options))?;
        // SAFETY: it is the compiler's own output, which by its contract runs nothing on loading.
        unsafe { self.load(&image) }.map(|module| module.compiled_from(source, options))
    }

    /// Compiles for this device, and returns the code without loading it. [`load`](Self::load) has
    /// an example.
    ///
    /// # Errors
    /// As for [`compile_with`](Self::compile_with).
    #[doc(alias = "nvrtcGetCUBIN")]
    pub fn compile_image(&self, source: &str, options: &CompileOptions) -> Result<Image> {
        self.run_compiler(options, |raw| raw.compile(source, options))
    }

    pub(super) fn run_compiler(
        &self,
        options: &CompileOptions,
        compile: impl FnOnce(&dyn RawDevice) -> Result<Image>,
    ) -> Result<Image> {
        let _traced =
            Traced::on_device(self.context(), || Work::Compile { source: options.source_name() });
        self.context().call(compile)
    }

    /// Loads compiled code, such as a cubin, PTX or an AMD code object.
    ///
    /// # Errors
    /// [`InvalidImage`](ErrorKind::InvalidImage) if the code is for another kind of device.
    ///
    /// # Safety
    /// The image is a compiler's whole and unchanged output, and any code that runs on loading it
    /// is sound.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let image = device.compile_image("__global__ void nothing() {}", &Default::default())?;
    /// // SAFETY: it is the compiler's own output.
    /// assert_eq!(unsafe { device.load(&image) }?.kernel_names(), ["nothing"]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuModuleLoadData", alias = "hipModuleLoadData")]
    pub unsafe fn load(&self, image: &Image) -> Result<Module> {
        // SAFETY: the caller vouches for the image.
        unsafe { self.load_unlisted(&image.bytes, &image.log, &image.instantiations) }
            .map(Module::listed)
    }

    /// Loads a module that [`global`](Self::global) does not find.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    pub(super) unsafe fn load_unlisted(
        &self,
        image: &[u8],
        log: &str,
        instantiations: &[(String, String)],
    ) -> Result<Module> {
        let _traced = Traced::on_device(self.context(), || Work::Load { bytes: image.len() });
        let module = self.context().call(|raw| match image.is_empty() {
            true => Err(Error::new(ErrorKind::InvalidImage, "the image is empty")),
            // SAFETY: the image is a compiler's unchanged output, and is sound to load.
            false => unsafe { raw.load_module(image) },
        })?;
        let code = Code::new(self.context(), module.handle, image, None);
        Ok(Module::new(self, code, module, log, instantiations))
    }
}

impl Module {
    fn new(
        device: &Device,
        code: Arc<Code>,
        module: LoadedModule,
        log: &str,
        instantiations: &[(String, String)],
    ) -> Self {
        let loaded = Arc::new(Loaded {
            code,
            log: log.to_owned(),
            instantiations: instantiations.to_vec(),
            source: OnceLock::new(),
            probed: OnceLock::new(),
            kernel_names: Names::new(module.kernels),
            global_names: Names::new(module.globals),
            kernels: GrowMap::default(),
            globals: GrowMap::default(),
        });
        Self { device: device.clone(), loaded }
    }

    /// Lets [`Device::global`] find its variables.
    pub(super) fn listed(self) -> Self {
        self.device.attachment::<Registry>().add(&self.loaded);
        self
    }

    /// The image is not known, so the module's digest is that of the raw handle.
    pub(crate) fn adopt(device: &Device, raw: RawModule, keeper: Keeper) -> Self {
        let code = Code::new(device.context(), raw, &raw.0.to_le_bytes(), Some(keeper));
        Self::new(device, code, LoadedModule::new(raw), "", &[]).listed()
    }

    /// The backend's handle, such as a `CUmodule`. It is valid while the module is.
    pub fn as_raw(&self) -> RawModule {
        self.loaded.code.raw
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.loaded.log
    }

    /// A name for each kernel, sorted.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.loaded.kernel_names.list()
    }

    /// A name for each `__device__` and `__constant__` variable, sorted.
    pub fn global_names(&self) -> Vec<&str> {
        self.loaded.global_names.list()
    }

    /// Finds a kernel by its name in the source, `extern "C"` or not, or by its symbol.
    ///
    /// Namespaces, template arguments and parameter types are needed only to tell kernels apart:
    /// `scale`, `ns::scale<float>` and `ns::scale<float>(float*)` can all name the same one.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound), with the names to choose from, if no kernel or more than
    /// one matches.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
    /// assert!(module.kernel("twice(float*)").is_ok() && module.kernel("thrice").is_err());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuModuleGetFunction", alias = "hipModuleGetFunction")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.kernel_ref(name).cloned()
    }

    /// Like [`kernel`](Self::kernel), but borrows the kernel. After the first call it takes no lock
    /// and changes no reference count, so it is cheap enough to call before every launch.
    ///
    /// # Errors
    /// As for `kernel`.
    #[inline]
    pub fn kernel_ref(&self, name: &str) -> Result<&Kernel> {
        self.device.context().check()?;
        match self.loaded.kernels.get(name) {
            Some(kernel) => Ok(kernel),
            None => self.find_kernel(name),
        }
    }

    #[cold]
    fn find_kernel(&self, name: &str) -> Result<&Kernel> {
        let (Loaded { code, kernels, .. }, driver) = (&*self.loaded, self.device.context());
        let instantiated = self.loaded.instantiations.iter().find(|(spelled, _)| spelled == name);
        let symbol = match instantiated {
            Some((_, symbol)) => symbol,
            None => driver.noted(resolve("kernel", &self.loaded.kernel_names, name))?,
        };
        // SAFETY: `code` keeps the module loaded. The kernel is reached only through a `Module`,
        // which has a handle of the device.
        let find = || unsafe {
            let mut found = driver.call(|raw| raw.kernel(code.raw, symbol))?;
            found.1.types = CType::parse_params(&demangled(symbol));
            Ok(Lent::new(Kernel::new(&self.device, code, [name, symbol], found)))
        };
        Ok(kernels.get_or_make(name.to_owned(), find)?)
    }

    /// Finds a `__device__` or `__constant__` variable, as elements of `T`.
    ///
    /// A launch on another stream is ordered with copies to and from it only if the launch names
    /// it, with [`Reads`](crate::Reads) or [`Writes`](crate::Writes).
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if there is no such variable, and
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if its size is not a whole number of `T`s.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let length = device.compile("__device__ int length;")?.global::<i32>("length")?;
    /// stream.upload_into(length.write(), &[5])?;
    /// assert_eq!(stream.download(&length)?, [5]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuModuleGetGlobal", alias = "cudaMemcpyToSymbol", alias = "hipModuleGetGlobal")]
    pub fn global<T: Pod>(&self, name: &str) -> Result<View<T>> {
        let (Loaded { code, globals, global_names, .. }, driver) =
            (&*self.loaded, self.device.context());
        let symbol = driver.call(|_| resolve("variable", global_names, name))?;
        let variable = globals.get_or_make(symbol.to_owned(), || {
            // SAFETY: `code` keeps the module loaded.
            let (address, len) = driver.call(|raw| unsafe { raw.global(code.raw, symbol) })?;
            code.variable(address, len).map(Arc::new).ok_or_else(|| {
                driver.note(Error::unsupported(format!("`{name}`, an alias of a variable in use,")))
            })
        })?;
        let origin = Origin::Global(Arc::<Variable>::clone(variable));
        let allocation =
            Allocation::new(&self.device, Address::Device(variable.address), variable.len, origin);
        View::<u8>::new(allocation, 0, variable.len).cast()
    }

    /// Blocks until the device's enqueued work has finished, and unloads the module. Dropping the
    /// module unloads it too, without blocking.
    ///
    /// # Errors
    /// If a clone, a cache, a kernel or a variable's view still refers to the module. The error
    /// holds the module.
    #[doc(alias = "cuModuleUnload")]
    pub fn unload(self) -> Result<(), Refused<Self>> {
        let (loaded, device) = (&self.loaded, self.device.clone());
        let wait = || {
            device.context().check()?;
            let holder = if Arc::strong_count(loaded) > 1 {
                "a clone or a cache has it".to_owned()
            } else if let Some(kernel) = loaded.kernels.values().find(|kernel| kernel.has_clones())
            {
                format!("its kernel `{}` has a handle", kernel.name())
            } else if loaded.globals.values().any(|variable| Arc::strong_count(variable) > 1) {
                "one of its variables has a view".to_owned()
            } else {
                return device.context().queued_work().wait();
            };
            Err(device
                .context()
                .note(Error::invalid(format!("cannot unload a module while {holder}"))))
        };
        if let Err(error) = wait() {
            return Err(Refused { error, value: self });
        }
        drop(self);
        device.context().reclaimer.sweep(Some(Frees::Other));
        Ok(())
    }
}

/// A backend that lists no symbols is asked for the name as it stands.
fn resolve<'a>(what: &str, names: &'a Names, name: &'a str) -> Result<&'a str> {
    let some = |names: &[&str]| match names.len().checked_sub(LISTED).filter(|&more| more > 0) {
        Some(more) => format!("{}, and {more} more", names[..LISTED].join(", ")),
        None => names.join(", "),
    };
    let message = match &names.find(name)[..] {
        [(symbol, _)] => return Ok(symbol),
        [] if names.is_empty() => return Ok(name),
        [] => format!("the module has no {what} `{name}`\n  it has: {}", some(&names.list())),
        several => {
            let several: Vec<&str> = several.iter().map(|&(_, full)| full).collect();
            format!("`{name}` names more than one {what}\n  choose from: {}", some(&several))
        }
    };
    let error = Error::new(ErrorKind::NotFound, message);
    let remedy =
        "a template's instance is named when compiling, with `CompileOptions::instantiate`";
    Err(if name.contains('<') { error.with_remedy(remedy) } else { error })
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:?} on {})", self.kernel_names(), self.device().info())
    }
}
