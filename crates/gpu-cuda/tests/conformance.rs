//! The conformance suite on the first NVIDIA GPU.

use gpu_conformance::Ability;
use gpu_core::Backend;
use gpu_cuda::CudaBackend;

gpu_conformance::suite! {
    device = CudaBackend::new().open(0),
    second_device = gpu_host::new_device(),
    // The second device is the CPU, which is no GPU's peer.
    requires = |ability| ability != Ability::PeerAccess,
    ignore = "needs an NVIDIA GPU",
}
