//! AArch64 Linux under QEMU's user mode. An emulated test starts the cross compiler natively.

use anyhow::Result;

use super::Emulated;
use crate::workspace;

const QEMU: [&str; 5] =
    ["/usr/bin/qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"];

/// `extra` goes to `cargo test`.
pub fn test_aarch64(extra: &[String]) -> Result<()> {
    workspace::install(&["g++-aarch64-linux-gnu", "qemu-user"])?;
    // Build scripts run natively, and must not see this compiler.
    let runner = [&["env", "CXX=aarch64-linux-gnu-g++"], &QEMU[..]].concat();
    let system = Emulated {
        target: "aarch64-unknown-linux-gnu",
        linker: "aarch64-linux-gnu-gcc",
        runner: &runner,
        // Its search depends on the processor.
        packages: &["cuda-driver-sys"],
        // All but `checked_conformance`, which would double the time.
        programs: &[
            "--lib",
            "--test=check",
            "--test=conformance",
            "--test=cuda",
            "--test=discovery",
            "--test=hip",
            "--test=host",
            "--test=misuse",
            "--test=no_graphs",
            "--test=tables",
            "--test=typed",
            "--test=waiting",
        ],
    };
    let mut cargo = system.cargo_test(extra)?;
    workspace::run(cargo.env("STREAMEXEC_TEST_RUNNER", QEMU.join(" ")))
}
