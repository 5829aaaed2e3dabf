//! All the modules of one device.

use std::sync::{Arc, OnceLock, Weak};

use bytemuck::Pod;

use super::lent::Lent;
use super::loaded::Loaded;
use crate::device::{Attachment, Slot};
use crate::sync::Mutex;
use crate::{Device, Error, ErrorKind, Module, ModuleCache, Result, View};

#[derive(Default)]
pub(super) struct Registry {
    loaded: Mutex<Vec<Weak<Loaded>>>,
    cache: OnceLock<Lent<ModuleCache>>,
}

impl Attachment for Registry {
    const SLOT: Slot = Slot::Modules;

    fn new(_: &Device) -> Self {
        Self::default()
    }
}

impl Registry {
    pub(super) fn add(&self, module: &Arc<Loaded>) {
        let mut loaded = self.loaded.lock();
        if loaded.len() == loaded.capacity() {
            loaded.retain(|known| known.strong_count() > 0);
            let len = loaded.len();
            loaded.reserve(len);
        }
        loaded.push(Arc::downgrade(module));
    }
}

/// All of a device's modules.
impl Device {
    /// The device's own module cache, which all libraries in the process share.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// use gpu_core::ModuleSpec;
    ///
    /// static KERNELS: ModuleSpec = ModuleSpec::from_source("__global__ void nothing() {}");
    ///
    /// let kernel = device.modules().kernel(&KERNELS, "nothing")?;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[inline]
    pub fn modules(&self) -> &ModuleCache {
        // SAFETY: it is reached only here, through a handle of the device.
        self.attachment::<Registry>()
            .cache
            .get_or_init(|| unsafe { Lent::new(ModuleCache::new(self)) })
    }

    /// Finds a variable in whichever [`Module`] of this device has it, other than
    /// [private](crate::ModuleSpec::private) ones. See [`Module::global`].
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if no loaded module has the variable, or more than one
    /// does.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let _module = device.compile("__device__ int length;")?;
    /// assert_eq!(device.global::<i32>("length")?.len(), 1);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cudaGetSymbolAddress")]
    pub fn global<T: Pod>(&self, name: &str) -> Result<View<T>> {
        self.context().check()?;
        let all = self.attachment::<Registry>().loaded.lock().clone();
        let mut found = Vec::new();
        for loaded in all.iter().filter_map(Weak::upgrade) {
            match (Module { device: self.clone(), loaded }).global::<u8>(name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => found.push(outcome?),
            }
        }
        let error = match &found[..] {
            [variable] => return variable.cast(),
            [] => Error::new(
                ErrorKind::NotFound,
                format!("no loaded module has one variable `{name}`"),
            ),
            several => {
                let message = format!("{} loaded modules have a variable `{name}`", several.len());
                Error::new(ErrorKind::NotFound, message).with_remedy("use `Module::global`")
            }
        };
        Err(self.context().note(error))
    }
}
