//! Compiles PTX with the driver's linker, which unlike its loader shows the machine code.

use std::ptr::null_mut;

use cuda_driver_sys::driver::{CUjitInputType, CUresult};
use gpu_backend_kit::ModuleImage;
use gpu_image::Format;

use super::CudaDevice;

impl CudaDevice {
    /// Compiles PTX with a wait at the start of each kernel, for dependent launch. If anything
    /// fails it returns `None`, and loading the PTX as it is then works or tells why not.
    pub(super) fn link_with_waits(&self, ptx: &ModuleImage) -> Option<ModuleImage> {
        let table = Some(&self.driver().table).filter(|_| self.has_dependent_launch)?;
        let (create, add) = (table.cuLinkCreate_v2().ok()?, table.cuLinkAddData_v2().ok()?);
        let (complete, destroy) = (table.cuLinkComplete().ok()?, table.cuLinkDestroy().ok()?);
        let (mut text, mut cubin) = (gpu_image::with_initial_waits(ptx.padded_bytes())?, None);
        // SAFETY: the text ends in a NUL. The cubin belongs to the link, and is copied before that
        // is destroyed.
        self.context.relaxed(|_| unsafe {
            let (mut link, mut start, mut len) = (null_mut(), null_mut(), 0);
            let (kind, ok) = (CUjitInputType::CU_JIT_INPUT_PTX, CUresult::CUDA_SUCCESS);
            let created = create(0, null_mut(), null_mut(), &mut link);
            if created != ok {
                return created;
            }
            let (data, name) = (text.as_mut_ptr().cast(), c"module.ptx".as_ptr());
            if add(link, kind, data, text.len(), name, 0, null_mut(), null_mut()) == ok
                && complete(link, &mut start, &mut len) == ok
            {
                let bytes = std::slice::from_raw_parts(start.cast(), len);
                cubin = ModuleImage::new(bytes, &[Format::Cubin]).ok();
            }
            destroy(link)
        });
        // The linker drops variables that no kernel uses, and the host may want those.
        let (given, linked) = (ptx.codes().first()?, cubin.as_ref()?.codes().first()?);
        let is_kept =
            |it: &gpu_image::Global| linked.globals.iter().any(|kept| kept.symbol == it.symbol);
        let is_whole =
            linked.kernels.len() >= given.kernels.len() && given.globals.iter().all(is_kept);
        cubin.filter(|_| is_whole)
    }
}
