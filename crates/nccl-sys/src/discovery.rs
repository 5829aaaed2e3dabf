//! Where NCCL and RCCL are installed. Both exist for Linux only.

use std::path::PathBuf;

use gpu_dylib::{Environment, Search};

/// The places to look for NCCL, unless `STREAMEXEC_NCCL_LIBRARY` names its file.
pub fn search_nccl(environment: &Environment) -> Search {
    let search = Search::new(environment, "NCCL", "STREAMEXEC_NCCL_LIBRARY", &["libnccl.so.2"]);
    let homes = ["NCCL_HOME", "CUDA_HOME"];
    let toolkits = vec![environment.fixed("/usr/local/cuda/lib64")];
    within(search, environment, homes, toolkits, "nvidia/nccl/lib")
}

/// The places to look for RCCL, unless `STREAMEXEC_RCCL_LIBRARY` names its file.
pub fn search_rccl(environment: &Environment) -> Search {
    let names = &["librccl.so.1", "librccl.so"];
    let search = Search::new(environment, "RCCL", "STREAMEXEC_RCCL_LIBRARY", names);
    let rocm = environment.fixed("/opt/rocm");
    // The ROCm Core SDK has a folder for each release. Its sanitizer builds cannot be loaded.
    let mut releases = environment.versions_in(&rocm, "core-");
    releases.retain(|folder| {
        !folder.file_name().is_some_and(|it| it.to_string_lossy().contains("asan"))
    });
    let prefixes = [rocm.clone(), rocm.join("core")].into_iter().chain(releases);
    let toolkits = prefixes.map(|prefix| prefix.join("lib")).collect();
    let sites = environment.site_packages();
    let wheels = sites.iter().flat_map(|site| environment.versions_in(site, "_rocm_sdk_libraries"));
    within(search, environment, ["ROCM_PATH", "ROCM_HOME"], toolkits, "torch/lib")
        .folders(wheels.map(|wheel| wheel.join("lib")))
}

fn within(
    search: Search,
    environment: &Environment,
    homes: [&str; 2],
    toolkits: Vec<PathBuf>,
    wheel: &str,
) -> Search {
    let chosen =
        homes.map(|home| ["lib", "lib64"].map(|lib| environment.under(home, lib)).concat());
    search
        .folders(chosen.concat())
        .loader()
        .folders(environment.conda_folders())
        .folders(toolkits)
        .folders(environment.site_packages().iter().map(|site| site.join(wheel)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use gpu_dylib::Platform;

    use super::*;

    #[test]
    fn rccl_is_found_in_the_core_sdk_and_in_amds_wheel() {
        let root = tempfile::tempdir().unwrap();
        let folders = [
            "opt/rocm/core-10.0",
            "opt/rocm/core-7.14",
            "site/_rocm_sdk_libraries",
            "opt/rocm/core-asan-10.0",
        ];
        let files = folders.map(|folder| root.path().join(folder).join("lib/librccl.so.1"));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let environment = Environment::new(Platform::Linux, root.path())
            .with("PYTHONPATH", root.path().join("site"));
        assert_eq!(search_rccl(&environment).candidates()[2..], files[..3]);
    }
}
