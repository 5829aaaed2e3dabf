//! Where ROCm is installed. The runtime and hipRTC come together, so they share one list.

use std::path::PathBuf;

use gpu_dylib::{Environment, Platform, Search};

/// Adds the places of ROCm's libraries to a search.
pub(crate) fn in_rocm(search: Search, environment: &Environment) -> Search {
    let (lib, installed): (&[&str], Vec<PathBuf>) = match environment.platform() {
        Platform::Windows => (
            &["bin"],
            (["ProgramFiles", "LOCALAPPDATA"].iter())
                .flat_map(|variable| environment.under(variable, "AMD/ROCm"))
                .flat_map(|folder| environment.versions_in(&folder, ""))
                .collect(),
        ),
        _ => (
            &["lib", "lib64"],
            [
                vec![environment.fixed("/opt/rocm")],
                core_sdks(environment),
                environment.versions_in(&environment.fixed("/opt"), "rocm-"),
            ]
            .concat(),
        ),
    };
    let libraries = |prefixes: Vec<PathBuf>| {
        prefixes.into_iter().flat_map(move |prefix| lib.iter().map(move |lib| prefix.join(lib)))
    };
    let chosen = ["HIP_PATH", "ROCM_PATH", "ROCM_HOME"].map(|name| environment.folders_in(name));
    // AMD has a wheel for the runtime, and one for the math libraries. PyTorch's holds both.
    let wheels_in = |site: &PathBuf| {
        let math = environment.versions_in(site, "_rocm_sdk_libraries");
        [vec![site.join("_rocm_sdk_core")], math, vec![site.join("torch")]].concat()
    };
    let wheels = environment.site_packages().iter().flat_map(wheels_in).collect();
    search
        .folders(libraries(chosen.concat()))
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.conda_folders())
        .folders(libraries(installed))
        .folders(environment.system_folders())
        .folders(libraries(wheels).filter(|folder| folder.is_dir()))
}

/// The ROCm Core SDK's folders, such as `/opt/rocm/core-10.0`: the selected one, then the newest
/// first. Only its metapackage links `/opt/rocm/lib` to one of them.
fn core_sdks(environment: &Environment) -> Vec<PathBuf> {
    let mut folders = environment.versions_in(&environment.fixed("/opt/rocm"), "core-");
    // A build with AddressSanitizer, such as `core-asan-10.0`, ends any process that lacks it.
    folders.retain(|folder| {
        !folder.file_name().is_some_and(|it| it.to_string_lossy().contains("asan"))
    });
    folders.insert(0, environment.fixed("/opt/rocm/core"));
    folders.retain(|folder| folder.is_dir());
    folders
}
