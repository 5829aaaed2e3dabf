//! What decides a run-time compiler's output, besides the source and the options.

use std::path::PathBuf;

use gpu_dylib::Search;

use gpu_core::backend::Digest;
use gpu_dialect::{LIBRARY_HEADERS, NUMBER_HEADERS, SHARED_HEADERS, STD_HEADERS};

/// The part of a cache key that stands for one backend's way to compile, on this machine.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Setup(Digest);

impl Setup {
    /// It loads nothing. A folder's time stands for its content, which takes far longer to list.
    pub fn new(search: &Search, headers: &[(&str, &str)]) -> Self {
        // These decide which file the loader gives for a bare name.
        let path = std::env::var_os(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
        let loader = path.iter().flat_map(std::env::split_paths).chain(["/etc/ld.so.cache".into()]);
        let dated = |place: PathBuf| (place.metadata().and_then(|it| it.modified()).ok(), place);
        let places: Vec<_> = search.places().map(PathBuf::from).chain(loader).map(dated).collect();
        let release = (
            env!("CARGO_PKG_VERSION"),
            STD_HEADERS,
            NUMBER_HEADERS,
            SHARED_HEADERS,
            LIBRARY_HEADERS,
            headers,
        );
        Self(Digest::of(&(release, places)))
    }
}
