//! Lets a program find an MPI that is outside the loader's folders, as conda's and Spack's are.
//!
//! Such an MPI's wrapper passes `-rpath`, but Cargo does not forward linker arguments from a library
//! to the programs that use it. It does forward libraries, and the linker records each under its
//! `SONAME`. So a stub is linked first, whose `SONAME` is the real library's full path. The loader
//! opens that path, and never the stub.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// The name to link the stub by.
pub const STUB: &str = "streamexec_mpi_path";

/// The MPI library among a wrapper's `flags`, if the wrapper would put its folder on the run path.
pub fn library(flags: &str) -> Option<PathBuf> {
    let words = flags.split_whitespace().flat_map(|flag| flag.trim_matches('"').split([',', '=']));
    let words: Vec<_> = words.filter(|word| !["-Wl", "-Xlinker"].contains(word)).collect();
    // Bindings such as `mpifort` come before the library that they call.
    let name = words.iter().rev().find(|word| word.starts_with("-lmpi"))?;
    let name = format!("lib{}.so", &name[2..]);
    let run_path = words.windows(2).filter(|pair| pair[0] == "-rpath");
    let run_path = run_path.flat_map(|pair| pair[1].split(':')).map(Path::new);
    // conda's own compiler adds the environment to the run path, so its wrapper may not say so.
    let searched = words.iter().filter_map(|word| word.strip_prefix("-L")).map(Path::new);
    let conda = searched.filter(|folder| folder.with_file_name("conda-meta").is_dir());
    run_path.chain(conda).find_map(|folder| with_major_version(&folder.join(&name)))
}

/// Turns `libmpi.so` into `libmpi.so.40`, which is still there after a minor update.
fn with_major_version(link: &Path) -> Option<PathBuf> {
    let file = link.canonicalize().ok().filter(|_| link.is_absolute())?;
    let versioned = file.file_name()?.to_str()?.split_once(".so.").and_then(|(_, version)| {
        let major = version.split('.').next()?;
        Some(link.with_extension(format!("so.{major}"))).filter(|path| path.exists())
    });
    Some(versioned.unwrap_or(link.into()))
}

/// Builds the stub for `library` in `folder`.
pub fn build_stub(mut compiler: Command, library: &Path, folder: &Path) -> io::Result<()> {
    // The linker drops a library unless it defines something that the program uses.
    let source = folder.join("stub.c");
    fs::write(&source, "int MPI_Initialized(void) { return 0; }\n")?;
    compiler
        .args(["-shared", "-fPIC", "-nostdlib", "-Xlinker", "-soname", "-Xlinker"])
        .arg(library);
    match compiler.arg(source).arg("-o").arg(folder.join(format!("lib{STUB}.so"))).status()? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!("cannot link to {}: {status}", library.display()))),
    }
}
