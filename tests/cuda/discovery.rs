//! The process's own backend finds its libraries. Each test has a process with its own variables.
//!
//! The places that cannot be made up here (WSL, NixOS, Windows) are in `cuda-driver-sys`'s tests.

use std::path::Path;
use std::process::Command;

use gpu_conformance::fails;
use gpu_core::Backend;
use gpu_core::ErrorKind::{NoDevice, Unavailable};
use gpu_cuda::CudaBackend;
use streamexec_tests::cuda::{DRIVER_MISMATCH, Driver, Nvrtc, STUB_LIBRARY};
use streamexec_tests::{SOURCE, compute, in_child, native};

const DRIVER: &str = "STREAMEXEC_CUDA_LIBRARY";
const NVRTC: &str = "STREAMEXEC_NVRTC_LIBRARY";

/// Asserts that the backend's report on its driver or compiler names each of these files.
#[track_caller]
fn assert_uses(role: &str, folder: &Path, files: &[&str]) -> String {
    let components = CudaBackend::new().components();
    let report = components.into_iter().find(|(name, _)| name == role).unwrap().1.unwrap();
    for file in files {
        assert!(
            report.contains(folder.join(native(file)).to_str().unwrap()),
            "{file} is not in: {report}"
        );
    }
    report
}

fn set_library_path(child: &mut Command, folder: &Path, folders: &[&str]) {
    let folders = folders.iter().map(|name| folder.join(native(name)));
    child.env(
        if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" },
        std::env::join_paths(folders).unwrap(),
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows has its driver in the system's folder, and on no path")]
fn versioned_names_alone_on_the_library_path_are_enough() {
    in_child(
        |folder, child| {
            Nvrtc { version: (13, 0), ..Nvrtc::default() }.install(&folder.join(native("lib")));
            Driver { version: (13, 0), ..Driver::default() }.install(&folder.join(native("lib")));
            set_library_path(child, folder, &["lib"]);
        },
        |folder| {
            compute(&CudaBackend::new().open(0).unwrap()).unwrap();
            assert_uses("driver", folder, &["lib/libcuda.so.1"]);
            assert_uses("compiler", folder, &["lib/libnvrtc.so.13"]);
        },
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows has its driver in the system's folder, and on no path")]
fn driver_that_works_is_found_behind_a_stub_and_one_that_sees_no_device() {
    in_child(
        |folder, child| {
            Driver { answer: STUB_LIBRARY, ..Driver::default() }.install(&folder.join("stubs"));
            Driver { devices: 0, ..Driver::default() }.install(&folder.join("blind"));
            Driver { devices: 3, ..Driver::default() }.install(&folder.join("sound"));
            set_library_path(child, folder, &["stubs", "blind", "sound"]);
        },
        |folder| {
            assert_eq!(CudaBackend::new().device_count().unwrap(), 3);
            assert_uses("driver", folder, &["sound/libcuda.so.1"]);
        },
    );
}

#[test]
fn override_is_the_only_driver_tried_and_its_error_names_the_file() {
    in_child(
        |folder, child| {
            Driver::default().install(&folder.join("sound"));
            set_library_path(child, folder, &["sound"]);
            child.env(
                DRIVER,
                Driver { devices: 0, ..Driver::default() }.install(&folder.join("blind")),
            );
        },
        |_| drop(fails(CudaBackend::new().open(0), NoDevice, &[native("blind/libcuda.so.1")])),
    );
}

#[test]
fn driver_that_cannot_be_used_is_an_error_with_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    std::fs::write(at("text.so"), "no library").unwrap();
    let mismatched = Driver { init: DRIVER_MISMATCH, ..Driver::default() };
    for (file, cause) in [
        (at("missing.so"), "missing.so"),
        (at("text.so"), "text.so"),
        (Nvrtc::default().install(&at("other")), "cuLaunchKernel"),
        (mismatched.install(&at("mismatched")), "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
    ] {
        // SAFETY: each file is a stand-in, or does not load.
        let backend = unsafe { CudaBackend::from_libraries(&file, None) };
        let error = fails(backend.open(0), Unavailable, &[file.to_str().unwrap(), cause]);
        assert!(error.remedy().is_some(), "{error}");
    }
}

#[test]
fn stub_is_called_a_stub() {
    let folder = tempfile::tempdir().unwrap();
    let stub = Driver { answer: STUB_LIBRARY, ..Driver::default() }.install(folder.path());
    // SAFETY: it is a stand-in.
    let error = unsafe { CudaBackend::from_libraries(&stub, None) }.open(0).unwrap_err();
    assert!(error.message().contains("stub") && error.remedy().is_some(), "{error}");
}

#[test]
fn compiler_without_its_builtins_is_an_error_that_names_them() {
    in_child(
        |folder, child| {
            child.env(NVRTC, Nvrtc { builtins: false, ..Nvrtc::default() }.install(folder));
        },
        |_| {
            let outcome = CudaBackend::new().compile(SOURCE, "sm_90", &Default::default());
            fails(
                outcome,
                Unavailable,
                &[native("libnvrtc.so.12"), native("libnvrtc-builtins.so.12.4")],
            );
        },
    );
}

/// A toolkit in `chosen`, and another version of NVRTC in a conda environment.
fn two_toolkits(folder: &Path, child: &mut Command, chosen: Nvrtc) {
    child.env(DRIVER, Driver::default().install(folder));
    chosen.install(&folder.join(native("chosen/lib64")));
    Nvrtc { version: (12, 9), ..Nvrtc::default() }.install(&folder.join(native("conda/lib")));
    child.env("CUDA_HOME", folder.join("chosen")).env("CONDA_PREFIX", folder.join("conda"));
}

#[test]
fn compiler_without_its_builtins_gives_way_to_the_next() {
    in_child(
        |folder, child| two_toolkits(folder, child, Nvrtc { builtins: false, ..Nvrtc::default() }),
        |folder| {
            compute(&CudaBackend::new().open(0).unwrap()).unwrap();
            assert_uses("compiler", folder, &["conda/lib/libnvrtc.so.12"]);
        },
    );
}

#[test]
fn compiler_and_builtins_come_from_one_toolkit_and_are_reported() {
    in_child(
        |folder, child| two_toolkits(folder, child, Nvrtc::default()),
        |folder| {
            let files = ["chosen/lib64/libnvrtc.so.12", "chosen/lib64/libnvrtc-builtins.so.12.4"];
            assert!(assert_uses("compiler", folder, &files).contains("NVRTC 12.4"));
        },
    );
}

#[test]
fn compiler_of_a_major_that_is_newer_than_this_code_is_found() {
    in_child(
        |folder, child| {
            child.env(DRIVER, Driver { version: (14, 1), ..Driver::default() }.install(folder));
            Nvrtc { version: (14, 1), ..Nvrtc::default() }
                .install(&folder.join(native("toolkit/lib64")));
            child.env("CUDA_HOME", folder.join("toolkit"));
        },
        |folder| {
            compute(&CudaBackend::new().open(0).unwrap()).unwrap();
            let report = assert_uses("compiler", folder, &["toolkit/lib64/libnvrtc.so.14"]);
            assert!(report.contains("NVRTC 14.1"), "{report}");
        },
    );
}
