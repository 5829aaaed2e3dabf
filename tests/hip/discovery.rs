//! The process's own backend finds its libraries. Each test has a process with its own variables.

use gpu_conformance::fails;
use gpu_core::Backend;
use gpu_core::ErrorKind::Unavailable;
use gpu_hip::HipBackend;
use streamexec_tests::hip::Runtime;
use streamexec_tests::{SOURCE, compute, in_child, native};

#[test]
fn runtime_is_found_behind_release_5_and_compiles_with_the_hiprtc_beside_it() {
    in_child(
        |folder, child| {
            for (variable, name, version) in
                [("HIP_PATH", "old", (5, 7)), ("ROCM_PATH", "new", (6, 4))]
            {
                let (runtime, lib) = (
                    Runtime { version, ..Runtime::default() },
                    folder.join(name).join(native("lib")),
                );
                runtime.install(&lib);
                runtime.install_hiprtc(&lib);
                child.env(variable, folder.join(name));
            }
        },
        |_| {
            compute(&HipBackend::new().open(0).unwrap()).unwrap();
            let report = format!("{:?}", HipBackend::new().components());
            for words in [
                "HIP 6.4",
                native("new/lib/libamdhip64.so.6"),
                native("new/lib/libhiprtc.so.6"),
                native("new/lib/libamd_comgr.so.3"),
            ] {
                assert!(
                    report.contains(&words.escape_debug().to_string()),
                    "{words} is not in: {report}"
                );
            }
        },
    );
}

#[test]
fn file_that_is_no_runtime_is_an_error_with_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let hiprtc = Runtime::default().install_hiprtc(folder.path());
    for (file, cause) in [(folder.path().join("missing.so"), "missing.so"), (hiprtc, "hipInit")] {
        // SAFETY: each file is a stand-in, or does not load.
        let backend = unsafe { HipBackend::from_libraries(&file, None) };
        let error = fails(backend.open(0), Unavailable, &[file.to_str().unwrap(), cause]);
        assert!(error.remedy().is_some() && !error.message().contains("older"), "{error}");
    }
}

#[test]
fn hiprtc_whose_comgr_is_broken_is_an_error_that_names_both() {
    in_child(
        |folder, child| {
            child.env("STREAMEXEC_HIPRTC_LIBRARY", Runtime::default().install_hiprtc(folder));
            std::fs::write(folder.join(native("libamd_comgr.so.3")), "no library").unwrap();
            // The loader then finds this one too, and not that of a ROCm on the machine.
            child.env("LD_LIBRARY_PATH", folder);
        },
        |_| {
            let outcome = HipBackend::new().compile(SOURCE, "gfx942", &Default::default());
            fails(outcome, Unavailable, &[native("libhiprtc.so.7"), native("libamd_comgr.so.3")]);
        },
    );
}
