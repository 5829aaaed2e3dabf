//! The workspace's maintenance commands. Run `cargo xtask --help`.

mod bindgen;
mod bundle;
mod ci;
mod cross;
mod fetch;
mod package;
mod pocl;
mod semver;
mod test;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Regenerate a sys crate's bindings from the vendor's pinned headers (needs libclang and pip)
    Bindgen(bindgen::Args),
    /// Put the stripped command, tests and benchmarks in target/bundle.tar.xz, for a machine with no Rust (needs xz)
    Bundle,
    /// Build and test each vendor alone, against its real libraries and pinned headers
    Ci(ci::Args),
    /// Run clippy for AArch64 Linux, Windows and macOS (needs micromamba)
    Cross(cross::Args),
    /// Download a pinned vendor library under target/, and print its path (needs pip, or micromamba for HIP)
    Fetch(fetch::Args),
    /// Package the crates, and install and use them outside the checkout, from those and from git
    Package,
    /// Install PoCL, and time the CPU backend beside it, on one core and on all (needs micromamba)
    Pocl(pocl::Args),
    /// Check that the Rust API, the C symbols, the flags and the variables of a commit all still hold
    Semver(semver::Args),
    /// Install what a suite of tests needs, and run it (needs pip, or apt and micromamba)
    Test(test::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bindgen(args) => bindgen::run(&args),
        Task::Bundle => bundle::run(),
        Task::Ci(args) => ci::run(&args),
        Task::Cross(args) => cross::check(&args),
        Task::Fetch(args) => fetch::run(&args),
        Task::Package => package::run(),
        Task::Pocl(args) => pocl::run(&args),
        Task::Semver(args) => semver::run(&args),
        Task::Test(args) => test::run(&args),
    }
}
