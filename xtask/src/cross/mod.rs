//! Building for other systems on x86-64 Linux, and running the tests of two of them in an emulator.

mod check;
mod qemu;
mod toolchain;
mod wine;

use std::process::Command;

use anyhow::Result;
pub use check::{Args, check};
pub use qemu::test_aarch64;
pub use wine::test_windows;

/// A system whose tests run in an emulator.
struct Emulated<'a> {
    target: &'a str,
    linker: &'a str,
    /// The words that come before a test program.
    runner: &'a [&'a str],
    /// The crates that are tested beside the CPU backend and the stand-in drivers.
    packages: &'a [&'a str],
}

impl Emulated<'_> {
    /// The command that builds and runs the tests. `extra` are its last arguments.
    fn cargo_test(&self, extra: &[String]) -> Result<Command> {
        let Self { target, linker, runner, packages } = self;
        let mut cargo = toolchain::cargo()?;
        cargo.args(["test", "--no-fail-fast", "--target", target]);
        cargo.arg(format!("--config=target.{target}.linker={linker:?}"));
        cargo.arg(format!("--config=target.{target}.runner={runner:?}"));
        let packages = ["gpu-host", "streamexec-tests"].iter().chain(*packages);
        cargo.args(packages.map(|package| format!("--package={package}")));
        // Each example of the reference is a program of its own, which would take an emulator long.
        let chooses_programs =
            extra.iter().any(|it| it == "--lib" || it == "--test" || it.starts_with("--test="));
        cargo.args((!chooses_programs).then_some("--tests")).args(extra);
        Ok(cargo)
    }
}
