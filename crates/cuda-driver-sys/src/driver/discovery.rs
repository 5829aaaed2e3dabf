//! Where the driver is installed.

use gpu_dylib::{Environment, Platform, Search};

/// The places to look for the driver, unless `STREAMEXEC_CUDA_LIBRARY` names its file.
///
/// ```
/// use cuda_driver_sys::gpu_dylib::{Environment, Platform};
///
/// let search = cuda_driver_sys::driver::search(&Environment::new(Platform::Linux, "/"));
/// assert!(search.places().any(|place| place.ends_with("libcuda.so.1")));
/// ```
pub fn search(environment: &Environment) -> Search {
    let start =
        |names| Search::new(environment, "the NVIDIA driver", "STREAMEXEC_CUDA_LIBRARY", names);
    if environment.platform() == Platform::Windows {
        return start(&["nvcuda.dll"]).loader().folders(environment.system_folders());
    }
    let containers = ["/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", "/.singularity.d/libs"];
    let jetson = ["/usr/lib/aarch64-linux-gnu/nvidia", "/usr/lib/aarch64-linux-gnu/tegra"];
    // `libcuda.so` comes only with development packages and is often a stub, so it is tried second.
    start(&["libcuda.so.1", "libcuda.so"])
        .versioned("libcuda.so.", "")
        // Under WSL, a Linux driver that is installed as well loads but sees no device.
        .folders(environment.wsl_folder())
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.system_folders())
        .folders(jetson.map(|it| environment.fixed(it)).into_iter().filter(|it| it.is_dir()))
        .folders(containers.map(|folder| environment.fixed(folder)))
}
