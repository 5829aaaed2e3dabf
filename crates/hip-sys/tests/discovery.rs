//! The search for the runtime and hipRTC on made-up machines.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::path::Path;

use gpu_dylib::{Environment, Platform, Search};
#[cfg(feature = "math")]
use hip_sys::hipblas;
use hip_sys::{hiprtc, runtime};

/// What a search tries on a machine with these files, and variables that name its folders.
fn tried(
    platform: Platform,
    files: &[&str],
    variables: &[(&str, &str)],
    search: impl Fn(&Environment) -> Search,
) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    for file in files {
        std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
        std::fs::File::create(root.path().join(file)).unwrap();
    }
    let environment = (variables.iter())
        .fold(Environment::new(platform, root.path()), |all, (name, folder)| {
            all.with(name, root.path().join(folder))
        });
    let candidates = search(&environment).candidates().into_iter();
    candidates.map(|file| file.strip_prefix(&root).unwrap_or(&file).display().to_string()).collect()
}

#[test]
fn runtime_is_found_in_rocm_conda_the_system_and_wheels_in_order() {
    let order = [
        "chosen/lib/libamdhip64.so.6",
        "libamdhip64.so.7",
        "libamdhip64.so.6",
        "libamdhip64.so",
        "conda/lib/libamdhip64.so.6",
        "opt/rocm/lib/libamdhip64.so.6",
        "opt/rocm-10.0.0/lib/libamdhip64.so.10",
        "opt/rocm-7.2.0/lib/libamdhip64.so.7",
        "usr/lib64/libamdhip64.so.6",
        "venv/lib/python3.12/site-packages/_rocm_sdk_core/lib/libamdhip64.so.7",
        "venv/lib/python3.12/site-packages/torch/lib/libamdhip64.so",
    ];
    let variables = [("ROCM_PATH", "chosen"), ("CONDA_PREFIX", "conda"), ("VIRTUAL_ENV", "venv")];
    assert_eq!(tried(Platform::Linux, &order, &variables, runtime::search), order);
}

#[test]
fn core_sdk_is_found_with_no_opt_rocm_lib_and_its_sanitizer_build_is_not() {
    let files = [
        "opt/rocm/core/lib/libamdhip64.so.7",
        "opt/rocm/core-10.1/lib/libamdhip64.so.7",
        "opt/rocm/core-10.0/lib/libamdhip64.so.7",
        "opt/rocm/core-7.14/lib/libamdhip64.so.7",
        "opt/rocm-7.2.0/lib/libamdhip64.so.7",
        "opt/rocm/core-asan-10.1/lib/libamdhip64.so.7",
    ];
    assert_eq!(tried(Platform::Linux, &files, &[], runtime::search)[3..], files[..5]);
}

#[test]
#[cfg(feature = "math")]
fn hipblas_is_found_in_the_core_sdk_and_in_amds_wheel_of_libraries() {
    let files = [
        "opt/rocm/core-10.0/lib/libhipblas.so.3",
        "venv/lib/python3.12/site-packages/_rocm_sdk_libraries_gfx110X_all/lib/libhipblas.so.3",
    ];
    let found = tried(Platform::Linux, &files, &[("VIRTUAL_ENV", "venv")], hipblas::search);
    assert_eq!(found[2..], files);
}

#[test]
#[cfg(feature = "math")]
fn hipblas_on_windows_is_found_under_both_of_its_names() {
    let files = ["all/AMD/ROCm/7.2/bin/hipblas.dll", "all/AMD/ROCm/7.1/bin/libhipblas.dll"];
    let found = tried(Platform::Windows, &files, &[("ProgramFiles", "all")], hipblas::search);
    assert_eq!(found[2..], files);
}

#[test]
fn core_sdk_on_windows_is_found_with_its_comgr_that_has_no_version() {
    let files = [
        "all/AMD/ROCm/Core-10.0/bin/hiprtc0715.dll",
        "all/AMD/ROCm/7.1/bin/hiprtc0701.dll",
        "own/AMD/ROCm/Core-10.1/bin/hiprtc0716.dll",
        "all/AMD/ROCm/Core-10.0/bin/amd_comgr.dll",
        "all/AMD/ROCm/Core-10.0/bin/hiprtc-builtins0715.dll",
    ];
    let variables = [("ProgramFiles", "all"), ("LOCALAPPDATA", "own")];
    let search = |machine: &Environment| hiprtc::search(machine, None);
    assert_eq!(tried(Platform::Windows, &files, &variables, search), files[..3]);
    let search = |machine: &Environment| hiprtc::comgr_for(machine, &machine.fixed(files[0]));
    assert_eq!(tried(Platform::Windows, &files, &variables, search)[0], files[3]);
}

#[test]
fn overrides_are_the_only_candidates() {
    let files = ["opt/rocm/lib/libamdhip64.so.7", "opt/rocm/lib/libhiprtc.so.7"];
    let variables = [("STREAMEXEC_HIP_LIBRARY", "a"), ("STREAMEXEC_HIPRTC_LIBRARY", "b")];
    assert_eq!(tried(Platform::Linux, &files, &variables, runtime::search), ["a"]);
    let search = |machine: &Environment| hiprtc::search(machine, Some(&machine.fixed(files[0])));
    assert_eq!(tried(Platform::Linux, &files, &variables, search), ["b"]);
}

#[test]
fn hiprtc_beside_the_runtime_comes_first() {
    let files = ["old/libhiprtc.so.6", "new/lib/libhiprtc.so.7"];
    let search = |machine: &Environment| {
        hiprtc::search(machine, Some(&machine.fixed("old/libamdhip64.so.6")))
    };
    assert_eq!(tried(Platform::Linux, &files, &[("ROCM_PATH", "new")], search)[..2], files);
}

#[test]
fn comgr_is_that_of_hiprtcs_release_and_folder() {
    let files = ["lib/libamd_comgr.so.2", "lib/libamd_comgr.so.3"];
    for (library, comgr) in [("lib/libhiprtc.so.6.3.1", files[0]), ("lib/libhiprtc.so.7", files[1])]
    {
        let search = |machine: &Environment| hiprtc::comgr_for(machine, &machine.fixed(library));
        assert_eq!(tried(Platform::Linux, &files, &[], search)[0], comgr);
    }
}

#[test]
fn windows_has_its_own_names() {
    let files = ["AMD/ROCm/6.4/bin/hiprtc0604.dll", "AMD/ROCm/6.4/bin/hiprtc-builtins0604.dll"];
    let variables = [("ProgramFiles", "")];
    assert_eq!(
        tried(Platform::Windows, &files, &variables, runtime::search),
        ["amdhip64_7.dll", "amdhip64_6.dll"]
    );
    let search = |machine: &Environment| hiprtc::search(machine, None);
    assert_eq!(tried(Platform::Windows, &files, &variables, search), files[..1]);
}

#[test]
fn hiprtcs_release_is_read_from_its_name() {
    let release = |name| hiprtc::release_of(Path::new(name));
    assert_eq!(release("/none/libhiprtc.so.6.3.42134-9a63ab0"), Some((6, Some(3))));
    assert_eq!(release("/none/libhiprtc.so.7"), Some((7, None)));
    assert_eq!(release("/none/hiprtc0604.dll"), Some((6, Some(4))));
    assert_eq!(release("/none/hiprtc0715.dll"), Some((7, Some(15))));
    assert_eq!(release("/none/libhiprtc.so"), None);
}
