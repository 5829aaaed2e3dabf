//! Where ROCm is installed. The runtime and hipRTC come together, so they share one list.

use std::path::PathBuf;

use gpu_dylib::{Environment, Platform, Search};

/// Adds the places of ROCm's libraries to a search.
pub(crate) fn in_rocm(search: Search, environment: &Environment) -> Search {
    let (lib, installed): (&[&str], Vec<PathBuf>) = match environment.platform() {
        Platform::Windows => (
            &["bin"],
            (environment.under("ProgramFiles", "AMD/ROCm").iter())
                .flat_map(|folder| environment.versions_in(folder, ""))
                .collect(),
        ),
        _ => (
            &["lib", "lib64"],
            [
                vec![environment.fixed("/opt/rocm")],
                environment.versions_in(&environment.fixed("/opt"), "rocm-"),
            ]
            .concat(),
        ),
    };
    let libraries = |prefixes: Vec<PathBuf>| {
        prefixes.into_iter().flat_map(move |prefix| lib.iter().map(move |lib| prefix.join(lib)))
    };
    let chosen = ["HIP_PATH", "ROCM_PATH", "ROCM_HOME"].map(|name| environment.folders_in(name));
    // AMD's own wheel, and PyTorch's for ROCm, each hold a whole runtime.
    let wheels = (environment.site_packages().iter())
        .flat_map(|site| ["_rocm_sdk_core", "torch"].map(|wheel| site.join(wheel)))
        .collect();
    search
        .folders(libraries(chosen.concat()))
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.conda_folders())
        .folders(libraries(installed))
        .folders(environment.system_folders())
        .folders(libraries(wheels).filter(|folder| folder.is_dir()))
}
