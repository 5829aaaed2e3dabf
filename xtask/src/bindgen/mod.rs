//! `cargo xtask bindgen`: one file for each vendor says which headers, and the rest is shared.

#[cfg(feature = "bindgen")]
mod bindings;
#[cfg(feature = "bindgen")]
mod cuda;
#[cfg(feature = "bindgen")]
mod hip;
#[cfg(feature = "bindgen")]
mod math;
#[cfg(feature = "bindgen")]
mod nccl;
#[cfg(feature = "bindgen")]
mod pjrt;
#[cfg(feature = "bindgen")]
mod routine_list;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    vendor: Vendor,
    /// Write nothing, and fail if the checked-in bindings differ
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Vendor {
    Cuda,
    Hip,
    Math,
    Nccl,
    Pjrt,
}

#[cfg(feature = "bindgen")]
pub fn run(args: &Args) -> Result<()> {
    let files = match args.vendor {
        Vendor::Cuda => cuda::generate()?,
        Vendor::Hip => hip::generate()?,
        Vendor::Math => math::generate()?,
        Vendor::Nccl => nccl::generate()?,
        Vendor::Pjrt => pjrt::generate()?,
    };
    for (path, text) in files {
        if args.check {
            let same = std::fs::read_to_string(&path).is_ok_and(|had| had == text);
            anyhow::ensure!(same, "{} is out of date: run without --check", path.display());
        } else {
            std::fs::write(&path, text)?;
        }
        eprintln!("{} is up to date", path.display());
    }
    Ok(())
}

/// Builds this program again with bindgen in it, and hands over.
#[cfg(not(feature = "bindgen"))]
pub fn run(args: &Args) -> Result<()> {
    use clap::ValueEnum;

    let vendor = args.vendor.to_possible_value();
    crate::workspace::run(
        crate::workspace::cargo()
            .args(["run", "--quiet", "--package=xtask", "--features=bindgen", "--", "bindgen"])
            .args(vendor.as_ref().map(|vendor| vendor.get_name()))
            .args(args.check.then_some("--check")),
    )
}
