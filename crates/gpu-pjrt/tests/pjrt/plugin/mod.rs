//! What the tests of the real plug-in share.

mod buffers;
mod format_1;
mod programs;
mod runs;
mod tables;

use std::ffi::OsString;

use gpu_core::Result;
use gpu_pjrt::{Buffer, Device, Plugin, Program, Setting};

/// `(y, x) -> (y + x, -x)`, where the first result takes the memory of `y`.
const ADD: &str = "
func.func @main(%y: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %x: tensor<4xf32>)
        -> (tensor<4xf32>, tensor<4xf32>) {
    %sum = stablehlo.add %y, %x : tensor<4xf32>
    %negated = stablehlo.negate %x : tensor<4xf32>
    return %sum, %negated : tensor<4xf32>, tensor<4xf32>
}";

fn path() -> OsString {
    std::env::var_os("STREAMEXEC_TEST_PLUGIN").expect("run `cargo xtask test pjrt`")
}

fn load(options: &[(&str, Setting)]) -> Result<Plugin> {
    // SAFETY: the variable names XLA's CPU plug-in.
    unsafe { Plugin::load(path(), options) }
}

fn device(ordinal: usize) -> Device {
    load(&[]).unwrap().device(ordinal).unwrap()
}

fn compile(device: Device, module: &str) -> Result<Program> {
    // SAFETY: no program of these tests has a custom call.
    unsafe { device.compile(module) }
}

fn four(device: Device, value: f32) -> Buffer {
    device.upload(&[value; 4], [4]).unwrap()
}

fn values(buffer: &Buffer) -> Vec<f32> {
    buffer.download().unwrap()
}
