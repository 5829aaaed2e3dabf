//! What decides a run-time compiler's output, besides the source and the options.

use std::path::PathBuf;

use gpu_dylib::Search;

use super::SHARED_HEADERS;
use crate::backend::STD_HEADERS;
use crate::module::Digest;

/// The part of a cache key that stands for one backend's way to compile, on this machine.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Setup(Digest);

impl Setup {
    /// It lists folders, and loads nothing.
    pub fn new(search: &Search, headers: &[(&str, &str)]) -> Self {
        // These decide which file the loader gives for a bare name.
        let path = std::env::var_os(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
        let index = std::fs::metadata("/etc/ld.so.cache").and_then(|file| file.modified()).ok();
        let folders = path.iter().flat_map(std::env::split_paths);
        let candidates = search.candidates();
        let on_path: Vec<PathBuf> = folders
            .flat_map(|folder| candidates.iter().map(move |name| folder.join(name)))
            .filter(|file| file.exists())
            .collect();
        let release = (env!("CARGO_PKG_VERSION"), STD_HEADERS, SHARED_HEADERS, headers);
        Self(Digest::of(&(release, candidates, on_path, index)))
    }
}
