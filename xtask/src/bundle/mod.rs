//! Gathers the command, the tests and the benchmarks for a machine that has no Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::workspace::{self, Target};

const PACKAGES: &[&str] = &[
    "streamexec-cli",
    "gpu-bench",
    "gpu-capi",
    "gpu-collectives",
    "gpu-cuda",
    "gpu-embed",
    "gpu-generate",
    "gpu-hip",
    "gpu-host",
    "gpu-ipc",
    "gpu-math",
    "streamexec-examples",
];
const FILES: &[&str] = &[
    "xtask/src/bundle/run.sh",
    "crates/examples/kernels/photo.cu",
    "tests/reference/allocator.py",
    "tests/reference/photo.py",
    "tests/reference/products.py",
    "tests/reference/compilers.py",
    "tests/reference/gradients.py",
    "tests/reference/dlpack.py",
    "tests/reference/embed.py",
    "tests/reference/generate.py",
];

/// The line of Cargo's JSON output that announces a program.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    executable: PathBuf,
}

impl Artifact {
    /// Its place in the bundle.
    fn place(&self) -> Option<String> {
        let package = self.manifest_path.parent()?.file_name()?.to_str()?;
        let name = &self.target.name;
        match self.target.kind.first()?.as_str() {
            "bin" => Some(name.clone()),
            "test" => Some(format!("tests/{package}.{name}")),
            "example" if package == "examples" => Some(format!("examples/{name}")),
            "example" if ["embed_latency", "generate_probe"].contains(&name.as_str()) => {
                Some(name.clone())
            }
            "bench" => Some(format!("benches/{package}.{name}")),
            _ => None,
        }
    }
}

pub fn run() -> Result<()> {
    let artifacts = build()?;
    let bundle = workspace::emptied(workspace::target().join("bundle"))?;
    let add = |from: &Path, place: &Path| -> Result<u64> {
        let to = bundle.join(place);
        fs::create_dir_all(to.parent().unwrap_or(&bundle))?;
        fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))
    };
    let mut bytes = 0;
    for artifact in artifacts {
        if let Some(place) = artifact.place() {
            bytes += add(&artifact.executable, place.as_ref())?;
        }
    }
    for library in ["libstreamexec_c.so", "libstreamexec_c.a"] {
        let file = workspace::target().join("stripped/deps").join(library);
        let place = bundle.join("tests").join(library);
        let mut strip = Command::new("strip");
        strip.args([
            "--strip-debug",
            "--remove-section=.llvmbc",
            "--remove-section=.llvmcmd",
            "-o",
        ]);
        workspace::run(strip.arg(&place).arg(file))?;
        bytes += fs::metadata(place)?.len();
    }
    let extension = "libpython_extension.so";
    bytes +=
        add(&workspace::target().join("stripped/examples").join(extension), extension.as_ref())?;
    for file in FILES.iter().map(|file| workspace::root().join(file)) {
        bytes += add(&file, file.file_name().unwrap_or_default().as_ref())?;
    }
    let archive = pack(&bundle)?;
    let (packed, unpacked) = (fs::metadata(&archive)?.len() >> 20, bytes >> 20);
    println!("{} is {packed} MiB, and {unpacked} MiB unpacked.", archive.display());
    println!("Copy it, and there run: tar xf bundle.tar.xz && bundle/run.sh");
    Ok(())
}

/// Every program has its own copy of the runtime. A dictionary that spans them all stores it once.
fn pack(bundle: &Path) -> Result<PathBuf> {
    let (archive, mut tar) = (bundle.with_extension("tar.xz"), Command::new("tar"));
    tar.arg("--use-compress-program=xz --threads=1 --lzma2=preset=3,dict=256MiB");
    tar.arg("-cf").arg(&archive).arg("-C").arg(workspace::target()).arg("bundle");
    workspace::run(&mut tar)?;
    Ok(archive)
}

fn build() -> Result<Vec<Artifact>> {
    let output = workspace::output(
        workspace::cargo()
            .args(["build", "--profile=stripped", "--message-format=json-render-diagnostics"])
            .args(["--bins", "--examples", "--test=*", "--bench=*"])
            .args(PACKAGES.iter().map(|package| format!("--package={package}"))),
    )?;
    Ok(output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}
