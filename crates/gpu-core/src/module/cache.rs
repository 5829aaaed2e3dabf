//! Loads each module once, and finds it again with no lock.

use std::fmt;

use super::grow_map::GrowMap;
use super::lent::{Lent, OnDevice};
use super::spec::content_digest;
use crate::value::Digest;
use crate::{Device, Kernel, Module, ModuleSpec, Result};

/// Modules on one device, each loaded once however many threads ask at the same time.
///
/// Every device has one, [`Device::modules`], that lasts as long as it does. Make another for
/// modules that should go sooner: dropping a cache unloads all that has no other handle.
///
/// It displays as a list of what it holds.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// use gpu_core::{ModuleCache, ModuleSpec};
///
/// static KERNELS: ModuleSpec = ModuleSpec::from_source("__global__ void nothing() {}");
///
/// let cache = ModuleCache::new(&device);
/// assert!(std::ptr::eq(cache.module(&KERNELS)?, cache.module(&KERNELS)?));
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub struct ModuleCache {
    device: Device,
    by_content: GrowMap<Digest, Entry>,
    /// By address, and length if the caller knows it.
    by_address: GrowMap<(usize, Option<usize>), Lent<Module>>,
}

struct Entry {
    module: Lent<Module>,
    form: String,
    is_private: bool,
}

impl ModuleCache {
    /// An empty cache.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            by_content: GrowMap::default(),
            by_address: GrowMap::default(),
        }
    }

    /// The device that it loads on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The module for a spec. Specs with the same content share one, and so share its variables.
    /// Files that a source includes are read only the first time.
    ///
    /// # Errors
    /// As for [`Device::load_spec`]. A failure is not cached.
    #[inline]
    pub fn module(&self, spec: &ModuleSpec) -> Result<&Module> {
        self.device.context().check()?;
        match self.by_content.get(spec.digest()) {
            Some(entry) => Ok(&entry.module),
            None => self.add(*spec.digest(), spec.is_private, &|| self.device.load_best(spec)),
        }
    }

    /// A kernel of that [`module`](Self::module).
    ///
    /// # Errors
    /// As for `module` and for [`Module::kernel`].
    #[inline]
    pub fn kernel(&self, spec: &ModuleSpec, name: &str) -> Result<&Kernel> {
        self.module(spec)?.kernel_ref(name)
    }

    /// The module for an image that is part of the program. It is known again by its address.
    ///
    /// # Safety
    /// As for [`Device::load`].
    #[inline]
    pub unsafe fn module_static(&self, image: &'static [u8]) -> Result<&Module> {
        // SAFETY: the caller vouches for the image, which never changes.
        unsafe { self.by_address(image.as_ptr(), Some(image.len()), || Ok(image.len())) }
    }

    /// The module for the image at an address. `len` is called only if the address is new.
    ///
    /// # Safety
    /// As for [`Device::load`]. That many bytes can be read there during the call, and this cache is
    /// never given the address of another image at the same place.
    #[inline]
    pub unsafe fn module_at(
        &self,
        image: *const u8,
        len: impl FnOnce() -> Result<usize>,
    ) -> Result<&Module> {
        // SAFETY: the caller vouches for the image, and never gives this address for another.
        unsafe { self.by_address(image, None, len) }
    }

    /// Each module that it has loaded, other than [private](ModuleSpec::private) ones, in no
    /// particular order.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.by_content.values().filter(|entry| !entry.is_private).map(|entry| &*entry.module)
    }

    /// # Safety
    /// As for [`module_at`](Self::module_at).
    #[inline]
    unsafe fn by_address(
        &self,
        image: *const u8,
        known_len: Option<usize>,
        len: impl FnOnce() -> Result<usize>,
    ) -> Result<&Module> {
        self.device.context().check()?;
        let key = (image.addr(), known_len);
        if let Some(module) = self.by_address.get(&key) {
            return Ok(module);
        }
        let make = || {
            // SAFETY: the caller vouches for the range and for the code in it. This cache's handle
            // of the device outlasts every use of what it holds.
            unsafe {
                let bytes = std::slice::from_raw_parts(image, len()?);
                let load = || self.device.load_best(&ModuleSpec::new().image(bytes.to_vec()));
                Ok(Lent::new(self.add(content_digest(&[bytes], None), false, &load)?.clone()))
            }
        };
        self.by_address.get_or_make(key, make).map(|module| &**module)
    }

    #[cold]
    fn add(
        &self,
        digest: Digest,
        is_private: bool,
        load: &dyn Fn() -> Result<(Module, String)>,
    ) -> Result<&Module> {
        let make = || {
            let (module, form) = load()?;
            // SAFETY: this cache's handle of the device outlasts every use of what it holds.
            Ok(Entry { module: unsafe { Lent::new(module) }, form, is_private })
        };
        Ok(&self.by_content.get_or_make(digest, make)?.module)
    }
}

impl OnDevice for ModuleCache {
    fn into_device(self) -> Device {
        self.device
    }

    fn device_field(&self) -> &Device {
        &self.device
    }
}

impl fmt::Display for ModuleCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line =
            |entry: &Entry| format!("{}: {}", entry.form, entry.module.kernel_names().join(", "));
        let mut lines: Vec<_> = self.by_content.values().map(line).collect();
        lines.sort();
        let plural = if lines.len() == 1 { "" } else { "s" };
        write!(f, "{} module{plural} on {}", lines.len(), self.device.info())?;
        lines.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl fmt::Debug for ModuleCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModuleCache({self})")
    }
}
