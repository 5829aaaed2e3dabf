//! `cargo xtask package`: uses the packages and the last commit as a stranger would.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{self, output};

const C_PROGRAM: &str = "#include <streamexec.h>
int main(void) { streamexec_context* it; return streamexec_context_create(\"host\", &it); }";

pub fn run() -> Result<()> {
    let (outside, packages) = (tempfile::tempdir()?, workspace::published(workspace::root())?);
    let (outside, names) =
        (outside.path(), packages.iter().map(|it| format!("--package={}", it.name)));
    workspace::run(workspace::cargo().args(["package", "--no-verify"]).args(names))?;

    // The patches stand for a registry that holds the packages.
    let (mut patches, folder) = ("[patch.crates-io]\n".to_owned(), outside.join("packages"));
    fs::create_dir_all(folder.join(".cargo"))?;
    for workspace::Package { name, version, .. } in &packages {
        let file = workspace::target().join(format!("package/{name}-{version}.crate"));
        workspace::run(Command::new("tar").arg("-xzf").arg(file).current_dir(&folder))?;
        patches += &format!("{name}.path = {:?}\n", folder.join(format!("{name}-{version}")));
    }
    fs::write(folder.join(".cargo/config.toml"), patches)?;
    let version = env!("CARGO_PKG_VERSION");
    let command = format!("streamexec-cli-{version}");
    use_from(&folder, &["--path", &command], &format!("version = {version:?}"))?;
    use_from_c(&folder, &format!("gpu-capi-{version}"))?;

    let url = format!("file://{}", workspace::root().display());
    let folder = workspace::emptied(outside.join("git"))?;
    use_from(&folder, &["--git", &url, "streamexec-cli"], &format!("git = {url:?}"))?;
    eprintln!(
        "The command and a program work from the packages and from git, and C from pkg-config."
    );
    Ok(())
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = workspace::cargo();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", workspace::target().join("outside"));
    cargo
}

/// Installs the command and runs a kernel with it, and builds and runs the README's program.
fn use_from(folder: &Path, source: &[&str], dependency: &str) -> Result<()> {
    workspace::run(cargo(folder).args(["install", "--quiet", "--debug", "--root=."]).args(source))?;
    fs::write(folder.join("k.cu"), "__global__ void k(int x) { printf(\"%d\\n\", 2 * x); }")?;
    let mut command = Command::new(folder.join("bin/streamexec"));
    command.args(["run", "k.cu", "k", "--grid=1", "--block=1", "i32:21"]).current_dir(folder);
    ensure!(output(&mut command)? == "42\n", "the installed command's kernel is wrong");

    let readme = fs::read_to_string(workspace::root().join("README.md"))?;
    let program = readme.split_once("```rust\n").and_then(|(_, rest)| rest.split_once("```"));
    let user = folder.join("user");
    fs::create_dir_all(user.join("src"))?;
    fs::write(user.join("src/main.rs"), program.context("the README has no program")?.0)?;
    let manifest = "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\nstreamexec";
    fs::write(user.join("Cargo.toml"), format!("{manifest} = {{ {dependency} }}\n"))?;
    workspace::run(cargo(&user).args(["run", "--quiet"]))
}

fn use_from_c(folder: &Path, package: &str) -> Result<()> {
    workspace::run(cargo(&folder.join(package)).args(["build", "--quiet"]))?;
    let script = r#"
        install -D "$1/debug/libstreamexec_c.so" -t lib
        install -D "$2/include/streamexec.h" -t include
        install -D "$2/streamexec.pc" -t lib/pkgconfig
        cc main.c $(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs streamexec)
        LD_LIBRARY_PATH=lib ./a.out"#;
    fs::write(folder.join("main.c"), C_PROGRAM)?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, "sh"]).arg(workspace::target().join("outside")).arg(package);
    workspace::run(shell.current_dir(folder))
}
