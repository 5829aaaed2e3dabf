//! Where NVRTC is installed, and what is installed with it.

use std::path::{Path, PathBuf};

use gpu_dylib::{Environment, Platform, Search};

/// The places to look for NVRTC, unless `STREAMEXEC_NVRTC_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let start = |names| Search::new(environment, "NVRTC", "STREAMEXEC_NVRTC_LIBRARY", names);
    let (search, lib, toolkits): (_, &[&str], _) = match environment.platform() {
        Platform::Windows => (
            start(&["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"])
                .versioned("nvrtc64_", ".dll"),
            &["bin/x64", "bin/x86_64", "bin"],
            (environment.under("ProgramFiles", "NVIDIA GPU Computing Toolkit/CUDA").iter())
                .flat_map(|folder| environment.versions_in(folder, "v"))
                .collect(),
        ),
        _ => (
            start(&["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"])
                .versioned("libnvrtc.so.", ""),
            &["lib64", "lib"],
            [
                vec![environment.fixed("/usr/local/cuda"), environment.fixed("/opt/cuda")],
                environment.versions_in(&environment.fixed("/usr/local"), "cuda-"),
            ]
            .concat(),
        ),
    };
    let libraries = |prefixes: Vec<PathBuf>| {
        prefixes.into_iter().flat_map(move |prefix| lib.iter().map(move |lib| join(&prefix, lib)))
    };
    let chosen = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].map(|name| environment.folders_in(name));
    search
        .folders(libraries(chosen.concat()))
        .loader()
        .folders(environment.loader_folders())
        .folders(environment.conda_folders())
        .folders(libraries(toolkits))
        .folders(environment.system_folders())
        .folders(libraries(wheels(environment)).filter(|folder| folder.is_dir()))
        // NVRTC is never directly in these. They are listed so that an error shows which Python
        // installations were searched.
        .folders(environment.site_packages())
}

/// Wheels unpack to `nvidia/cu13` and so on, and before CUDA 13 to `nvidia/cuda_nvrtc`.
fn wheels(environment: &Environment) -> Vec<PathBuf> {
    let is_nvrtc = |wheel: &PathBuf| {
        let name = wheel.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name == "cuda_nvrtc" || name.trim_start_matches("cu").parse::<u32>().is_ok()
    };
    let sites = environment.site_packages();
    let wheels = sites.iter().flat_map(|site| environment.versions_in(&site.join("nvidia"), "cu"));
    wheels.filter(is_nvrtc).collect()
}

fn join(base: &Path, relative: &str) -> PathBuf {
    relative.split('/').fold(base.to_owned(), |path, part| path.join(part))
}

/// Finds the `nvrtc-builtins` library of this version, in the folder of the NVRTC at `library`.
///
/// On its first compile, NVRTC loads that library by bare name. That fails for a folder outside the
/// loader's path, unless the caller has already loaded this file.
pub fn builtins_beside(library: &Path, (major, minor): (u32, u32)) -> Option<PathBuf> {
    let names = [
        format!("libnvrtc-builtins.so.{major}.{minor}"),
        format!("nvrtc-builtins64_{major}{minor}.dll"),
    ];
    let files = [Some(library.to_owned()), library.canonicalize().ok()].into_iter().flatten();
    files.flat_map(|file| names.clone().map(|name| file.with_file_name(name))).find(|f| f.is_file())
}

/// The folder of NVIDIA's headers that was installed with the NVRTC at `library`.
pub fn headers_beside(library: &Path) -> Option<PathBuf> {
    let conda = format!("targets/{}-linux/include", std::env::consts::ARCH);
    let layouts = ["include", &conda, "cuda_runtime/include"];
    // A symbolic link is not followed, because its target would be in another installation or in a
    // package cache.
    let prefixes = library.ancestors().skip(2).take(2).filter(|prefix| prefix.is_absolute());
    let mut folders = prefixes.flat_map(|prefix| layouts.map(|layout| join(prefix, layout)));
    folders.find(|folder| folder.join("cuda_fp16.h").is_file())
}
