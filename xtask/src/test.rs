//! `cargo xtask test`: the suites that are ignored until something is installed for them.

use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::fetch::{MATH_11, MATH_13, VendorLibrary};
use crate::{cross, workspace};

#[derive(clap::Args)]
pub struct Args {
    suite: Suite,
    /// For `aarch64` and `windows`: further arguments of `cargo test`, such as `--test conformance`
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    extra: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// The CPU backend and the stand-in drivers, for AArch64 Linux under QEMU
    Aarch64,
    /// `gpu-collectives` and the heat solver over MPI, with 1, 2 and 4 ranks on this machine
    Collectives,
    /// That `gpu-math` loads cuBLASLt and cuFFT of CUDA 11 and 13, which take 2 GB
    Math,
    /// `gpu-pjrt` and the command's `--plugin`, against XLA's CPU plug-in
    Pjrt,
    /// The CPU backend, the stand-in drivers and the command, for Windows under Wine
    Windows,
}

/// Open MPI's settings for any user, few cores, and no network but loopback.
const OPEN_MPI: [(&str, &str); 8] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,tcp"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
];

// With the features of the whole workspace, what `cargo test --workspace` has built is reused.
pub fn run(args: &Args) -> Result<()> {
    match args.suite {
        Suite::Aarch64 => cross::test_aarch64(&args.extra),
        Suite::Windows => cross::test_windows(&args.extra),
        _ if !args.extra.is_empty() => bail!("this suite takes no further arguments"),
        Suite::Collectives => collectives(),
        Suite::Math => math(),
        Suite::Pjrt => pjrt(),
    }
}

fn math() -> Result<()> {
    for (wheels, blas, fft) in [
        (MATH_11, "cublas/lib/libcublasLt.so.11", "cufft/lib/libcufft.so.10"),
        (MATH_13, "cu13/lib/libcublasLt.so.13", "cu13/lib/libcufft.so.12"),
    ] {
        let (folder, mut test) = (wheels.fetch()?.join("nvidia"), workspace::cargo());
        test.args(["test", "--workspace", "--test=math", "--", "--ignored", "nvidias_libraries"]);
        test.env("STREAMEXEC_CUBLASLT_LIBRARY", folder.join(blas));
        workspace::run(test.env("STREAMEXEC_CUFFT_LIBRARY", folder.join(fft)))?;
    }
    Ok(())
}

fn pjrt() -> Result<()> {
    let plugin = VendorLibrary::PjrtCpu.fetch()?;
    let test = |args: &[&str]| {
        workspace::run(
            workspace::cargo().arg("test").args(args).env("STREAMEXEC_TEST_PLUGIN", &plugin),
        )
    };
    test(&["--workspace", "--test=pjrt", "--test=command", "--", "--ignored", "plugin::"])?;
    // The reference's examples need the plug-in too.
    test(&["--package=gpu-pjrt", "--doc", "--", "--ignored"])
}

/// Installs Open MPI, unless there is an MPI already.
pub fn install_mpi() -> Result<()> {
    if Command::new("mpicc").arg("-show").output().is_err() {
        workspace::install(&["libopenmpi-dev"])?;
    }
    Ok(())
}

fn collectives() -> Result<()> {
    install_mpi()?;
    let cargo = |verb| {
        let mut cargo = workspace::cargo();
        cargo.args([verb, "--workspace", "--features=gpu-collectives/mpi"]).envs(OPEN_MPI);
        cargo
    };
    workspace::run(cargo("test").args([
        "--test=ranks",
        "--",
        "--ignored",
        "--test-threads=1",
        "mpi",
    ]))?;
    workspace::run(cargo("build").arg("--example=09_heat"))?;

    let solve = |ranks: &str| {
        let mut mpirun = Command::new("mpirun");
        mpirun.args(["-n", ranks]).arg(workspace::target().join("debug/examples/09_heat"));
        let report = workspace::output(mpirun.envs(OPEN_MPI).env("STREAMEXEC_DEVICE", "host"))?;
        eprint!("{ranks} ranks: {report}");
        anyhow::Ok(report)
    };
    let [one, two, four] = [solve("1")?, solve("2")?, solve("4")?];
    ensure!(one.contains("field") && one == two && one == four, "the fields differ");
    Ok(())
}
