//! Loading code, and finding its kernels and globals.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_driver_sys::driver::{
    self as sys, CUfunction, CUfunction_attribute as A, CUjit_option, CUmodule, CUresult,
};
use gpu_core::backend::{LoadedModule, RawKernel, RawModule};
use gpu_core::{DevicePtr, Error, ErrorKind, KernelInfo, Param, ParamKind, Result, bytemuck};
use gpu_image::{Code, Format};

use super::CudaDevice;

/// Each kernel's parameters by its symbol, where the image tells them.
type Parameters = HashMap<String, Option<Vec<Param>>>;

/// What the image of each loaded module told.
#[derive(Default)]
pub(super) struct Signatures(Mutex<HashMap<RawModule, Parameters>>);

impl Signatures {
    fn lock(&self) -> MutexGuard<'_, HashMap<RawModule, Parameters>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CudaDevice {
    /// # Safety
    /// As for `RawDevice::load_module`.
    pub(super) unsafe fn load(&self, image: &[u8]) -> Result<LoadedModule> {
        let image = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        let (format, codes) = inspect(image).map_err(|error| self.context.blame(error))?;
        // SAFETY: the caller vouches for the image.
        let handle = RawModule::from_ptr(unsafe { self.hand_to_driver(image, format, &codes) }?);
        self.signatures.lock().insert(handle, parameters(&codes));

        let mut module = LoadedModule::new(handle);
        module.kernels = distinct(codes.iter().flat_map(|c| &c.kernels).map(|k| &k.symbol));
        module.globals = distinct(codes.iter().flat_map(|c| &c.globals).map(|g| &g.symbol));
        Ok(module)
    }

