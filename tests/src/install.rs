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
    let name = native(name);
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(format!("{name}.settings")), settings).unwrap();
    fs::write(folder.join(name), library).unwrap();
    folder.join(name)
}

/// This system's spelling of a relative path in a vendor's installation on Linux.
pub fn native(path: &str) -> &'static str {
    let on_windows = |part: &str| match part.split_once(".so.") {
        Some(("libcuda", _)) => "nvcuda.dll".into(),
        Some(("libnvrtc", "11.2")) => "nvrtc64_112_0.dll".into(),
        Some(("libnvrtc", major)) => format!("nvrtc64_{major}0_0.dll"),
        Some(("libnvrtc-builtins", version)) => {
            format!("nvrtc-builtins64_{}.dll", version.replace('.', ""))
        }
        Some(("libhiprtc", major)) => format!("hiprtc{major:0>2}00.dll"),
        Some((name, major)) => format!("{}_{major}.dll", name.trim_start_matches("lib")),
        None if matches!(part, "lib" | "lib64") => "bin".into(),
        None => part.to_owned(),
    };
    match cfg!(windows) {
        true => path.split('/').map(on_windows).collect::<Vec<_>>().join("\\").leak(),
        false => path.to_owned().leak(),
    }
}
