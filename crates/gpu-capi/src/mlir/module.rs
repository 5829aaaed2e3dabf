//! Modules. LLVM 19 and 20 load and unload one around every launch, so unloaded ones are kept.

use std::collections::VecDeque;
use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

use streamexec::{Kernel, Module, ModuleSpec, Result};

use super::device::Slot;
use super::{report, take};
use crate::lock;
use crate::values::{image_len, object, text};

const SPARE_MODULES: usize = 32;

static SPARE: Mutex<VecDeque<Box<Loaded>>> = Mutex::new(VecDeque::new());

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
        let (device, mut modules) = (Slot::current()?.stream.device(), lock(&self.modules));
        if let Some(module) = modules.iter().find(|module| module.device() == device) {
            return call(module);
        }
        // SAFETY: the caller's promise.
        let module = device.load_spec(&unsafe { ModuleSpec::new().image(self.image.clone()) })?;
        let outcome = call(&module);
        modules.push(module);
        outcome
    }
}

/// # Safety
/// The pointer is null, or a compiler's output of that length.
unsafe fn load(image: *const c_void, len: usize) -> Result<*mut Loaded> {
    // SAFETY: the caller's promise.
    unsafe {
        let image = image.cast::<u8>();
        let image = object(image, "image").map(|_| std::slice::from_raw_parts(image, len))?;
        let mut spare = lock(&SPARE);
        let kept = spare.iter().position(|loaded| loaded.image == image);
        let kept = kept.and_then(|index| spare.remove(index));
        drop(spare);
        let new = || Box::new(Loaded { image: image.to_vec(), modules: Mutex::default() });
        let loaded = kept.unwrap_or_else(new);
        loaded.on_current_device(|_| Ok(()))?;
        Ok(Box::into_raw(loaded))
    }
}

/// Loads a cubin, a fatbin, a code object, a bundle or a host library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleLoad(image: *const c_void, len: usize) -> *mut Loaded {
    // SAFETY: the crate's contract.
    report("mgpuModuleLoad", || unsafe { load(image, len) })
}

/// Loads PTX that ends in NUL. The driver compiles it at its own default level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleLoadJIT(image: *const c_void, _level: c_int) -> *mut Loaded {
    // SAFETY: the crate's contract.
    report("mgpuModuleLoadJIT", || unsafe { load(image, image_len(image)?) })
}

/// Gives up a module. Kernels that are queued still run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleUnload(module: *mut Loaded) {
    report("mgpuModuleUnload", || {
        // SAFETY: the crate's contract.
        let Some(loaded) = (unsafe { take(module) }) else { return Ok(()) };
        // Loading again must give variables their first values.
        if lock(&loaded.modules).iter().all(|module| module.global_names().is_empty()) {
            let mut spare = lock(&SPARE);
            spare.truncate(SPARE_MODULES - 1);
            spare.push_front(loaded);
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
    // SAFETY: the crate's contract. A lent kernel stays where it is until its module is dropped.
    report("mgpuModuleGetFunction", || unsafe {
        let (loaded, name) = (object(module, "module")?, text(name, "kernel's name")?);
        loaded.on_current_device(|module| module.kernel_ref(name).map(std::ptr::from_ref))
    })
}
