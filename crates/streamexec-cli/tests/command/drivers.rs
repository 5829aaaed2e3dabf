//! The choice of a device beside a stand-in CUDA driver, which runs on the CPU and is no GPU.

use std::process::Command;

use streamexec_tests::SOURCE;
use streamexec_tests::cuda::{self, Driver, Nvrtc};

use crate::folder::{Folder, messages, vector};

const DIVIDE: &str = "run k.cu divide --grid 1 --block 1 out:i32:1:a.npy i32:4";

/// The command with no device named, on a machine with this driver.
fn beside(driver: Driver, folder: &Folder, line: &str) -> Command {
    let mut command = folder.command(line);
    command.env_remove("STREAMEXEC_DEVICE");
    command.env("STREAMEXEC_CUDA_LIBRARY", driver.install(&folder.path("lib")));
    command.env("STREAMEXEC_NVRTC_LIBRARY", Nvrtc::default().install(&folder.path("lib")));
    command
}

#[test]
fn a_working_driver_is_the_default() {
    let folder = Folder::new();
    folder.write("s.cu", SOURCE);
    folder.write("x.npy", vector("<u4", &[1u32, 2]));
    let line = "run s.cu add --grid 1 --block 2 out:u32:2:y.npy in:x.npy u32:40 u32:2";
    let messages = messages(&beside(Driver::default(), &folder, line).output().unwrap(), 0);
    assert!(messages.contains("device: cuda:0"), "{messages}");
    assert_eq!(folder.values::<u32>("y.npy"), [41, 42]);
}

#[test]
fn a_broken_driver_stops_a_run_but_not_the_list() {
    let folder = Folder::new();
    let driver = Driver { init: cuda::DRIVER_MISMATCH, ..Driver::default() };
    let said = folder.refuse_command(&mut beside(driver, &folder, DIVIDE), 1, "DRIVER_MISMATCH");
    assert!(said.contains("STREAMEXEC_DEVICE=host"), "{said}");

    let output = beside(driver, &folder, "devices").output().unwrap();
    messages(&output, 0);
    let list = String::from_utf8(output.stdout).unwrap();
    assert!(list.contains("cuda: unavailable") && list.contains("host: 1 device"), "{list}");
}

#[test]
fn a_stub_library_is_named() {
    let folder = Folder::new();
    let stub = Driver { answer: cuda::STUB_LIBRARY, ..Driver::default() };
    folder.refuse_command(beside(stub, &folder, DIVIDE).args(["--device", "cuda"]), 1, "stub");
}

#[test]
fn a_missing_compiler_is_named() {
    let folder = Folder::new();
    let mut command = beside(Driver::default(), &folder, DIVIDE);
    folder.refuse_command(command.env("STREAMEXEC_NVRTC_LIBRARY", "/no/nvrtc.so"), 1, "/no/nvrtc");
    let mut command = folder.command(DIVIDE);
    folder.refuse_command(command.args(["--device", "host"]).env("CXX", "/no/c++"), 1, "/no/c++");
}

#[test]
fn a_fault_that_the_driver_reports_is_status_1() {
    let folder = Folder::new();
    folder.write("s.cu", SOURCE);
    let mut command = beside(Driver::default(), &folder, "run s.cu trap --grid 1 --block 1");
    folder.refuse_command(&mut command, 1, "kernel `trap` failed");
}
