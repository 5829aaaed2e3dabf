//! A process's first compile, with the disk cache empty and with it warm.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::{Backend, CompileOptions};
use gpu_cuda::CudaBackend;

use crate::contest::time;
use crate::peers::Gpu;
use crate::{Contest, Entrant, Judge, Target};

/// Holds the target, in a process that is to do nothing but compile.
const CHILD: &str = "GPU_BENCH_COMPILE_FOR";

/// Does a child's part and exits, if this process was started as one. Call it first in `main`.
pub fn serve_as_child() -> Result<()> {
    let Ok(target) = std::env::var(CHILD) else { return Ok(()) };
    let (source, options) = (include_str!("../kernels.cu"), CompileOptions::new());
    let time = time(1, || Ok(CudaBackend::new().compile(source, &target, &options).map(drop)?))?;
    let has_compiler = std::fs::read_to_string("/proc/self/maps")?.contains("nvrtc");
    print!("{} {has_compiler}", time.as_nanos());
    std::process::exit(std::io::Write::flush(&mut std::io::stdout()).is_err().into())
}

/// Its time, and whether it loaded the compiler.
fn in_child(target: &str, cache: &Path) -> Result<(Duration, bool)> {
    let mut child = Command::new(std::env::current_exe()?);
    let output = child.env(CHILD, target).env("STREAMEXEC_CACHE_DIR", cache).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (time, has_compiler) = str::from_utf8(&output.stdout)?.split_once(' ').unwrap_or_default();
    Ok((Duration::from_nanos(time.parse()?), has_compiler.parse()?))
}

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let (target, warm, mut loads) = (&gpu.device.info().target, tempfile::tempdir()?, 0);
    ensure!(in_child(target, warm.path())?.1, "a cold compile shows no compiler");
    let ours = || {
        let (time, has_compiler) = in_child(target, warm.path())?;
        loads += u32::from(has_compiler);
        Ok(time)
    };
    let cold = || Ok(in_child(target, tempfile::tempdir()?.path())?.0);
    judge.contest(Contest {
        work: "A process's first compile, with a warm disk cache".into(),
        repeats: 1,
        rounds: 11,
        bytes: None,
        target: Target::Speed(30.0),
        entrants: vec![Entrant::new("streamexec", ours), Entrant::new("cold", cold)],
    })?;
    judge.figure("Runs of that which loaded the compiler", loads.into(), 0.0, "runs");
    Ok(())
}
