//! hipRTC's file names, and what is installed with it.

use std::path::{Path, PathBuf};

use gpu_dylib::{Environment, Platform, Search};

use crate::places::in_rocm;

/// The places to look for hipRTC, unless `STREAMEXEC_HIPRTC_LIBRARY` names its file.
///
/// `runtime` is the HIP runtime's file. Its folder is searched first, because the hipRTC of the
/// same release supports that runtime's GPUs.
pub fn search(environment: &Environment, runtime: Option<&Path>) -> Search {
    let start = |names| Search::new(environment, "hipRTC", "STREAMEXEC_HIPRTC_LIBRARY", names);
    let search = match environment.platform() {
        // Each minor release has its own name, such as `hiprtc0604.dll`.
        Platform::Windows => start(&[]).versioned("hiprtc", ".dll"),
        _ => start(&["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"])
            .versioned("libhiprtc.so.", ""),
    };
    let beside = runtime.and_then(Path::parent).filter(|folder| folder.is_absolute());
    in_rocm(search.folders(beside.map(Path::to_owned)), environment)
}

/// The major and minor release of the hipRTC at `library`, as far as its file name shows them.
///
/// `hiprtcVersion` is of no use for this, because it returns the same numbers in every release.
///
/// ```
/// let release = hip_sys::hiprtc::release_of("libhiprtc.so.6.3.60303".as_ref());
/// assert_eq!(release, Some((6, Some(3))));
/// ```
pub fn release_of(library: &Path) -> Option<(u32, Option<u32>)> {
    let file = library.canonicalize().unwrap_or_else(|_| library.to_owned());
    let name = file.file_name()?.to_str()?;
    let (major, minor) = match name.split_once(".so.") {
        Some((_, numbers)) => numbers.split_once('.').unwrap_or((numbers, "")),
        None => name.strip_prefix("hiprtc")?.split_at_checked(2)?,
    };
    Some((major.parse().ok()?, minor.split('.').next().and_then(|minor| minor.parse().ok())))
}

/// The places to look for comgr, the compiler that the hipRTC at `library` uses.
///
/// hipRTC loads comgr by bare name, and crashes if that fails. So a comgr outside the loader's path
/// must be loaded first.
pub fn comgr_for(environment: &Environment, library: &Path) -> Search {
    let names: &[&str] = match (environment.platform(), release_of(library)) {
        (Platform::Windows, _) => &["amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll"],
        (_, Some((6, Some(..4)))) => &["libamd_comgr.so.2"],
        (_, Some((6, Some(_)) | (7, _))) => &["libamd_comgr.so.3"],
        _ => &["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"],
    };
    let search = Search::named("comgr, which hipRTC compiles with,", names);
    let search = match environment.platform() {
        Platform::Windows => search.versioned("amd_comgr", ".dll"),
        _ => search.versioned("libamd_comgr.so.", ""),
    };
    let files = [Some(library.to_owned()), library.canonicalize().ok()].into_iter().flatten();
    let folders = files.filter_map(|file| file.parent().map(PathBuf::from));
    search.folders(folders.filter(|folder| folder.is_absolute())).loader()
}
