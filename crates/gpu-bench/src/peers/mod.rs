//! The first NVIDIA GPU, opened by streamexec and by each peer, with the same kernels loaded.

pub(crate) mod bare;

use std::sync::Arc;

use anyhow::Result;
use bare::Bare;
use cudarc::driver::{CudaContext, CudaModule, CudaStream};
use cudarc::nvrtc::Ptx;
use gpu_core::{Backend, CompileOptions, Device, Module, Stream};
use gpu_cuda::CudaBackend;

pub(crate) struct Gpu {
    pub(crate) device: Device,
    pub(crate) stream: Stream,
    pub(crate) module: Module,
    pub(crate) cubin: Vec<u8>,
    pub(crate) bare: Bare,
    pub(crate) cudarc: Cudarc,
}

/// cudarc as it comes, on a stream of its own.
pub(crate) struct Cudarc {
    pub(crate) stream: Arc<CudaStream>,
    pub(crate) module: Arc<CudaModule>,
}

impl Gpu {
    pub(crate) fn open() -> Result<Self> {
        let backend = CudaBackend::new();
        let device = backend.open(0)?;
        let (source, target) = (include_str!("../kernels.cu"), &device.info().target);
        let image = backend.compile(source, target, &CompileOptions::new())?;
        // SAFETY: it is the compiler's output, made just now.
        let module = unsafe { device.load(&image) }?;
        let bare = Bare::open(&image.bytes)?;
        let context = CudaContext::new(0)?;
        let cudarc = Cudarc {
            stream: context.new_stream()?,
            module: context.load_module(Ptx::from_binary(image.bytes.clone()))?,
        };
        Ok(Self { stream: device.stream()?, device, module, cubin: image.bytes, bare, cudarc })
    }
}
