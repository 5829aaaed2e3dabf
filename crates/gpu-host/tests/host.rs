//! What the CPU does that a GPU does not.

#![cfg(target_os = "linux")]

use gpu_conformance::fails;
use gpu_core::ErrorKind::{Compile, DeviceFault, Unavailable};
use gpu_core::{CompileOptions, Grid, Result};
use gpu_host::{HostOptions, new_device};

#[test]
fn inline_ptx_and_tensor_cores_get_a_clear_error() -> Result<()> {
    let device = new_device()?;
    let ptx = r#"__global__ void k(unsigned* x) {
        asm volatile("mov.u32 %0, %%laneid;" : "=r"(*x));
    }"#;
    fails(device.compile(ptx), Compile, &["kernel.cu:2", "PTX"]);
    let tensor = "#include <mma.h>\n__global__ void k() { using namespace nvcuda::wmma; }";
    fails(device.compile(tensor), Compile, &["kernel.cu:2", "tensor-core"]);
    Ok(())
}

#[test]
fn code_that_would_run_on_loading_is_refused() -> Result<()> {
    let source = r#"struct Loud { Loud() { printf("ran"); } } loud; __global__ void k() {}"#;
    fails(new_device()?.compile(source), Compile, &["load"]);
    Ok(())
}

#[test]
fn failed_assertion_names_its_place_and_spares_other_devices() -> Result<()> {
    let (device, other) = (new_device()?, new_device()?.stream()?);
    let source = "__global__ void k() {\n assert(blockIdx.x != 3 || threadIdx.x != 5); }";
    let module = device.compile_with(source, &CompileOptions::new().file_name("mine.cu"))?;
    let stream = device.stream()?;
    // SAFETY: it takes no arguments and touches no memory.
    unsafe { stream.launch(&module.kernel("k")?, Grid::new(4, 8), ()) }?;
    fails(stream.synchronize(), DeviceFault, &["mine.cu:2", "threadIdx.x != 5"]);
    assert_eq!(other.download(&other.upload(&[7])?)?, [7]);
    Ok(())
}

#[test]
fn missing_compiler_is_named() -> Result<()> {
    let device = HostOptions::new().compiler("/no/such/c++").open()?;
    fails(device.compile(""), Unavailable, &["/no/such/c++"]);
    Ok(())
}
