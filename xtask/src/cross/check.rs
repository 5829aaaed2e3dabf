//! Clippy for the systems that cannot be linked or run here.

use anyhow::Result;

use super::toolchain;
use crate::workspace;

/// Windows is checked with Microsoft's toolchain here, and built with MinGW by `test windows`.
const TARGETS: [&str; 3] =
    ["aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// The crates that hold nearly all the code that depends on the system, and have few dependencies.
const QUICK: [&str; 5] = ["gpu-host", "gpu-cuda", "gpu-hip", "gpu-ipc", "streamexec-command-kit"];

#[derive(clap::Args)]
pub struct Args {
    /// Check only the three backends, what they depend on, and the commands' signal handling
    #[arg(long)]
    quick: bool,
    /// Check only this system
    #[arg(long, value_parser = TARGETS)]
    target: Option<String>,
}

/// Runs clippy for each of the other systems, and fails on a warning.
pub fn check(args: &Args) -> Result<()> {
    let mut clippy = toolchain::cargo()?;
    clippy.args(["clippy", "--locked", "--keep-going"]);
    match args.quick {
        true => clippy.args(QUICK.map(|package| format!("--package={package}"))),
        false => clippy.args(["--workspace", "--all-targets"]),
    };
    let no_compiler = workspace::root().join("xtask/no-compiler");
    let is_chosen = |target: &&str| args.target.as_ref().is_none_or(|it| it == target);
    for target in TARGETS.into_iter().filter(is_chosen) {
        clippy.args(["--target", target]);
        clippy.envs(
            ["CC", "CXX", "CC_MASM_ASM", "AR"]
                .map(|tool| (format!("{tool}_{target}"), &no_compiler)),
        );
    }
    workspace::run(clippy.args(["--", "--deny=warnings"]))
}
