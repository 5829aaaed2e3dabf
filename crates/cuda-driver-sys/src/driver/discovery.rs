//! Where the driver is installed.

use gpu_dylib::{Environment, Platform, Search};

/// The places to look for the driver, unless `STREAMEXEC_CUDA_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let start =
        |names| Search::new(environment, "the NVIDIA driver", "STREAMEXEC_CUDA_LIBRARY", names);
    if environment.platform() == Platform::Windows {
        return start(&["nvcuda.dll"]).loader().folders(environment.system_folders());
    }
    let containers = ["/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", "/.singularity.d/libs"];
    // The bare name comes with development packages only, and is often a stub.
    start(&["libcuda.so.1", "libcuda.so"])
        .versioned("libcuda.so.", "")
        // Under WSL, a Linux driver that is installed as well loads but sees no device.
        .folders(environment.wsl_folder())
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.system_folders())
        .folders(containers.map(|folder| environment.fixed(folder)))
}
