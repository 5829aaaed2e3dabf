//! The conformance suite on the first AMD GPU.

use gpu_core::Backend;

gpu_conformance::suite! {
    device = gpu_hip::HipBackend::new().open(0),
    second_device = gpu_host::new_device(),
    ignore = "needs an AMD GPU",
}
