//! Compares the libraries' public items, as rustdoc describes them.
//!
//! cargo-semver-checks knows which additions break callers, but compares no types. cargo-public-api
//! shows every signature that has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::paths::{Exports, Names};
use crate::workspace;

/// Each must read the JSON of the toolchain's rustdoc.
const TOOLS: [&str; 2] = ["cargo-semver-checks@0.51.0", "cargo-public-api@0.52.0"];

/// Takes each tree with the folder to build it in. The tools print the details.
pub fn breaks(before: (&Path, &Path), now: (&Path, &Path)) -> Result<Vec<String>> {
    let tools = workspace::target().join("vendor/semver");
    let mut install = workspace::cargo();
    install.args(["install", "--quiet", "--locked", "--debug", "--root"]).arg(&tools).args(TOOLS);
    workspace::run(install.env("CARGO_PROFILE_DEV_DEBUG", "0"))?;

    let (had, has, mut breaks) = (described(before)?, described(now)?, Vec::new());
    let names = write_renamed(&had, None)?;
    write_renamed(&has, Some(&names))?;
    for (name, old) in had {
        let Some(new) = has.get(&name) else {
            breaks.push(format!("gone: the crate {name}"));
            continue;
        };
        let mut rules = Command::new(tools.join("bin/cargo-semver-checks"));
        rules.args(["semver-checks", "--release-type=minor", "--baseline-rustdoc"]).arg(&old);
        rules.arg("--current-rustdoc").arg(new);
        let mut types = Command::new(tools.join("bin/cargo-public-api"));
        types.args([
            "public-api",
            "--omit=blanket-impls",
            "diff",
            "--deny=changed",
            "--deny=removed",
        ]);
        types.arg(renamed(&old)).arg(renamed(new));
        if !(rules.status()?.success() & types.status()?.success()) {
            breaks.push(format!("changed: the Rust API of {name}"));
        }
    }
    Ok(breaks)
}

/// Writes a copy of each description in which other crates' types have their public paths.
fn write_renamed(files: &BTreeMap<String, PathBuf>, earlier: Option<&Names>) -> Result<Names> {
    let read = |file| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(file)?)?);
    let descriptions = files.values().map(read).collect::<Result<Vec<_>>>()?;
    let mut exports = Exports::default();
    descriptions.iter().for_each(|json| exports.add_crate(json));
    let names = exports.names(earlier);
    for (file, mut json) in files.values().zip(descriptions) {
        names.apply(&mut json);
        std::fs::write(renamed(file), json.to_string())?;
    }
    Ok(names)
}

fn renamed(description: &Path) -> PathBuf {
    description.with_extension("renamed.json")
}

/// The description of each published library. The C library's Rust side is no API.
fn described((source, target): (&Path, &Path)) -> Result<BTreeMap<String, PathBuf>> {
    let library = |package: workspace::Package| {
        let lib = package.targets.into_iter().find(|it| it.kind == ["lib"])?;
        Some((package.name, target.join("doc").join(lib.name + ".json")))
    };
    let libraries: BTreeMap<_, _> =
        workspace::published(source)?.into_iter().filter_map(library).collect();
    let mut cargo = workspace::cargo();
    cargo.args(["doc", "--quiet", "--lib", "--no-deps", "--all-features"]);
    cargo.args(libraries.keys().map(|name| format!("--package={name}")));
    cargo.current_dir(source).env("CARGO_TARGET_DIR", target).env("RUSTC_BOOTSTRAP", "1");
    workspace::run(cargo.env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json"))?;
    Ok(libraries)
}
