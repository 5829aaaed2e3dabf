//! Dependent launch changes no result, on an NVIDIA GPU from `sm_90` on.

#![allow(clippy::unwrap_used)]

use cudarc::cublas::{result as blas, sys};
use gpu_core::{Backend, CompileOptions, Device, Grid, LaunchOptions, Module, Result};
use gpu_cuda::{CudaBackend, DependentLaunch};

const SOURCE: &str = include_str!("dependent.cu");
const KERNELS: [&str; 3] = ["reversed", "uniform", "late"];
const LEN: usize = 1 << 15;

/// Runs a seeded chain of that many launches, with copies, callbacks, cuBLAS calls and replays among
/// them. Every launch takes a new buffer and drops an old one, so addresses are reused all the time.
fn chain(module: &Module, options: &LaunchOptions, launches: usize) -> Result<Vec<u32>> {
    let kernels = KERNELS.map(|name| module.kernel(name).unwrap());
    let stream = kernels[0].device().stream()?;
    // SAFETY: it enqueues nothing.
    let handle = unsafe { stream.foreign((), |_, _| Ok(blas::create_handle().unwrap())) }?;
    let start = |seed| stream.upload(&Vec::from_iter((0..LEN as u32).map(|it| it * seed)));
    let (mut arrays, mut state) = ([start(1)?, start(3)?, start(5)?], 1u64);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let step = |arrays: &mut [gpu_core::Buffer<u32>; 3], below: &mut dyn FnMut(usize) -> usize| {
        let (mut out, grid) = (stream.alloc(LEN)?, Grid::new([1, 8, 128][below(3)], 256));
        let args = (&mut out, &arrays[2], &arrays[below(2)], LEN as u32, below(1000) as u32);
        // SAFETY: each kernel keeps within `LEN` elements, and writes only the first array.
        unsafe { stream.launch_with(&kernels[below(3)], grid, options, args) }?;
        arrays.rotate_left(1);
        arrays[2] = out;
        match below(40) {
            0 => {
                let [to, _, from] = arrays;
                stream.copy(to.slice_mut(..1024)?, from.slice(1024..2048)?)
            }
            1 if !stream.is_capturing() && below(8) == 0 => stream.callback(|| ()),
            2 => {
                let [_, x, y] = arrays;
                let [a, b] = [x.address(), y.address()].map(|it| it.0 as *mut f32);
                // SAFETY: the swap moves the bits of the two listed arrays, which are that long.
                unsafe {
                    stream.foreign((x, y), |_, raw| {
                        blas::set_stream(handle, raw.as_ptr()).unwrap();
                        sys::cublasSswap_v2(handle, 4096, a, 1, b, 1).result().unwrap();
                        Ok(())
                    })
                }
            }
            _ => Ok(()),
        }
    };
    let mut digests = Vec::new();
    for _ in 0..launches / 1000 {
        (0..1000).try_for_each(|_| step(&mut arrays, &mut below))?;
        // SAFETY: the steps touch the same elements whatever those hold.
        let (graph, ()) =
            unsafe { stream.capture(|| (0..30).try_for_each(|_| step(&mut arrays, &mut below))) }?;
        stream.replay(&graph)?;
        let words = stream.download(&arrays[2])?;
        digests.push(words.iter().fold(0u32, |sum, word| sum.rotate_left(5) ^ word));
    }
    Ok(digests)
}

fn device() -> Device {
    CudaBackend::new().open(0).unwrap()
}

fn with(choice: DependentLaunch) -> LaunchOptions {
    LaunchOptions::new().with(choice)
}

#[test]
#[ignore = "needs an NVIDIA GPU from sm_90 on, and cuBLAS"]
fn million_launches_give_the_same_bits_with_dependent_launch_on_and_off() -> Result<()> {
    let module = device().compile(SOURCE)?;
    assert!(KERNELS.iter().all(|name| module.kernel(name).unwrap().info().waits_at_start));
    let plain = chain(&module, &with(DependentLaunch::Never), 1_000_000)?;
    assert!(chain(&module, &LaunchOptions::new(), 1_000_000)? == plain);
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU from sm_90 on, and cuBLAS"]
fn ptx_gets_its_waits_when_it_is_loaded() -> Result<()> {
    let source = SOURCE.replace("asm volatile", "// ");
    for target in ["compute_75", "compute_90"] {
        let module = device().compile_with(&source, &CompileOptions::new().target(target))?;
        assert!(KERNELS.iter().all(|name| module.kernel(name).unwrap().info().waits_at_start));
        let plain = chain(&module, &with(DependentLaunch::Never), 20_000)?;
        assert!(chain(&module, &LaunchOptions::new(), 20_000)? == plain);
    }
    Ok(())
}

/// This shows that the chain would notice a missing wait. Its races change only the arrays' values.
#[test]
#[ignore = "needs an NVIDIA GPU from sm_90 on, and cuBLAS"]
fn bits_differ_when_the_wait_is_taken_out() -> Result<()> {
    let module = device().compile(&SOURCE.replace("griddep\" \"control", "griddepcontrol"))?;
    assert!(!KERNELS.iter().any(|name| module.kernel(name).unwrap().info().waits_at_start));
    let plain = chain(&module, &LaunchOptions::new(), 20_000)?;
    assert!(chain(&module, &with(DependentLaunch::Always), 20_000)? != plain);
    Ok(())
}
