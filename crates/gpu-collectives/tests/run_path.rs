//! The build script's link to an MPI in a private folder. A two-function library stands in for MPI.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

#[path = "../build/run_path.rs"]
mod run_path;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

fn cc(folder: &Path, arguments: &str) {
    let mut compiler = Command::new("cc");
    assert!(compiler.args(arguments.split(' ')).current_dir(folder).status().unwrap().success());
}

fn install_mpi(folder: &Path) {
    let source = "int MPI_Initialized(void) { return 40; } int MPI_Finalize(void) { return 2; }";
    fs::write(folder.join("mpi.c"), source).unwrap();
    cc(folder, "-shared -fPIC -Wl,-soname,libmpi.so.987 mpi.c -o libmpi.so.987.1.0");
    for link in ["libmpi.so", "libmpi.so.987"] {
        symlink("libmpi.so.987.1.0", folder.join(link)).unwrap();
    }
}

#[test]
fn each_wrappers_spelling_of_a_run_path_is_understood() {
    let folder = tempfile::tempdir().unwrap();
    install_mpi(folder.path());
    let library =
        |flags: &str| run_path::library(&flags.replace('@', folder.path().to_str().unwrap()));
    for flags in [
        "gcc -L@ -Wl,-rpath,@ -lmpi",
        "gcc -L@ -Wl,-rpath -Wl,/no/hwloc -Wl,-rpath -Wl,@ -Wl,--enable-new-dtags -lmpi",
        "gcc -L\"@\" -Xlinker -rpath -Xlinker \"@\" -lmpifort -lmpi -ldl",
        "gcc -L@ -Wl,-rpath=/no/hwloc:@ -lmpi",
    ] {
        assert_eq!(library(flags), Some(folder.path().join("libmpi.so.987")), "{flags}");
    }
    assert_eq!(library("gcc -L@ -Wl,-rpath-link,@ -lmpi"), None);
}

#[test]
fn a_program_starts_with_the_stub_and_calls_the_real_library() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    install_mpi(folder);
    let program = "int MPI_Initialized(void), MPI_Finalize(void);
        int main(void) { return MPI_Initialized() + MPI_Finalize(); }";
    fs::write(folder.join("main.c"), program).unwrap();
    run_path::build_stub(Command::new("cc"), &folder.join("libmpi.so.987"), folder).unwrap();
    let status_when_linked_with = |libraries: &str| {
        cc(folder, &format!("main.c -Wl,--as-needed -L. {libraries}"));
        Command::new(folder.join("a.out")).output().unwrap().status.code()
    };
    assert_eq!(status_when_linked_with("-lmpi"), Some(127));
    assert_eq!(status_when_linked_with(&format!("-l{} -lmpi", run_path::STUB)), Some(42));
}

#[test]
fn a_conda_environment_is_on_the_run_path_without_the_flag() {
    let environment = tempfile::tempdir().unwrap();
    let folder = environment.path().join("lib");
    fs::create_dir(&folder).unwrap();
    install_mpi(&folder);
    let library = || run_path::library(&format!("cc -L{} -lmpi", folder.display()));
    assert_eq!(library(), None);
    fs::create_dir(environment.path().join("conda-meta")).unwrap();
    assert_eq!(library(), Some(folder.join("libmpi.so.987")));
}
