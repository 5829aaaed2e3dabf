//! Where NVRTC is installed, and what is installed with it.

use std::path::{Path, PathBuf};

use gpu_dylib::{Environment, Platform, Search};

use crate::places::{TARGETS, in_toolkit, join};

/// The places to look for NVRTC, unless `STREAMEXEC_NVRTC_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let start = |names| Search::new(environment, "NVRTC", "STREAMEXEC_NVRTC_LIBRARY", names);
    let search = match environment.platform() {
        Platform::Windows => {
            start(&["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"])
                .versioned("nvrtc64_", ".dll")
        }
        _ => start(&["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"])
            .versioned("libnvrtc.so.", ""),
    };
    in_toolkit(search, environment, "cuda_nvrtc")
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
    let layouts = [&[""], TARGETS, &["cuda_runtime"]].concat();
    // A symbolic link is not followed, because its target would be in another installation or in a
    // package cache.
    let prefixes = library.ancestors().skip(2).take(2).filter(|prefix| prefix.is_absolute());
    let mut folders = prefixes
        .flat_map(|prefix| layouts.iter().map(|layout| join(prefix, layout).join("include")));
    folders.find(|folder| folder.join("cuda_fp16.h").is_file())
}
