//! The suite that every backend runs.

use gpu_core::Backend;

gpu_conformance::suite! {
    device = gpu_hip::HipBackend::new().open(0),
    ignore = "needs an AMD GPU",
}
