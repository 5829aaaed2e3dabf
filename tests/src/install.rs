//! Writes out a private copy of a stand-in.

use std::fs;
use std::path::{Path, PathBuf};

// The libraries are embedded, so that a test binary also runs on another machine.
macro_rules! built {
    ($($name:expr),+) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $($name),+)).as_slice()
    };
}
pub(crate) use built;

pub(crate) fn install(folder: &Path, name: &str, library: &[u8], settings: &str) -> PathBuf {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(format!("{name}.settings")), settings).unwrap();
    fs::write(folder.join(name), library).unwrap();
    folder.join(name)
}
