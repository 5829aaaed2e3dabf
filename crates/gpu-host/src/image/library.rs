//! Loads a shared library from bytes.

use std::error::Error as _;
use std::io::Write;
use std::path::Path;

use libloading::Library;

/// Each call gives a library of its own, with its own variables.
///
/// # Safety
/// Loading and unloading the image is sound.
pub(super) unsafe fn load(image: &[u8]) -> Result<Library, String> {
    // This needs no folder that is both writable and executable, but a system can forbid it.
    #[cfg(target_os = "linux")]
    // SAFETY: the image runs no code on loading, and the copy in memory has its bytes.
    if let Some(library) = unsafe { load_from_memory(image) } {
        return Ok(library);
    }
    let file = tempfile::Builder::new().prefix("streamexec-").rand_bytes(16).tempfile();
    let file = file.and_then(|mut file| file.write_all(image).map(|()| file));
    let file = file.map_err(|error| format!("cannot write a temporary file: {error}"))?;
    // SAFETY: the image runs no code on loading, and the private file has its bytes.
    unsafe { open(file.path()) }
}

/// # Safety
/// As for [`load`].
#[cfg(target_os = "linux")]
unsafe fn load_from_memory(image: &[u8]) -> Option<Library> {
    use std::os::fd::FromRawFd;
    use std::sync::atomic::{AtomicU64, Ordering};

    static LOADS: AtomicU64 = AtomicU64::new(0);

    // SAFETY: the name is a C string.
    let number = unsafe { libc::memfd_create(c"streamexec".as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: the descriptor is open, and nothing else owns it.
    let mut file = (number >= 0).then(|| unsafe { std::fs::File::from_raw_fd(number) })?;
    file.write_all(image).ok()?;
    // The loader takes a path that it has seen for the same library, and descriptors are reused.
    // So each load spells its path differently. The process's number lets a debugger follow it.
    let load = LOADS.fetch_add(1, Ordering::Relaxed);
    let spelling: String =
        (0..40).map(|bit| if load >> bit & 1 == 1 { "./" } else { "//" }).collect();
    let process = std::fs::read_link("/proc/self").ok()?;
    let path = format!("/proc/{}/fd/{spelling}{number}", process.display());
    // SAFETY: the path names the sealed copy of an image that runs no code on loading.
    unsafe { open(Path::new(&path)) }.ok()
}

/// # Safety
/// As for [`load`].
unsafe fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: the file holds an image that runs no code on loading or unloading.
    unsafe { Library::new(path) }.map_err(|error| match error.source() {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    })
}
