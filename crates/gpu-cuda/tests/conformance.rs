//! The conformance suite on the first NVIDIA GPU.

use gpu_core::Backend;
use gpu_cuda::CudaBackend;

gpu_conformance::suite! {
    device = CudaBackend::new().open(0),
    second_device = gpu_host::new_device(),
    ignore = "needs an NVIDIA GPU",
}
