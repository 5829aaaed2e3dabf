//! Builds and runs C programs against the library, on the CPU unless `STREAMEXEC_DEVICE` is set.
//!
//! The library is sought beside this test's program, which needs no source tree.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use streamexec::CompileOptions;

const HEADER: &str = include_str!("../../include/streamexec.h");

fn libraries() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().into()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{errors}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

fn run(program: &str, link: &[&str]) -> String {
    let (folder, name) = (tempfile::tempdir().unwrap(), env::var("STREAMEXEC_DEVICE"));
    let device = streamexec::device(name.as_deref().unwrap_or("host")).unwrap();
    let image = |options| device.compile_image(include_str!("kernels.cu"), &options).unwrap().bytes;
    for (name, bytes) in [
        ("main.c", program.into()),
        ("check.h", include_str!("check.h").into()),
        ("streamexec.h", HEADER.into()),
        ("plain.image", image(CompileOptions::new())),
        ("counter.image", image(CompileOptions::new().define("COUNTER", "1"))),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-I.", "main.c", "-o", "main", "-L"]);
    output(cc.arg(libraries()).args(link).current_dir(&folder));
    let mut main = Command::new(folder.path().join("main"));
    main.env("STREAMEXEC_DEVICE", device.info().to_string()).env("LD_LIBRARY_PATH", libraries());
    output(main.current_dir(&folder))
}

#[test]
fn tensorflows_calls_launch_and_load_the_blob_once() {
    let said = run(include_str!("tf.c"), &["-lstreamexec_c"]);
    assert!(said.starts_with("1 module on ") && said.ends_with(": add, count\n"), "{said}");
}

#[test]
fn mlirs_calls_work_before_during_and_after_main() {
    assert_eq!(run(include_str!("mlir.c"), &["-lstreamexec_c"]), "unloaded\n");
}

#[test]
fn static_library_does_the_same() {
    let link = ["-l:libstreamexec_c.a", "-lpthread", "-ldl", "-lm"];
    assert_eq!(run(include_str!("mlir.c"), &link), "unloaded\n");
}

#[test]
fn header_declares_exactly_what_is_exported() {
    let mut nm = Command::new("nm");
    let symbols =
        output(nm.args(["-Dj", "--defined-only"]).arg(libraries().join("libstreamexec_c.so")));
    let mut exported: Vec<_> = symbols.lines().collect();
    let starts = HEADER.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let mut declared: Vec<_> =
        starts.filter_map(|line| line.split_once('(')?.0.rsplit(' ').next()).collect();
    exported.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exported, declared);
}

#[test]
fn pkg_config_file_has_this_version() {
    let line = concat!("\nVersion: ", env!("CARGO_PKG_VERSION"), "\n");
    assert!(include_str!("../../streamexec.pc").contains(line));
}
