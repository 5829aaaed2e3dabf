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
    /// Cargo's options that choose the test programs. The reference's examples are never among them,
    /// since each is a program of its own.
    programs: &'a [&'a str],
}

impl Emulated<'_> {
    /// The command that builds and runs the tests. `extra` are its last arguments.
    fn cargo_test(&self, extra: &[String]) -> Result<Command> {
        let Self { target, linker, runner, packages, programs } = self;
        let mut cargo = toolchain::cargo()?;
        cargo.args(["test", "--no-fail-fast", "--target", target]);
        cargo.arg(format!("--config=target.{target}.linker={linker:?}"));
        cargo.arg(format!("--config=target.{target}.runner={runner:?}"));
        let packages = ["gpu-host", "streamexec-tests"].iter().chain(*packages);
        cargo.args(packages.map(|package| format!("--package={package}")));
        let chooses_programs =
            extra.iter().any(|it| it == "--lib" || it == "--test" || it.starts_with("--test="));
        cargo.args(if chooses_programs { &[] } else { *programs }).args(extra);
        Ok(cargo)
    }
}
