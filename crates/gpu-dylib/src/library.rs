//! One loaded shared library.

use std::error::Error;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};

use crate::LoadError;

/// A loaded shared library. Dropping it unloads it.
///
/// ```
/// # #[cfg(all(target_os = "linux", target_env = "gnu"))] {
/// // SAFETY: the C math library has no unsound initializer.
/// let library = unsafe { gpu_dylib::Library::open("libm.so.6".as_ref()) }.unwrap();
/// assert!(library.path().is_absolute() && !library.address(c"cos").is_null());
/// # }
/// ```
#[derive(Debug)]
pub struct Library {
    library: libloading::Library,
    path: PathBuf,
}

impl Library {
    /// Loads a file. A bare name, such as `libcuda.so.1`, is left to the system's loader to find.
    ///
    /// # Errors
    /// [`LoadError::Open`] if the file is missing or truncated, or the loader refuses it.
    ///
    /// # Safety
    /// The library's initializers run now, and its finalizers run on drop. Both must be sound.
    #[doc(alias("dlopen", "LoadLibrary"))]
    pub unsafe fn open(file: &Path) -> Result<Self, LoadError> {
        // The loader takes an empty name to mean the running program.
        if file.as_os_str().is_empty() {
            return Err(LoadError::Open("the file name is empty".into()));
        }
        if crate::truncation::is_truncated(file) {
            let why = "the file is cut short, as by an unfinished download";
            return Err(LoadError::Open(why.into()));
        }
        // SAFETY: the caller guarantees that the library's initializers and finalizers are sound.
        let (library, path) =
            unsafe { os::open(file) }.map_err(|error| loader_error(file, &error))?;
        Ok(Self { library, path: path.unwrap_or_else(|| file.to_owned()) })
    }

    /// The running program, with what was linked into it.
    pub(crate) fn program() -> Option<Self> {
        Some(Self { library: os::program()?, path: PathBuf::new() })
    }

    /// The file that was loaded. For a bare name, it is the one that the loader chose.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The address of an exported symbol, or null. It is valid while the library is loaded.
    #[doc(alias("dlsym", "GetProcAddress"))]
    pub fn address(&self, symbol: &CStr) -> *const c_void {
        // SAFETY: any symbol's address is a valid raw pointer, and it is not read here.
        unsafe { self.library.get::<*const c_void>(symbol) }.map_or(std::ptr::null(), |at| *at)
    }
}

/// The loader's own message, without the file name that it starts with.
fn loader_error(file: &Path, error: &libloading::Error) -> LoadError {
    let message = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    let prefix = format!("{}: ", file.display());
    LoadError::Open(message.strip_prefix(&prefix).unwrap_or(&message).to_owned())
}

type Opened = Result<(libloading::Library, Option<PathBuf>), libloading::Error>;

#[cfg(unix)]
mod os {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

    use super::{Opened, Path, PathBuf, c_void};

    pub(super) unsafe fn open(file: &Path) -> Opened {
        // Lazy binding would turn a missing dependency into an abort at the first call.
        // SAFETY: the caller guarantees that the library's initializers and finalizers are sound.
        let handle = unsafe { Library::open(Some(file), RTLD_NOW | RTLD_LOCAL) }?.into_raw();
        // SAFETY: the handle is open, and `into_raw` gave up the only ownership of it.
        Ok(unsafe { (Library::from_raw(handle).into(), path_of(handle)) })
    }

    pub(super) fn program() -> Option<libloading::Library> {
        Some(Library::this().into())
    }

    #[cfg(target_os = "linux")]
    unsafe fn path_of(handle: *mut c_void) -> Option<PathBuf> {
        use std::ffi::{CStr, OsStr, c_char};
        use std::os::unix::ffi::OsStrExt;

        /// The public start of `struct link_map`.
        #[repr(C)]
        struct LinkMap {
            base: usize,
            name: *const c_char,
        }

        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open, and this request writes one pointer.
        if unsafe { libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) } != 0 {
            return None;
        }
        // SAFETY: the loader keeps the entry and its name, never null, while the library is loaded.
        let name = unsafe { CStr::from_ptr(map.as_ref()?.name) };
        Some(OsStr::from_bytes(name.to_bytes()).into())
    }

    #[cfg(not(target_os = "linux"))]
    unsafe fn path_of(_: *mut c_void) -> Option<PathBuf> {
        None
    }
}

#[cfg(windows)]
mod os {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;

    use libloading::os::windows::{
        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, Library,
    };

    use super::{Opened, Path};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleFileNameW(module: isize, name: *mut u16, capacity: u32) -> u32;
    }

    pub(super) unsafe fn open(file: &Path) -> Opened {
        // These flags exclude the working directory, where anyone may have put a library.
        let beside = if file.is_absolute() { LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR } else { 0 };
        let flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | beside;
        // SAFETY: the caller guarantees that the library's initializers and finalizers are sound.
        let handle = unsafe { Library::load_with_flags(file, flags) }?.into_raw();
        let mut name = vec![0; 1 << 15];
        // SAFETY: the handle is open, and the buffer has the capacity given.
        let len = unsafe { GetModuleFileNameW(handle, name.as_mut_ptr(), 1 << 15) } as usize;
        let path = (len > 0).then(|| OsString::from_wide(&name[..len]).into());
        // SAFETY: the handle is open, and `into_raw` gave up the only ownership of it.
        Ok((unsafe { Library::from_raw(handle) }.into(), path))
    }

    pub(super) fn program() -> Option<libloading::Library> {
        Library::this().ok().map(Into::into)
    }
}
