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

pub(super) fn placement_new_and_the_device_runtime_need_no_header(device: &Device) -> Result<()> {
    const SOURCE: &str = "struct Five { int value; __device__ Five() : value(5) {} };
        __global__ void construct(int* out) {
        #if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
            cudaGridDependencySynchronize();
            cudaTriggerProgrammaticLaunchCompletion();
        #endif
            clock_t now = clock();
            new (out + threadIdx.x) Five;
            out[threadIdx.x] += sizeof now;
        }";
    // SAFETY: each thread writes one number.
    let found = unsafe { run(device, (SOURCE, "construct"), Grid::new(1, 4), &[0; 4])? };
    assert_same(&found, &[5 + size_of::<std::ffi::c_long>() as i32; 4], "construct");
    Ok(())
}

pub(super) fn objects_can_be_made_with_new_and_deleted(device: &Device) -> Result<()> {
    const SOURCE: &str = "struct Shape {
            __device__ virtual int sides() const = 0;
            __device__ virtual ~Shape() {}
        };
        struct Square : Shape { __device__ int sides() const { return 4; } };
        __global__ void count(int* out) {
            Shape* volatile shape = new Square;
            int* volatile more = new int[2]{1, 2};
            *out = shape->sides() + more[1];
            delete shape;
            delete[] more;
        }";
    // SAFETY: the one thread writes one number.
    assert_eq!(unsafe { run(device, (SOURCE, "count"), Grid::new(1, 1), &[0])? }, [6]);
    Ok(())
}
