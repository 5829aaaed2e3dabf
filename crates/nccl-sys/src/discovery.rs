//! Where NCCL and RCCL are installed. Both exist for Linux only.

use gpu_dylib::{Environment, Search};

/// The places to look for NCCL, unless `STREAMEXEC_NCCL_LIBRARY` names its file.
pub fn search_nccl(environment: &Environment) -> Search {
    let search = Search::new(environment, "NCCL", "STREAMEXEC_NCCL_LIBRARY", &["libnccl.so.2"]);
    let homes = ["NCCL_HOME", "CUDA_HOME"];
    within(search, environment, homes, "/usr/local/cuda/lib64", "nvidia/nccl/lib")
}

/// The places to look for RCCL, unless `STREAMEXEC_RCCL_LIBRARY` names its file.
pub fn search_rccl(environment: &Environment) -> Search {
    let names = &["librccl.so.1", "librccl.so"];
    let search = Search::new(environment, "RCCL", "STREAMEXEC_RCCL_LIBRARY", names);
    within(search, environment, ["ROCM_PATH", "ROCM_HOME"], "/opt/rocm/lib", "torch/lib")
}

fn within(
    search: Search,
    environment: &Environment,
    homes: [&str; 2],
    toolkit: &str,
    wheel: &str,
) -> Search {
    let chosen =
        homes.map(|home| ["lib", "lib64"].map(|lib| environment.under(home, lib)).concat());
    search
        .folders(chosen.concat())
        .loader()
        .folders(environment.conda_folders())
        .folders([environment.fixed(toolkit)])
        .folders(environment.site_packages().iter().map(|site| site.join(wheel)))
}
