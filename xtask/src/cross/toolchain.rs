//! A Rust toolchain that has the other systems' standard libraries. It is pinned, because those fit
//! only the compiler that built them, and it leaves the developer's own toolchain as it is.

use std::env;
use std::process::Command;

use anyhow::Result;

use crate::fetch::CondaPackages;
use crate::workspace;

const RUST: CondaPackages = CondaPackages {
    name: "rust-1.94",
    // They would bring a C compiler, and the system's is the one to use.
    has_dependencies: false,
    pins: &[
        ("rust=1.94.0", "be1a6c99d1b9b03d6154a1de8580c8368753c8cd857f90f92298447bc206cff3"),
        ("rust-src=1.94.0", "b7858c396d3c18e6e48f26c8f255de46dc184052aae7f0a03500c367a9e6c694"),
        (
            "rust-std-x86_64-unknown-linux-gnu=1.94.0",
            "d8a988a8d49c4f3c769ef9871e500512c3a8103003e632b683a35031da5d7e36",
        ),
        (
            "rust-std-aarch64-unknown-linux-gnu=1.94.0",
            "b3b9f6624c01d34377742a44db9b8a2edbb849ea8285dd50361f76d6ef979203",
        ),
        (
            "rust-std-aarch64-apple-darwin=1.94.0",
            "ad761500228974aad3d422902a87c8c2d938fb3f76dd356f7629fd16f5f214a4",
        ),
        (
            "rust-std-x86_64-pc-windows-msvc=1.94.0",
            "15aad0941e867a61779d1d1071feee140b1b29ce803c8e0f7e772872c6f8c324",
        ),
    ],
};

/// That toolchain's Cargo, at the top of the workspace. It builds in a folder of its own.
pub(super) fn cargo() -> Result<Command> {
    let programs = RUST.fetch()?.join("bin");
    let mut cargo = Command::new(programs.join("cargo"));
    cargo.current_dir(workspace::root()).env("RUSTC", programs.join("rustc"));
    let path = env::var_os("PATH").unwrap_or_default();
    cargo.env("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&path)))?);
    // Clippy would take its standard library from the toolchain that these name.
    cargo.env_remove("RUSTUP_TOOLCHAIN").env_remove("RUSTUP_HOME").env_remove("CARGO");
    cargo.env("CARGO_TARGET_DIR", workspace::target().join("cross"));
    // `-Zbuild-std` needs it. Build scripts watch it, so it is the same for every target.
    cargo.env("RUSTC_BOOTSTRAP", "1");
    Ok(cargo)
}
