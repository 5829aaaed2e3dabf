//! `cargo xtask pocl`: the CPU backend beside PoCL, on one core and on all.

use anyhow::Result;

use crate::fetch::POCL;
use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// Count processor time and not elapsed time, for a machine that has other work
    #[arg(long)]
    cpu_time: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let prefix = POCL.fetch()?;
    for cores in [1, std::thread::available_parallelism()?.get()] {
        let mut bench = workspace::cargo();
        bench.args(["run", "--quiet", "--release", "--package=gpu-bench", "--", "pocl"]);
        bench.env("OPENCL_DYLIB_PATH", prefix.join("lib/libOpenCL.so.1"));
        bench.env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"));
        bench.env("POCL_CACHE_DIR", workspace::target().join("pocl-cache"));
        bench.env("POCL_CPU_MAX_CU_COUNT", cores.to_string());
        workspace::run(bench.envs(args.cpu_time.then_some(("GPU_BENCH_CPU_TIME", "1"))))?;
    }
    Ok(())
}
