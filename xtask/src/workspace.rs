//! The workspace's folders, and running programs in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The top of the workspace.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// Cargo's build folder.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The Cargo that is running this program, at the top of the workspace.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// Runs a command to its end, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}

/// The same, and gives its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Installs these Debian or Ubuntu packages, unless they are there.
pub fn install(packages: &[&str]) -> Result<()> {
    run(Command::new(root().join(".ci/packages")).args(packages))
}

/// A crate of the workspace.
#[derive(serde::Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub targets: Vec<Target>,
    publish: Option<Vec<String>>,
}

#[derive(serde::Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

/// The crates that the workspace in `folder` would publish.
pub fn published(folder: &Path) -> Result<Vec<Package>> {
    #[derive(serde::Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let text =
        output(cargo().current_dir(folder).args(["metadata", "--no-deps", "--format-version=1"]))?;
    let Metadata { packages } = serde_json::from_str(&text)?;
    Ok(packages.into_iter().filter(|package| package.publish.is_none()).collect())
}

/// A new, empty folder at this path.
pub fn emptied(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}
