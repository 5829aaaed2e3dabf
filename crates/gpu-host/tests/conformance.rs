//! The conformance suite on the CPU.

use gpu_core::Backend;

gpu_conformance::suite! {
    device = gpu_host::HostBackend::new().open(0),
    second_device = gpu_host::new_device(),
}
