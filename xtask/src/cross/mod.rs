//! Building for other systems on x86-64 Linux, and running the tests of two of them in an emulator.

mod qemu;
mod toolchain;
mod wine;

use std::process::Command;

use anyhow::Result;
pub use qemu::test_aarch64;
pub use wine::test_windows;

use crate::workspace;

/// The crates whose tests run in an emulator: the CPU backend, the stand-in drivers, the command, and
/// the libraries below them that know the system.
const TESTED: [&str; 7] = [
    "gpu-host",
    "streamexec-tests",
    "streamexec-cli",
    "streamexec-command-kit",
    "gpu-core",
    "gpu-dylib",
    "cuda-driver-sys",
];

/// Windows is built with Microsoft's toolchain here, and with MinGW by `cargo xtask test windows`.
const CHECKED: [&str; 3] =
    ["aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// The libraries that build scripts compile from C or assembly, by their `links` keys. Checking links
/// nothing, so these scripts are skipped, and no C compiler for the target is needed.
const NATIVE: [&str; 1] = ["ring_core_0_17_14_"];

/// Runs clippy over the workspace for each of the other systems.
pub fn check() -> Result<()> {
    let mut clippy = toolchain::cargo()?;
    clippy.args(["clippy", "--workspace", "--all-targets", "--locked", "--features=blake3/pure"]);
    for target in CHECKED {
        clippy.args(["--target", target]);
        clippy
            .args(NATIVE.map(|name| format!("--config=target.{target}.{name}.rustc-link-lib=[]")));
    }
    workspace::run(clippy.args(["--", "--deny=warnings"]))
}

/// The command that builds the tests for `target`, and starts each with `runner` before it.
fn cargo_test(target: &str, linker: &str, runner: &[&str], extra: &[String]) -> Result<Command> {
    let mut cargo = toolchain::cargo()?;
    cargo.args(["test", "--no-fail-fast", "--target", target]);
    // conda-forge has no standard library for MinGW.
    cargo.args(target.ends_with("windows-gnu").then_some("-Zbuild-std"));
    cargo.arg(format!("--config=target.{target}.linker={linker:?}"));
    cargo.arg(format!("--config=target.{target}.runner={runner:?}"));
    cargo.args(TESTED.map(|package| format!("--package={package}")));
    // Each example of the reference is a program of its own, which would take an emulator long.
    let chooses_programs =
        extra.iter().any(|it| it == "--lib" || it == "--test" || it.starts_with("--test="));
    cargo.args((!chooses_programs).then_some("--tests")).args(extra);
    Ok(cargo)
}
