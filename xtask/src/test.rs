//! `cargo xtask test`: the suites that are ignored until something is installed for them.

use anyhow::Result;

use crate::fetch::VendorLibrary;
use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    suite: Suite,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// `gpu-pjrt` and the command's `--plugin`, against XLA's CPU plug-in
    Pjrt,
}

pub fn run(args: &Args) -> Result<()> {
    let Suite::Pjrt = args.suite;
    let plugin = VendorLibrary::PjrtCpu.fetch()?;
    // With the features of the whole workspace, what `cargo test --workspace` has built is reused.
    workspace::run(
        workspace::cargo()
            .args(["test", "--workspace", "--test=pjrt", "--test=command"])
            .args(["--", "--ignored", "plugin::"])
            .env("STREAMEXEC_TEST_PLUGIN", plugin),
    )
}
