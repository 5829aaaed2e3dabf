//! The conformance suite on the first NVIDIA GPU.

use gpu_core::Backend;
use gpu_cuda::CudaBackend;

gpu_conformance::suite! {
    device = CudaBackend::new().open(0),
    ignore = "needs an NVIDIA GPU",
}