    unsafe fn hand_to_driver(
        &self,
        image: &[u8],
        format: Format,
        codes: &[Code],
    ) -> Result<CUmodule> {
        // The driver reads binaries as aligned words, and PTX up to a NUL.
        let mut words = vec![0u64; image.len() / 8 + 1];
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..image.len()];
        bytes.copy_from_slice(image);
        if format == Format::Ptx {
            // The driver refuses all but ASCII, even in a comment.
            bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b' ');
        }
        let (data, mut module) = (words.as_ptr().cast::<c_void>(), null_mut());

        let mut log = Vec::new();
        let code = match self.driver().table.cuModuleLoadDataEx() {
            Ok(load) if codes.iter().any(|code| code.format == Format::Ptx) => {
                log.resize(16 << 10, 0u8);
                let mut names = [
                    CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
                    CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                ];
                let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len() - 1)];
                // SAFETY: the image is whole, and the log is as long as the driver is told.
                self.context.run(|_| unsafe {
                    load(&mut module, data, 2, names.as_mut_ptr(), values.as_mut_ptr())
                })
            }
            // SAFETY: the image is whole.
            _ => self.context.run(|cu| unsafe { (cu.cuModuleLoadData)(&mut module, data) }),
        };
        if code == CUresult::CUDA_SUCCESS {
            return Ok(module);
        }

        let targets = distinct(codes.iter().map(|code| &code.target)).join(", ");
        let (gpu, version) = (&self.info.target, self.driver().version);
        let what = format!("load code for [{targets}] on {gpu} with a CUDA {version} driver");
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        Err(with_log(self.context.failure(&what, code), &log))
    }

    /// # Safety
    /// As for `RawDevice::unload_module`.
    pub(super) unsafe fn unload(&self, module: RawModule) -> Result<()> {
        // First, because the driver may give the same handle to another thread's module.
        self.signatures.lock().remove(&module);
        // SAFETY: the module is live and unused.
        self.context.call("unload a module", |cu| unsafe { (cu.cuModuleUnload)(module.as_ptr()) })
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
        self.context.call(format_args!("load kernel `{symbol}`"), |cu| unsafe {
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
        let room = self.info.max_shared_memory.saturating_sub(info.static_shared_memory);
        info.max_dynamic_shared_memory = room;
        if let Ok(set) = self.driver().table.cuFuncSetAttribute() {
            let limit = A::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the kernel is live.
            match self.context.run(|_| unsafe { set(kernel, limit, room as c_int) }) {
                CUresult::CUDA_ERROR_INVALID_VALUE => info.max_dynamic_shared_memory = get(limit)?,
                code => self.context.check("raise a kernel's shared-memory limit", code)?,
            }
        }

        let told = self.signatures.lock().get(&module).and_then(|all| all.get(symbol)?.clone());
        // SAFETY: the kernel is live.
        info.params = told.or_else(|| unsafe { self.ask_parameters(kernel) });
        Ok((RawKernel::from_ptr(kernel), info))
    }

    /// Drivers from 12.4 on tell each parameter's size, and refuse the index after the last.
    unsafe fn ask_parameters(&self, kernel: CUfunction) -> Option<Vec<Param>> {
        /// Parameters take at most this many bytes, and so are at most this many.
        const MOST: usize = 32_764;
        let ask = self.driver().table.cuFuncGetParamInfo().ok()?;
        let mut params = Vec::new();
        for index in 0..=MOST {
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
        self.context.call(format_args!("find global `{symbol}`"), |_| unsafe {
            find(&mut address, &mut size, module.as_ptr(), name.as_ptr())
        })?;
        Ok((DevicePtr(address), size))
    }
}

/// Refuses what is not whole NVIDIA code: the driver takes no length, and would read past the end.
fn inspect(image: &[u8]) -> Result<(Format, Vec<Code>)> {
    let is_ours = |format| matches!(format, Format::Ptx | Format::Cubin | Format::Fatbin);
    let reason = match gpu_image::inspect(image) {
        Ok(contents) if is_ours(contents.format) => return Ok((contents.format, contents.images)),
        // The caller vouches for it, and the driver may know a form that is newer than the reader.
        Err(gpu_image::Error::Unsupported { format, .. }) if is_ours(format) => {
            return Ok((format, Vec::new()));
        }
        Ok(contents) => format!("its format is {}, not PTX, cubin or fatbin", contents.format),
        Err(error) => error.to_string(),
    };
    Err(Error::new(ErrorKind::InvalidImage, format!("cannot load the code: {reason}")))
}

/// The driver chooses among a fatbin's entries, so only what they all agree on is known.
fn parameters(codes: &[Code]) -> Parameters {
    let convert = |param: &gpu_image::Param| {
        let kind = match param.kind {
            gpu_image::ParamKind::Pointer => ParamKind::Pointer,
            gpu_image::ParamKind::Integer => ParamKind::Integer,
            gpu_image::ParamKind::Float => ParamKind::Float,
            _ => ParamKind::Bytes,
        };
        Param::new(param.size, kind)
    };
    let mut all = Parameters::new();
    for kernel in codes.iter().flat_map(|code| &code.kernels) {
        let params = kernel.params.as_ref().map(|params| params.iter().map(convert).collect());
        let known = all.entry(kernel.symbol.clone()).or_insert_with(|| params.clone());
        *known = known.take().zip(params).and_then(|(a, b)| agreement(&a, &b));
    }
    all
}

fn agreement(a: &[Param], b: &[Param]) -> Option<Vec<Param>> {
    let both = |(a, b): (&Param, &Param)| {
        let kind = if a.kind == b.kind { a.kind } else { ParamKind::Bytes };
        (a.size == b.size).then_some(Param::new(a.size, kind))
    };
    (a.len() == b.len()).then(|| a.iter().zip(b).map(both).collect())?
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

fn c_symbol(symbol: &str) -> Result<CString> {
    CString::new(symbol)
        .map_err(|_| Error::new(ErrorKind::NotFound, format!("no symbol is named {symbol:?}")))
}

/// The same error, with the log of the driver's PTX compiler under its first line.
fn with_log(error: Error, log: &str) -> Error {
    let (Some(code), Some(device)) = (error.code(), error.device()) else { return error };
    let logged = Error::new(error.kind(), format!("{}\n{log}", error.message()).trim_end())
        .with_code(&code.name, code.number)
        .on_device(device);
    error.remedy().into_iter().fold(logged, Error::with_remedy)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ptx(params: &str) -> Vec<Code> {
        let text =
            format!(".version 8.0 .target sm_90 .address_size 64 .entry k({params}) {{ ret; }}");
        inspect(text.as_bytes()).unwrap().1
    }

    #[test]
    fn entries_of_a_fatbin_give_only_the_parameters_that_they_agree_on() {
        let of = |a, b| parameters(&[ptx(a), ptx(b), ptx(a)].concat())["k"].clone();
        let one = |kind| Some(vec![Param::new(4, kind)]);
        assert_eq!(of(".param .f32 a", ".param .f32 a"), one(ParamKind::Float));
        assert_eq!(of(".param .f32 a", ".param .b8 a[4]"), one(ParamKind::Bytes));
        assert_eq!(of(".param .f32 a", ".param .f64 a"), None);
        assert_eq!(of(".param .f32 a", ""), None);
    }

    #[test]
    fn foreign_and_truncated_bytes_never_reach_the_driver() {
        for image in [&b""[..], b"__global__ void k() {}", b"\x7fELF\x02\x01\x01"] {
            assert_eq!(inspect(image).unwrap_err().kind(), ErrorKind::InvalidImage);
        }
    }
}
