//! The runtime's file names.

use gpu_dylib::{Environment, Platform, Search};

use crate::places::in_rocm;

/// The places to look for the runtime, unless `STREAMEXEC_HIP_LIBRARY` names its file.
pub fn search(environment: &Environment) -> Search {
    let start =
        |names| Search::new(environment, "the HIP runtime", "STREAMEXEC_HIP_LIBRARY", names);
    let search = match environment.platform() {
        Platform::Windows => {
            start(&["amdhip64_7.dll", "amdhip64_6.dll"]).versioned("amdhip64_", ".dll")
        }
        _ => start(&["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"])
            .versioned("libamdhip64.so.", ""),
    };
    in_rocm(search, environment)
}
