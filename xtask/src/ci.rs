//! The checks that differ by vendor. None needs a GPU.

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::fetch::VendorLibrary;
use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// Which to run [default: every one]
    jobs: Vec<Job>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Job {
    /// The facade with the CPU alone
    Host,
    /// The facade with CUDA alone, its bindings, and the real NVRTC 11, 12 and 13
    Cuda,
    /// The facade with HIP alone, its bindings, and the real HIP libraries
    Hip,
    /// The facade with every feature
    All,
    /// The sys crates' tables of symbols that are linked at build time
    Link,
}

pub fn run(args: &Args) -> Result<()> {
    let jobs = if args.jobs.is_empty() { Job::value_variants() } else { &args.jobs };
    jobs.iter().try_for_each(|job| job.run().with_context(|| format!("the {job:?} job failed")))
}

impl Job {
    fn run(self) -> Result<()> {
        match self {
            Self::Host => facade("host"),
            Self::Cuda => {
                facade("cuda")?;
                cargo("xtask bindgen cuda --check")?;
                [VendorLibrary::Nvrtc11, VendorLibrary::Nvrtc12, VendorLibrary::Nvrtc13]
                    .into_iter()
                    .try_for_each(|nvrtc| with_libraries("gpu-cuda", &[("NVRTC", nvrtc)]))
            }
            Self::Hip => {
                facade("hip")?;
                cargo("xtask bindgen hip --check")?;
                let libraries = [("HIP", VendorLibrary::Hip6), ("HIPRTC", VendorLibrary::Hiprtc6)];
                with_libraries("gpu-hip", &libraries)
            }
            Self::All => cargo("test --package=streamexec --all-features"),
            Self::Link => {
                cargo("test --package=cuda-driver-sys --package=hip-sys --features=link")?;
                cargo("test --package=streamexec-tests --test=tables")
            }
        }
    }
}

fn cargo(line: &str) -> Result<()> {
    eprintln!("+ cargo {line}");
    workspace::run(workspace::cargo().args(line.split(' ')))
}

fn facade(feature: &str) -> Result<()> {
    let build = format!("--package=streamexec --no-default-features --features={feature}");
    cargo(&format!("clippy {build} --all-targets -- --deny=warnings"))?;
    cargo(&format!("test {build}"))
}

/// Runs the tests of a backend that need its vendor's real libraries, each given with its role.
fn with_libraries(package: &str, libraries: &[(&str, VendorLibrary)]) -> Result<()> {
    let typed = package.replace('-', "_");
    let suites = [(package, "compile", ""), ("streamexec-tests", "typed", &typed)];
    for (package, suite, filter) in suites {
        let mut test = workspace::cargo();
        test.args(["test", "--package", package, "--test", suite, "--", "--ignored", filter]);
        for (role, library) in libraries {
            test.env(format!("STREAMEXEC_{role}_LIBRARY"), library.fetch()?);
        }
        workspace::run(test.env("STREAMEXEC_CACHE_MIB", "0"))?;
    }
    Ok(())
}
