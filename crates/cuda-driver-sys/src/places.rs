//! Where the CUDA toolkit's libraries are installed.

use std::path::{Path, PathBuf};

use gpu_dylib::{Environment, Platform, Search};

/// The folders in which a toolkit keeps this processor's files. NVIDIA calls Arm servers `sbsa`, and
/// only Jetson `aarch64`.
pub(crate) const TARGETS: &[&str] = match cfg!(target_arch = "aarch64") {
    true => &["targets/sbsa-linux", "targets/aarch64-linux"],
    false => &["targets/x86_64-linux"],
};

/// Adds the places of a toolkit's library to a search. Before CUDA 13, its wheel unpacks to the
/// folder `old_wheel` under `nvidia`, and from then on to `cu13` and so on.
pub(crate) fn in_toolkit(search: Search, environment: &Environment, old_wheel: &str) -> Search {
    let (lib, toolkits): (&[&str], Vec<PathBuf>) = match environment.platform() {
        Platform::Windows => (
            &["bin/x64", "bin/x86_64", "bin"],
            (environment.under("ProgramFiles", "NVIDIA GPU Computing Toolkit/CUDA").iter())
                .flat_map(|folder| environment.versions_in(folder, "v"))
                .collect(),
        ),
        _ => (
            &["lib64", "lib"],
            [
                vec![environment.fixed("/usr/local/cuda"), environment.fixed("/opt/cuda")],
                environment.versions_in(&environment.fixed("/usr/local"), "cuda-"),
            ]
            .concat(),
        ),
    };
    let libraries = |prefixes: Vec<PathBuf>| {
        prefixes.into_iter().flat_map(move |prefix| {
            let targets = TARGETS.iter().map(|target| join(&prefix, target).join("lib"));
            let usual = lib.iter().map(|lib| join(&prefix, lib));
            usual.chain(targets.filter(|folder| folder.is_dir())).collect::<Vec<_>>()
        })
    };
    let chosen = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].map(|name| environment.folders_in(name));
    let has_library = |wheel: &PathBuf| {
        let name = wheel.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name == old_wheel || name.trim_start_matches("cu").parse::<u32>().is_ok()
    };
    let sites = environment.site_packages();
    let wheels = sites.iter().flat_map(|site| environment.versions_in(&site.join("nvidia"), "cu"));
    search
        .folders(libraries(chosen.concat()))
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.conda_folders())
        .folders(libraries(toolkits))
        .folders(environment.system_folders())
        .folders(libraries(wheels.filter(has_library).collect()).filter(|folder| folder.is_dir()))
        // No library is directly in these. They are listed so that an error shows which Python
        // installations were searched.
        .folders(sites)
}

pub(crate) fn join(base: &Path, relative: &str) -> PathBuf {
    relative.split('/').fold(base.to_owned(), |path, part| path.join(part))
}
