//! A module on a device.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::Code;
use super::names::Names;
use crate::memory::{Address, Allocation, Origin};
use crate::sync::Mutex;
use crate::{CompileOptions, Device, Error, ErrorKind, Image, Kernel, Result, View};

/// How many names an error lists.
const LISTED: usize = 20;

/// Compiled code on a device. It is unloaded once it, its kernels and its variables are all
/// dropped, and the work queued until then has finished.
#[derive(Clone)]
pub struct Module(Arc<Inner>);

struct Inner {
    code: Arc<Code>,
    log: String,
    instantiations: Vec<(String, String)>,
    kernel_names: Names,
    global_names: Names,
    /// By the name that was asked for.
    kernels: Mutex<HashMap<String, Kernel>>,
    /// By symbol, so that all views of a variable are ordered with each other.
    globals: Mutex<HashMap<String, View<u8>>>,
}

/// Compiling and loading.
impl Device {
    /// Compiles CUDA C++ for this device, and loads it.
    pub fn compile(&self, source: &str) -> Result<Module> {
        self.compile_with(source, &CompileOptions::new())
    }

    /// Like [`compile`](Self::compile), with options.
    pub fn compile_with(&self, source: &str, options: &CompileOptions) -> Result<Module> {
        let image = self.driver().call(|raw| raw.compile(source, options))?;
        // SAFETY: it is the compiler's own output, which by its contract runs nothing on loading.
        unsafe { self.load(&image) }
    }

    /// Loads compiled code.
    ///
    /// # Safety
    /// The image is a compiler's whole and unchanged output, and any code that it runs on loading
    /// is sound.
    pub unsafe fn load(&self, image: &Image) -> Result<Module> {
        let loaded = self.driver().call(|raw| match image.bytes.is_empty() {
            true => Err(Error::new(ErrorKind::InvalidImage, "the image is empty")),
            // SAFETY: the caller's promise.
            false => unsafe { raw.load_module(&image.bytes) },
        })?;
        Ok(Module(Arc::new(Inner {
            code: Arc::new(Code { device: self.clone(), raw: loaded.handle }),
            log: image.log.clone(),
            instantiations: image.instantiations.clone(),
            kernel_names: Names::new(loaded.kernels),
            global_names: Names::new(loaded.globals),
            kernels: Mutex::default(),
            globals: Mutex::default(),
        })))
    }
}

impl Module {
    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.code.device
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// A name for each kernel, sorted.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.0.kernel_names.list()
    }

    /// Finds a kernel by its name in the source, `extern "C"` or not, or by its symbol.
    ///
    /// Namespaces, template arguments and parameter types are needed only to tell kernels apart:
    /// `scale`, `ns::scale<float>` and `ns::scale<float>(float*)` can all name the same one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (code, driver) = (&self.0.code, self.device().driver());
        driver.check()?;
        if let Some(kernel) = self.0.kernels.lock().get(name) {
            return Ok(kernel.clone());
        }
        let instantiated = self.0.instantiations.iter().find(|(spelled, _)| spelled == name);
        let symbol = match instantiated {
            Some((_, symbol)) => symbol,
            None => driver.noted(resolve("kernel", &self.0.kernel_names, name))?,
        };
        // SAFETY: `code` keeps the module loaded.
        let (raw, info) = driver.call(|raw| unsafe { raw.kernel(code.raw, symbol) })?;
        let kernel = Kernel::new(code, name, raw, info);
        Ok(self.0.kernels.lock().entry(name.to_owned()).or_insert(kernel).clone())
    }

    /// Finds a `__device__` or `__constant__` variable, as elements of `T`.
    ///
    /// A launch on another stream is ordered with copies to and from it only if the launch names
    /// it, with [`Reads`](crate::Reads) or [`Writes`](crate::Writes).
    pub fn global<T: Pod>(&self, name: &str) -> Result<View<T>> {
        let (code, device) = (&self.0.code, self.device());
        let symbol = device.driver().call(|_| resolve("variable", &self.0.global_names, name))?;
        let known = self.0.globals.lock().get(symbol).cloned();
        let bytes = match known {
            Some(bytes) => bytes,
            None => {
                // SAFETY: `code` keeps the module loaded.
                let (address, len) =
                    device.driver().call(|raw| unsafe { raw.global(code.raw, symbol) })?;
                let (address, origin) =
                    (Address::Device(address), Origin::Global(Arc::clone(code)));
                let bytes = View::new(Allocation::new(device, address, origin), 0, len);
                self.0.globals.lock().entry(symbol.to_owned()).or_insert(bytes).clone()
            }
        };
        bytes.cast()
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
    Err(Error::new(ErrorKind::NotFound, message))
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:?} on {})", self.kernel_names(), self.device().info())
    }
}
