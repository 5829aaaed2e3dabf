//! What the conformance suite leaves open, on the first AMD GPU.
#![allow(clippy::unwrap_used)]

mod abilities;
mod graphs;
mod headers;
#[path = "../../../gpu-cuda/tests/gpu/virtual_memory.rs"]
mod virtual_memory;

use gpu_core::{Backend, Device, Stream};
use gpu_hip::HipBackend;

fn device() -> Device {
    HipBackend::new().open(0).unwrap()
}

fn stream() -> Stream {
    device().stream().unwrap()
}
