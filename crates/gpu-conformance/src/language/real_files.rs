//! Files as they are written for nvcc: with host code, and with tests of `__CUDA_ARCH__`.

use gpu_core::{Device, ErrorKind, Grid, Result};

use super::run;
use crate::fixture::assert_same;

const HOST_CODE: &str = include_str!("host_code.cu");

pub(super) fn kernels_compile_beside_host_code(device: &Device) -> Result<()> {
    // SAFETY: each thread writes one number.
    let run = |name| unsafe { run(device, (HOST_CODE, name), Grid::new(1, 64), &[0; 64]) };
    assert_same(&run("fill")?, &(0..64).map(|t| 5 * t + 255 + 1 + 32).collect::<Vec<_>>(), "fill");
    assert_same(&run("twos")?, &[2; 64], "twos");
    Ok(())
}

pub(super) fn cuda_arch_selects_features_and_keeps_ptx_to_nvidia(device: &Device) -> Result<()> {
    // SAFETY: each thread writes one number.
    let found =
        unsafe { run(device, (include_str!("guards.cu"), "guarded"), Grid::new(1, 64), &[0; 64])? };
    assert_same(&found, &(0..64).map(|t| t % 32 * 3 + 2).collect::<Vec<_>>(), "guarded");
    Ok(())
}

pub(super) fn mistake_in_a_kernel_beside_host_code_keeps_its_line(device: &Device) -> Result<()> {
    let source =
        "#include <iostream>\nint main() { std::cout << 1; }\n__global__ void k() { mistake(); }";
    let error = device.compile(source).expect_err("the kernel calls an undeclared function");
    let message = error.message();
    assert_eq!(error.kind(), ErrorKind::Compile);
    assert!(message.contains("kernel.cu:3") || message.contains("kernel.cu(3)"), "{message}");
    assert!(message.contains("mistake") && !message.contains("iostream"), "{message}");
    Ok(())
}
