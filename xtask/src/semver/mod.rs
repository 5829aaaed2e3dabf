//! `cargo xtask semver`: whether programs written against a commit still work with the working tree.

mod paths;
mod rust;
mod surface;

use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The released commit
    rev: String,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = workspace::target().join("semver");
    let (released, archive) =
        (workspace::emptied(folder.join("released"))?, folder.join("released.tar"));
    let mut git = Command::new("git");
    git.current_dir(workspace::root()).args(["archive", "--output"]).arg(&archive);
    workspace::run(git.args(["--end-of-options", &args.rev]))?;
    // Files keep no old times, by which Cargo would take another commit's build for theirs.
    workspace::run(Command::new("tar").arg("-xmf").arg(archive).current_dir(&released))?;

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
