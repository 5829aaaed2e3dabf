//! Modules. Code from LLVM 19 and 20 loads and unloads a module around every launch, so recently
//! unloaded ones are cached.

use std::collections::VecDeque;
use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

use streamexec::{Kernel, Module, ModuleSpec, Result};

use super::device::DeviceState;
use super::{report, take};
use crate::lock;
use crate::values::{image_len, object, text};

const MAX_CACHED_MODULES: usize = 32;

static CACHED: Mutex<VecDeque<Box<Loaded>>> = Mutex::new(VecDeque::new());

/// An image, and its module on each device that has asked for it.
#[derive(Debug)]
pub struct Loaded {
    image: Vec<u8>,
    modules: Mutex<Vec<Module>>,
}

impl Loaded {
    /// # Safety
    /// The image is a compiler's output.
    unsafe fn on_current_device<T>(&self, call: impl FnOnce(&Module) -> Result<T>) -> Result<T> {
        let (device, mut modules) = (DeviceState::current()?.stream.device(), lock(&self.modules));
        if let Some(module) = modules.iter().find(|module| module.device() == device) {
            return call(module);
        }
        // SAFETY: the caller guarantees that the image is a compiler's output.
        let module = device.load_spec(&unsafe { ModuleSpec::new().image(self.image.clone()) })?;
        let outcome = call(&module);
        modules.push(module);
        outcome
    }
}

/// # Safety
/// The pointer is null, or a compiler's output of that length.
unsafe fn load(image: *const c_void, len: usize) -> Result<*mut Loaded> {
    // SAFETY: `object` refuses null, and the caller guarantees `len` bytes of a compiler's output.
    unsafe {
        let image = image.cast::<u8>();
        let image = object(image, "image").map(|_| std::slice::from_raw_parts(image, len))?;
        let mut cached = lock(&CACHED);
        let kept = cached.iter().position(|loaded| loaded.image == image);
        let kept = kept.and_then(|index| cached.remove(index));
        drop(cached);
        let new = || Box::new(Loaded { image: image.to_vec(), modules: Mutex::default() });
        let loaded = kept.unwrap_or_else(new);
        loaded.on_current_device(|_| Ok(()))?;
        Ok(Box::into_raw(loaded))
    }
}

/// Loads a cubin, a fatbin, a code object, a bundle or a host library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleLoad(image: *const c_void, len: usize) -> *mut Loaded {
    // SAFETY: the C caller passes null, or a complete image of `len` bytes.
    report("mgpuModuleLoad", || unsafe { load(image, len) })
}

/// Loads PTX that ends in NUL. The driver compiles it at its own default level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleLoadJIT(image: *const c_void, _level: c_int) -> *mut Loaded {
    // SAFETY: the C caller passes null, or complete PTX that ends in NUL.
    report("mgpuModuleLoadJIT", || unsafe { load(image, image_len(image)?) })
}

/// Unloads a module. Its kernels that are already enqueued still run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleUnload(module: *mut Loaded) {
    report("mgpuModuleUnload", || {
        // SAFETY: the C caller passes null, or a module from `load` that it does not use again.
        let Some(loaded) = (unsafe { take(module) }) else { return Ok(()) };
        // A module with variables is not cached, because loading it again must reset them.
        if lock(&loaded.modules).iter().all(|module| module.global_names().is_empty()) {
            let mut cached = lock(&CACHED);
            cached.truncate(MAX_CACHED_MODULES - 1);
            cached.push_front(loaded);
        }
        Ok(())
    });
}

/// Finds a kernel, for this thread's device. The handle lasts as long as the module's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleGetFunction(
    module: *mut Loaded,
    name: *const c_char,
) -> *const Kernel {
    // SAFETY: the C caller passes a live module and a C string. `kernel_ref` returns a reference
    // that does not move until its module is dropped.
    report("mgpuModuleGetFunction", || unsafe {
        let (loaded, name) = (object(module, "module")?, text(name, "kernel's name")?);
        loaded.on_current_device(|module| module.kernel_ref(name).map(std::ptr::from_ref))
    })
}
