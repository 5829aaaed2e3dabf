//! Loading code, and finding its kernels and globals.

use std::ptr::null_mut;

use gpu_backend_kit::{ModuleImage, c_symbol};
use gpu_core::backend::{LoadedModule, RawKernel, RawModule};
use gpu_core::{DevicePtr, KernelInfo, Result};
use gpu_image::Format;
use hip_sys::runtime::{Runtime, hipError_t, hipFunction_attribute as A};

use super::{HipDevice, memory};

impl HipDevice {
    /// # Safety
    /// As for `RawDevice::load_module`.
    pub(super) unsafe fn load(&self, image: &[u8]) -> Result<LoadedModule> {
        let image = ModuleImage::new(image, &[Format::CodeObject, Format::OffloadBundle])
            .map_err(|error| self.context.on_device(error))?;
        let (targets, gpu, version) = (image.targets(), &self.target, self.driver().version);
        let what = format_args!("load code for [{targets}] on {gpu} with HIP {version}");
        let mut module = null_mut();
        // SAFETY: the image is whole, and is kept for as long as the module.
        let code = self
            .context
            .relaxed(|hip| unsafe { (hip.hipModuleLoadData)(&mut module, image.as_ptr()) });
        self.context.check(what, code)?;
        Ok(self.modules.add(RawModule::from_ptr(module), image, |image| image))
    }

    /// # Safety
    /// As for `RawDevice::unload_module`.
    pub(super) unsafe fn unload(&self, module: RawModule) -> Result<()> {
        let image = self.modules.remove(module);
        // SAFETY: the module is live and unused.
        let code = self.context.relaxed(|hip| unsafe { (hip.hipModuleUnload)(module.as_ptr()) });
        if code != hipError_t::hipSuccess {
            // The runtime may still read it.
            std::mem::forget(image);
        }
        self.context.check("unload a module", code)
    }

    /// # Safety
    /// The module is live.
    pub(super) unsafe fn find_kernel(
        &self,
        module: RawModule,
        symbol: &str,
    ) -> Result<(RawKernel, KernelInfo)> {
        let (what, name) = (format_args!("load kernel `{symbol}`"), c_symbol(symbol)?);
        let mut kernel = null_mut();
        // SAFETY: the module is live, and it writes one handle.
        self.context.call(what, |hip| unsafe {
            (hip.hipModuleGetFunction)(&mut kernel, module.as_ptr(), name.as_ptr())
        })?;
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the kernel is live, and it writes one integer.
            let code = self
                .context
                .run(|hip| unsafe { (hip.hipFuncGetAttribute)(&mut value, attribute, kernel) });
            self.context.check(what, code).map(|()| value.try_into().unwrap_or(0))
        };

        let mut info = KernelInfo::new(get(A::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?);
        info.registers = Some(get(A::HIP_FUNC_ATTRIBUTE_NUM_REGS)?);
        info.static_shared_memory = get(A::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        // All of it can be had without asking.
        info.max_dynamic_shared_memory =
            self.info.max_shared_memory.saturating_sub(info.static_shared_memory);
        info.params = self.modules.params(module, symbol);
        Ok((RawKernel::from_ptr(kernel), info))
    }

    /// # Safety
    /// The module is live.
    pub(super) unsafe fn find_global(
        &self,
        module: RawModule,
        symbol: &str,
    ) -> Result<(DevicePtr, usize)> {
        let find = self.driver().optional("a global variable", Runtime::hipModuleGetGlobal)?;
        let (name, mut start, mut size) = (c_symbol(symbol)?, null_mut(), 0);
        // SAFETY: the module is live, and it writes a pointer and a size.
        self.context.call(format_args!("find global `{symbol}`"), |_| unsafe {
            find(&mut start, &mut size, module.as_ptr(), name.as_ptr())
        })?;
        Ok((memory::address(start), size))
    }
}
