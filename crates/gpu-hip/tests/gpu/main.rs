//! What the conformance suite leaves open, on the first AMD GPU.
#![allow(clippy::unwrap_used)]

mod abilities;
mod graphs;
mod headers;

use gpu_core::{Backend, Device};
use gpu_hip::HipBackend;

fn device() -> Device {
    HipBackend::new().open(0).unwrap()
}
