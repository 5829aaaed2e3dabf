//! Loading code, and finding its kernels and globals.

use std::collections::HashSet;
use std::ffi::{CStr, c_int};
use std::ptr::{null_mut, without_provenance_mut};

use cuda_driver_sys::driver::{
    self as sys, CUfunction, CUfunction_attribute as A, CUjit_option, CUresult,
};
use gpu_backend_kit::{ModuleImage, c_symbol};
use gpu_core::backend::{LoadedModule, RawKernel, RawModule};
use gpu_core::{DevicePtr, KernelInfo, Param, ParamKind, Result};
use gpu_image::Format;

use super::CudaDevice;

impl CudaDevice {
    /// # Safety
    /// As for `RawDevice::load_module`.
    pub(super) unsafe fn load(&self, image: &[u8]) -> Result<LoadedModule> {
        let image = ModuleImage::new(image, &[Format::Ptx, Format::Cubin, Format::Fatbin])
            .map_err(|error| self.context.on_device(error))?;
        // The parameters are still read from the PTX, which tells more about them.
        let linked = self.link_with_waits(&image);
        let loaded = linked.as_ref().unwrap_or(&image);
        let (data, mut module) = (loaded.as_ptr(), null_mut());
        let mut log = Vec::new();
        let code = match self.driver().table.cuModuleLoadDataEx() {
            Ok(load) if loaded.codes().iter().any(|code| code.format == Format::Ptx) => {
                log.resize(16 << 10, 0u8);
                let mut names = [
                    CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
                    CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                ];
                let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
                // SAFETY: the image is whole, and the log is as long as the driver is told.
                self.context.relaxed(|_| unsafe {
                    load(&mut module, data, 2, names.as_mut_ptr(), values.as_mut_ptr())
                })
            }
            // SAFETY: the image is whole.
            _ => self.context.relaxed(|cu| unsafe { (cu.cuModuleLoadData)(&mut module, data) }),
        };
        if code == CUresult::CUDA_SUCCESS {
            // Of a container's entries, only the driver knows which one it has chosen.
            let kernels = || loaded.codes().iter().flat_map(|code| &code.kernels);
            let mut waiting: HashSet<_> = kernels().map(|it| it.symbol.clone()).collect();
            kernels().filter(|it| !it.waits_at_start).for_each(|it| _ = waiting.remove(&it.symbol));
            waiting.retain(|_| loaded.codes().iter().all(|code| code.format != Format::Opaque));
            return Ok(self.modules.add(RawModule::from_ptr(module), image, |_| waiting));
        }

        let targets = image.targets();
        let (gpu, version) = (&self.info.target, self.driver().version);
        let what = format!("load code for [{targets}] on {gpu} with a CUDA {version} driver");
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        let error = self.context.error(&what, code);
        let message = format!("{}\n{log}", error.message());
        Err(error.with_message(message.trim_end()))
    }

    /// # Safety
    /// As for `RawDevice::unload_module`.
    pub(super) unsafe fn unload(&self, module: RawModule) -> Result<()> {
        self.modules.remove(module);
        // SAFETY: the module is live and unused.
        self.context
            .call_relaxed("unload a module", |cu| unsafe { (cu.cuModuleUnload)(module.as_ptr()) })
    }

    /// # Safety
    /// The module is live.
    pub(super) unsafe fn find_kernel(
        &self,
        module: RawModule,
        symbol: &str,
    ) -> Result<(RawKernel, KernelInfo)> {
        let (name, mut kernel) = (c_symbol(symbol)?, null_mut());
        // SAFETY: the module is live, and it writes one handle.
        self.context.call_relaxed(format_args!("load kernel `{symbol}`"), |cu| unsafe {
            (cu.cuModuleGetFunction)(&mut kernel, module.as_ptr(), name.as_ptr())
        })?;
        let get = |attribute| -> Result<u32> {
            let mut value = 0;
            // SAFETY: the kernel is live, and it writes one integer.
            self.context.call(format_args!("read the limits of `{symbol}`"), |cu| unsafe {
                (cu.cuFuncGetAttribute)(&mut value, attribute, kernel)
            })?;
            Ok(value.try_into().unwrap_or(0))
        };

        let mut info = KernelInfo::new(get(A::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?);
        info.registers = Some(get(A::CU_FUNC_ATTRIBUTE_NUM_REGS)?);
        info.static_shared_memory = get(A::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let available = self.info.max_shared_memory.saturating_sub(info.static_shared_memory);
        info.max_dynamic_shared_memory = available;
        if let Ok(set) = self.driver().table.cuFuncSetAttribute() {
            let limit = A::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the kernel is live.
            match self.context.run(|_| unsafe { set(kernel, limit, available as c_int) }) {
                CUresult::CUDA_ERROR_INVALID_VALUE => info.max_dynamic_shared_memory = get(limit)?,
                code => self.context.check("raise a kernel's shared-memory limit", code)?,
            }
        }

        info.waits_at_start =
            self.modules.with_kept(module, |it| it.contains(symbol)) == Some(true);
        let from_image = self.modules.params(module, symbol);
        // SAFETY: the kernel is live.
        info.params = from_image.or_else(|| unsafe { self.ask_parameters(kernel) });
        Ok((RawKernel::from_ptr(kernel), info))
    }

    /// Drivers from 12.4 on tell each parameter's size, and refuse the index after the last.
    unsafe fn ask_parameters(&self, kernel: CUfunction) -> Option<Vec<Param>> {
        /// Parameters take at most this many bytes, and so are at most this many.
        const MAX_PARAMS: usize = 32_764;
        let ask = self.driver().table.cuFuncGetParamInfo().ok()?;
        let mut params = Vec::new();
        for index in 0..=MAX_PARAMS {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the kernel is live, and it writes two sizes.
            match self.context.run(|_| unsafe { ask(kernel, index, &mut offset, &mut size) }) {
                CUresult::CUDA_SUCCESS => params.push(Param::new(size as u32, ParamKind::Bytes)),
                CUresult::CUDA_ERROR_INVALID_VALUE => return Some(params),
                _ => break,
            }
        }
        None
    }

    /// # Safety
    /// The module is live.
    pub(super) unsafe fn find_global(
        &self,
        module: RawModule,
        symbol: &str,
    ) -> Result<(DevicePtr, usize)> {
        let find =
            self.driver().optional("a global variable", sys::Driver::cuModuleGetGlobal_v2)?;
        let (name, mut address, mut size) = (c_symbol(symbol)?, 0, 0);
        // SAFETY: the module is live, and it writes an address and a size.
        self.context.call_relaxed(format_args!("find global `{symbol}`"), |_| unsafe {
            find(&mut address, &mut size, module.as_ptr(), name.as_ptr())
        })?;
        Ok((DevicePtr(address), size))
    }
}
