//! `cargo xtask semver`: whether programs written against a commit still work with the working tree.

mod paths;
mod rust;
mod surface;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The released commit
    rev: String,
}

pub fn run(args: &Args) -> Result<()> {
    // Every feature is compared, and `mpi` needs an MPI to build.
    crate::test::install_mpi()?;
    let folder = workspace::target().join("semver");
    let released = unpacked(&args.rev, &folder)?;
    let [before, now] = [(&*released, "before"), (workspace::root(), "now")]
        .map(|(source, name)| (source, folder.join(name)));
    let (had, has) = (surface::of(before.0, &before.1)?, surface::of(now.0, &now.1)?);
    let mut breaks: Vec<_> =
        had.difference(&has).map(|it| format!("gone or changed: {it}")).collect();
    breaks.extend(rust::breaks((before.0, &before.1), (now.0, &now.1))?);
    ensure!(breaks.is_empty(), "this breaks programs for {}:\n{}", args.rev, breaks.join("\n"));
    eprintln!("The Rust API, and {} C declarations, flags and variables, still hold.", had.len());
    Ok(())
}

/// The tree of a commit. It is kept until another is asked for, so that Cargo builds it only once.
fn unpacked(rev: &str, folder: &Path) -> Result<PathBuf> {
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(workspace::root());
        git
    };
    let id = workspace::output(git().args(["rev-parse", "--verify", "--end-of-options", rev]))?;
    let (tree, archive) = (folder.join("released"), folder.join("released.tar"));
    let stamp = tree.join(".commit");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&id) {
        workspace::emptied(tree.clone())?;
        workspace::run(git().args(["archive", "--output"]).arg(&archive).arg(id.trim()))?;
        // With their old times, Cargo would take another commit's build for that of these files.
        workspace::run(Command::new("tar").arg("-xmf").arg(archive).current_dir(&tree))?;
        fs::write(stamp, id)?;
    }
    Ok(tree)
}
