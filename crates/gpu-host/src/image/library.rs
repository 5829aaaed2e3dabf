//! Loads a shared library from bytes.

use std::env::consts::DLL_SUFFIX;
use std::error::Error as _;
use std::io::Write;
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

/// Starts the name of a library's temporary file.
const PREFIX: &str = "streamexec-module-";
const LEFTOVER_AGE: Duration = Duration::from_secs(60);
static SWEEP: Once = Once::new();

/// A loaded library. Dropping it unloads it.
pub(super) struct Library {
    loaded: libloading::Library,
    /// Windows cannot remove a file while it is loaded, so this is dropped last.
    _file: Option<tempfile::TempPath>,
}

impl Library {
    /// Each call gives a library of its own, with its own variables.
    ///
    /// # Safety
    /// Loading and unloading the image is sound.
    pub(super) unsafe fn load(image: &[u8]) -> Result<Self, String> {
        // This needs no folder that is both writable and executable, but a system can forbid it.
        #[cfg(target_os = "linux")]
        // SAFETY: the image runs no code on loading, and the copy in memory has its bytes.
        if let Some(loaded) = unsafe { load_from_memory(image) } {
            return Ok(Self { loaded, _file: None });
        }
        if cfg!(windows) {
            SWEEP.call_once(remove_leftovers);
        }
        let file =
            tempfile::Builder::new().prefix(PREFIX).suffix(DLL_SUFFIX).rand_bytes(16).tempfile();
        let file = file.and_then(|mut file| file.write_all(image).map(|()| file.into_temp_path()));
        let file = file.map_err(|error| format!("cannot write a temporary file: {error}"))?;
        // SAFETY: the image runs no code on loading, and the private file has its bytes.
        Ok(Self { loaded: unsafe { open(&file) }?, _file: cfg!(windows).then_some(file) })
    }

    pub(super) fn address_of(&self, symbol: &str) -> Result<*const u8, String> {
        // SAFETY: only the symbol's address is taken.
        let address = unsafe { self.loaded.get::<*const u8>(symbol) };
        address.map(|address| *address).map_err(|error| error.to_string())
    }
}

/// Removes the files of processes that ended with modules loaded. Windows refuses to remove one that
/// is still loaded, and one that is about to be is too young.
fn remove_leftovers() {
    let files = std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with(PREFIX)) {
        let written = file.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LEFTOVER_AGE)) {
            let _ = std::fs::remove_file(file.path());
        }
    }
}

/// # Safety
/// As for [`Library::load`].
#[cfg(target_os = "linux")]
unsafe fn load_from_memory(image: &[u8]) -> Option<libloading::Library> {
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
/// As for [`Library::load`].
unsafe fn open(path: &Path) -> Result<libloading::Library, String> {
    // SAFETY: the file holds an image that runs no code on loading or unloading.
    unsafe { libloading::Library::new(path) }.map_err(|error| match error.source() {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    })
}
