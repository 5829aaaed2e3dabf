//! What only an NVIDIA GPU does. What every backend does is in `gpu-conformance`.
#![allow(clippy::unwrap_used)]

mod context;
mod floats;
mod hopper;
mod kernels;
mod virtual_memory;

use gpu_core::{Backend, CompileOptions, Kernel, Stream};

fn stream() -> Stream {
    gpu_cuda::CudaBackend::new().open(0).unwrap().stream().unwrap()
}

fn kernel(stream: &Stream, source: &str, name: &str) -> Kernel {
    stream.device().compile(source).unwrap().kernel(name).unwrap()
}

/// The GPU's own target, and an old one, for which the built-in headers use no recent instruction.
fn both_targets() -> [CompileOptions; 2] {
    [CompileOptions::new(), CompileOptions::new().target("compute_75")]
}
