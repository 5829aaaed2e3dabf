//! The search for the driver and NVRTC on made-up machines.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use cuda_driver_sys::{driver, nvrtc};
use gpu_dylib::{Environment, Platform, Search};

struct Machine(tempfile::TempDir);

impl Machine {
    fn with(files: &[&str]) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for file in files.iter().map(|file| machine.at(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        machine
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn linux(&self) -> Environment {
        Environment::new(Platform::Linux, self.0.path())
    }

    fn candidates(&self, search: Search) -> Vec<String> {
        let short =
            |path: &PathBuf| path.strip_prefix(&self.0).unwrap_or(path).display().to_string();
        search.candidates().iter().map(short).collect()
    }

    /// The candidates that are not bare names for the loader.
    fn files(&self, search: Search) -> Vec<String> {
        self.candidates(search).into_iter().filter(|file| file.contains('/')).collect()
    }
}

#[test]
fn versioned_driver_name_is_asked_for_first() {
    let machine = Machine::with(&[]);
    assert_eq!(
        machine.candidates(driver::search(&machine.linux())),
        ["libcuda.so.1", "libcuda.so"]
    );
}

#[test]
fn wsl_driver_comes_before_the_loaders_and_the_systems() {
    let machine = Machine::with(&["usr/lib64/libcuda.so.1", "usr/lib/wsl/lib/libcuda.so.1"]);
    assert_eq!(
        machine.candidates(driver::search(&machine.linux())),
        ["usr/lib/wsl/lib/libcuda.so.1", "libcuda.so.1", "libcuda.so", "usr/lib64/libcuda.so.1"]
    );
}

#[test]
fn driver_is_found_on_nixos_on_jetson_and_in_containers_with_no_loader_cache() {
    for file in [
        "run/opengl-driver/lib/libcuda.so.1",
        "usr/lib/aarch64-linux-gnu/nvidia/libcuda.so.1",
        "usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1",
        "usr/local/nvidia/lib64/libcuda.so.580.65.06",
    ] {
        let machine = Machine::with(&[file]);
        assert_eq!(machine.files(driver::search(&machine.linux())), [file]);
    }
}

#[test]
fn overrides_are_the_only_candidates() {
    let machine = Machine::with(&["usr/lib/wsl/lib/libcuda.so.1", "opt/cuda/lib64/libnvrtc.so.12"]);
    let environment = machine
        .linux()
        .with("STREAMEXEC_CUDA_LIBRARY", "/a")
        .with("STREAMEXEC_NVRTC_LIBRARY", "/b");
    assert_eq!(machine.candidates(driver::search(&environment)), ["/a"]);
    assert_eq!(machine.candidates(nvrtc::search(&environment)), ["/b"]);
}

#[test]
fn nvrtc_is_found_in_toolkits_conda_and_both_wheel_layouts_in_order() {
    let files = [
        "chosen/lib64/libnvrtc.so.12",
        "conda/lib/libnvrtc.so.12",
        "usr/local/cuda/lib64/libnvrtc.so.12",
        "usr/local/cuda-12.10/lib64/libnvrtc.so.12",
        "usr/local/cuda-12.9/lib64/libnvrtc.so.12",
        "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
        "home/.local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2",
    ];
    let machine = Machine::with(&files);
    let environment = machine
        .linux()
        .with("CUDA_HOME", machine.at("chosen"))
        .with("CONDA_PREFIX", machine.at("conda"))
        .with("VIRTUAL_ENV", machine.at("venv"))
        .with("HOME", machine.at("home"));
    assert_eq!(machine.files(nvrtc::search(&environment)), files);
}

#[test]
fn nvrtc_of_an_unknown_major_is_found_and_its_companions_are_not_mistaken_for_it() {
    let files = [
        "usr/local/cuda-15.0/lib64/libnvrtc.so.15",
        "venv/lib/python3.15/site-packages/nvidia/cu14/lib/libnvrtc.so.14",
        "usr/local/cuda-15.0/lib64/libnvrtc.alt.so.15",
        "usr/local/cuda-15.0/lib64/libnvrtc-builtins.so.15.0",
    ];
    let machine = Machine::with(&files);
    let environment = machine.linux().with("VIRTUAL_ENV", machine.at("venv"));
    assert_eq!(machine.files(nvrtc::search(&environment)), files[..2]);
}

#[test]
fn windows_has_its_own_names() {
    let file = "programs/NVIDIA GPU Computing Toolkit/CUDA/v14.0/bin/x64/nvrtc64_140_0.dll";
    let machine = Machine::with(&[file]);
    let environment = Environment::new(Platform::Windows, machine.at(""))
        .with("ProgramFiles", machine.at("programs"));
    assert_eq!(machine.candidates(driver::search(&environment)), ["nvcuda.dll"]);
    assert_eq!(
        machine.candidates(nvrtc::search(&environment)),
        ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll", file]
    );
}

#[test]
fn builtins_come_from_the_same_folder_and_version() {
    let machine = Machine::with(&["a/libnvrtc-builtins.so.12.4", "b/libnvrtc-builtins.so.12.9"]);
    let beside = |library, version| nvrtc::builtins_beside(&machine.at(library), version);
    assert_eq!(
        beside("a/libnvrtc.so.12", (12, 4)),
        Some(machine.at("a/libnvrtc-builtins.so.12.4"))
    );
    assert_eq!(beside("a/libnvrtc.so.12", (12, 9)), None);
}

#[test]
fn headers_are_found_in_each_layout() {
    for (library, headers) in [
        ("x/cuda/lib64/libnvrtc.so.13", "x/cuda/include"),
        ("x/cuda/bin/x64/nvrtc64_130_0.dll", "x/cuda/include"),
        ("nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "nvidia/cuda_runtime/include"),
    ] {
        let machine = Machine::with(&[library]);
        assert_eq!(nvrtc::headers_beside(&machine.at(library)), None);
        let machine = Machine::with(&[library, &format!("{headers}/cuda_fp16.h")]);
        assert_eq!(nvrtc::headers_beside(&machine.at(library)), Some(machine.at(headers)));
    }
}

#[test]
fn only_this_processors_part_of_a_toolkit_is_used() {
    for (target, processor) in [("x86_64", "x86_64"), ("sbsa", "aarch64"), ("aarch64", "aarch64")] {
        let folder = format!("opt/cuda/targets/{target}-linux");
        let (library, headers) = (format!("{folder}/lib/libnvrtc.so.13"), folder + "/include");
        let machine = Machine::with(&[&library, &format!("{headers}/cuda_fp16.h")]);
        let is_ours = processor == std::env::consts::ARCH;
        let found = machine.files(nvrtc::search(&machine.linux()));
        assert_eq!(found, Vec::from_iter(is_ours.then_some(library)));
        // conda links the library into `lib`, and leaves the headers where they are.
        let beside = nvrtc::headers_beside(&machine.at("opt/cuda/lib/libnvrtc.so.13"));
        assert_eq!(beside, is_ours.then(|| machine.at(&headers)));
    }
}
