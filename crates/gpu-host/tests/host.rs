//! What the CPU does that a GPU does not.

#![cfg(any(target_os = "linux", windows))]

use gpu_conformance::fails;
use gpu_core::ErrorKind::{Compile, DeviceFault, Unavailable};
use gpu_core::{CompileOptions, Grid, Result};
use gpu_host::{HostOptions, new_device};

#[test]
fn inline_ptx_and_textures_get_a_clear_error() -> Result<()> {
    let device = new_device()?;
    let ptx = r#"__global__ void k(unsigned* x) {
        asm volatile("mov.u32 %0, %%laneid;" : "=r"(*x));
    }"#;
    fails(device.compile(ptx), Compile, &["kernel.cu:2", "PTX"]);
    let texture = "int main() {}\n__global__ void k(cudaTextureObject_t image) {}";
    fails(device.compile(texture), Compile, &["kernel.cu:2", "textures", "pointer"]);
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
fn wrong_cast_is_reported_in_the_sources_own_terms() -> Result<()> {
    let error =
        new_device()?.compile("__global__ void k(int* x, float2 v) { *x = (int)v; }").unwrap_err();
    assert!(
        error.message().contains("kernel.cu:1") && !error.message().contains("Cast"),
        "{error}"
    );
    Ok(())
}

#[test]
fn halves_convert_alike_with_and_without_the_processors_instructions() -> Result<()> {
    let source = "#include <cuda_fp16.h>
        __global__ void k(half* x) {
            const int i = blockIdx.x * blockDim.x + threadIdx.x;
            x[i] = __ushort_as_half(i) * half(i >> 16 ? 0.3f : 2.5f);
        }";
    let stream = new_device()?.stream()?;
    let results = ["host", "host:baseline"].map(|target| {
        let module = stream.device().compile_with(source, &CompileOptions::new().target(target))?;
        let mut x = stream.zeros::<u16>(2 << 16)?;
        // SAFETY: each thread writes its own element.
        unsafe { stream.launch(&module.kernel("k")?, Grid::new(512, 256), (&mut x,)) }?;
        stream.download(&x)
    });
    let [best, baseline] = results;
    assert!(best? == baseline?);
    Ok(())
}

#[test]
fn missing_compiler_is_named() -> Result<()> {
    let device = HostOptions::new().compiler("/no/such/c++").open()?;
    fails(device.compile(""), Unavailable, &["/no/such/c++"]);
    Ok(())
}

#[test]
fn eight_bit_floats_round_to_even_and_saturate() -> Result<()> {
    let source = "#include <cuda_fp8.h>
        __global__ void k(float* x) { x[threadIdx.x] = float(__nv_fp8_e4m3(x[threadIdx.x])); }";
    let stream = new_device()?.stream()?;
    let mut x = stream.upload(&[17.0f32, 19.0, -1e6, 0.002])?;
    // SAFETY: each of the four threads touches its own element.
    unsafe {
        stream.launch(&stream.device().compile(source)?.kernel("k")?, Grid::new(1, 4), (&mut x,))
    }?;
    assert_eq!(stream.download(&x)?, [16.0, 20.0, -448.0, 1.0 / 512.0]);
    Ok(())
}

#[test]
fn module_has_its_shared_memory_whatever_was_unloaded_before_it() -> Result<()> {
    // The array is too large for the room that the loader keeps for small thread-locals.
    let source = "__global__ void k(int* x) { __shared__ int s[1024]; s[*x] = 1; __syncthreads(); *x += s[*x]; }";
    let stream = new_device()?.stream()?;
    let image = stream.device().compile_image(source, &CompileOptions::new())?;
    let (mut x, mut launches) = (stream.zeros::<i32>(1)?, 0);
    let (mut kernels, mut random) = ([None, None, None, None], 1u32);
    for _ in 0..400 {
        random = random.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        let slot = &mut kernels[random as usize >> 16 & 3];
        match slot {
            // SAFETY: it is the compiler's output.
            None => *slot = Some(unsafe { stream.device().load(&image) }?.kernel("k")?),
            Some(_) if random >> 20 & 1 == 1 => *slot = None,
            Some(kernel) => {
                // SAFETY: one thread counts in the buffer's element, which stays below 1,024.
                unsafe { stream.launch(kernel, Grid::new(1, 1), (&mut x,)) }?;
                launches += 1;
            }
        }
        stream.device().synchronize()?;
    }
    assert_eq!(stream.download(&x)?, [launches]);
    Ok(())
}
