//! Finding a kernel in the device's module cache.

use std::hint::black_box;
use std::sync::Barrier;

use anyhow::{Result, anyhow};
use gpu_core::{CompileOptions, Kernel, ModuleSpec};

use crate::Judge;
use crate::contest::time;
use crate::peers::Gpu;
use crate::table::median;

const REPEATS: u32 = 1_000_000;
/// So that the cache is not nearly empty.
const OTHER_MODULES: usize = 32;

static SPEC: ModuleSpec = ModuleSpec::from_source(include_str!("../kernels.cu"));
static PTX: &[u8] =
    b".version 7.0 .target sm_52 .address_size 64 .visible .entry layer_norm_f32() { ret; }";

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let cache = gpu.device.modules();
    for number in 0..OTHER_MODULES {
        let source = format!("__global__ void kernel_{number}() {{}}");
        cache.module(&ModuleSpec::new().source(source, CompileOptions::new()))?;
    }
    let by_content = || cache.kernel(black_box(&SPEC), black_box("spin"));
    // SAFETY: the PTX is whole, and runs nothing on loading.
    let by_address =
        || unsafe { cache.module_static(black_box(PTX)) }?.kernel_ref(black_box("layer_norm_f32"));
    for threads in [1, 8] {
        let work = |key| format!("Module and kernel look-up by {key}, threads: {threads}");
        judge.figure(&work("content"), nanoseconds(threads, by_content)?, 30.0, "ns");
        judge.figure(&work("address"), nanoseconds(threads, by_address)?, 30.0, "ns");
    }
    Ok(())
}

/// The time of one look-up on the slowest of that many threads.
fn nanoseconds<'a>(
    threads: usize,
    look_up: impl Fn() -> gpu_core::Result<&'a Kernel> + Sync,
) -> Result<f64> {
    look_up()?;
    let start = Barrier::new(threads);
    let run = || -> Result<f64> {
        start.wait();
        let time = time(REPEATS, || Ok(black_box(look_up()).map(drop)?))?;
        Ok(time.as_secs_f64() * 1e9 / f64::from(REPEATS))
    };
    let round = |_| {
        std::thread::scope(|scope| {
            let runs: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
            runs.into_iter().try_fold(0.0, |slowest: f64, run| {
                Ok(slowest.max(run.join().map_err(|_| anyhow!("a thread panicked"))??))
            })
        })
    };
    Ok(median((0..11).map(round).collect::<Result<_>>()?))
}
