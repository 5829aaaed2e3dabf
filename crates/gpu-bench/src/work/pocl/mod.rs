//! The CPU backend beside PoCL, which compiles OpenCL C for the CPU. Both get as many cores as PoCL
//! takes, which `POCL_CPU_MAX_CU_COUNT` limits.

mod cases;
mod opencl;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_core::Grid;
use gpu_host::HostOptions;

use self::cases::{CASES, Case, LEN};
use self::opencl::Pocl;
use crate::table::median;
use crate::{Contest, Entrant, Judge, Target};

const ROUNDS: usize = 15;

pub(super) fn measure(judge: &mut dyn Judge) -> Result<()> {
    let inputs = [1, 2].map(random);
    let mut pocl = Pocl::open(&inputs)?;
    let cores = if pocl.cores == 1 { "one core".into() } else { format!("{} cores", pocl.cores) };
    let stream = HostOptions::new().threads(pocl.cores).open()?.stream()?;
    let module = stream.device().compile(include_str!("kernels.cu"))?;
    let (a, b) = (stream.upload(&inputs[0])?, stream.upload(&inputs[1])?);
    let mut log_sum = 0.0;
    for case in CASES {
        let (kernel, peer) = (module.kernel(case.kernel)?, pocl.kernel(case)?);
        let mut out = stream.zeros::<f32>(LEN)?;
        let run = |out: &mut _| {
            let grid = Grid::new(case.blocks, case.threads);
            // SAFETY: every kernel takes these arguments, stays within `LEN` elements of each buffer,
            // and writes only the first.
            unsafe { stream.launch(&kernel, grid, (out, &a, &b, case.n as i32)) }?;
            Ok(stream.synchronize()?)
        };
        run(&mut out)?;
        compare(case, &stream.download(&out)?, &pocl.result(&peer, case)?)?;

        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        judge.contest(Contest {
            work: format!("{}, on {cores}", case.title),
            repeats: 1,
            rounds: ROUNDS,
            bytes: None,
            target: Target::Time(10.0),
            entrants: vec![
                Entrant::new("streamexec", || time(&mut ours, || run(&mut out))),
                Entrant::new("PoCL", || time(&mut theirs, || pocl.run(&peer, case))),
            ],
        })?;
        if ours.len() >= ROUNDS && theirs.len() >= ROUNDS {
            let [ours, theirs] =
                [ours, theirs].map(|all| median(all[all.len() - ROUNDS..].to_vec()));
            log_sum += (ours / theirs).ln();
        }
    }
    let mean = (log_sum / CASES.len() as f64).exp();
    judge.figure(&format!("Geometric mean, on {cores}"), 100.0 * mean, 120.0, "% of PoCL's time");
    Ok(())
}

/// Times one call, and adds its seconds to `samples`. With `GPU_BENCH_CPU_TIME` set, that is the
/// process's processor time, which other programs disturb less.
fn time(samples: &mut Vec<f64>, call: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let cpu_start = std::env::var_os("GPU_BENCH_CPU_TIME").map(|_| cpu_time::ProcessTime::now());
    let start = Instant::now();
    call()?;
    let elapsed = cpu_start.map_or_else(|| start.elapsed(), |start| start.elapsed());
    samples.push(elapsed.as_secs_f64());
    Ok(elapsed)
}

/// Numbers from 0 to 1, the same in each run.
fn random(mut state: u64) -> Vec<f32> {
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 24) as f32
    };
    (0..LEN).map(next).collect()
}

fn compare(case: &Case, ours: &[f32], theirs: &[f32]) -> Result<()> {
    let is_close =
        |(ours, theirs): &(&f32, &f32)| (*ours - *theirs).abs() <= 1e-4 * theirs.abs().max(1.0);
    let differing = ours.iter().zip(theirs).filter(|pair| !is_close(pair)).count();
    // At the set's edge, one rounding decides whether a point escapes.
    let allowed = if case.kernel == "mandelbrot" { case.n * case.n / 1000 } else { 0 };
    ensure!(theirs.iter().any(|&value| value != 0.0), "PoCL's `{}` wrote nothing", case.kernel);
    ensure!(differing <= allowed, "{differing} results of `{}` differ from PoCL's", case.kernel);
    Ok(())
}
