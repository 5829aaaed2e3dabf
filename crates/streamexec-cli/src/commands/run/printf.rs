//! Checks that what a kernel printed has reached standard output. Backends print through the C
//! library's `stdout`, and ignore its errors.

use anyhow::Result;

/// Fails if any output was lost, unless the reader of a pipe has left, as `head` does.
pub fn check_written() -> Result<()> {
    anyhow::ensure!(
        !has_lost_output(),
        "cannot write the kernel's `printf` output to standard output\n  \
         help: its disk may be full, or the file may have reached a size limit"
    );
    Ok(())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn has_lost_output() -> bool {
    unsafe extern "C" {
        #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
        static stdout: *mut libc::FILE;
    }
    let has_no_reader = || {
        let mut output =
            libc::pollfd { fd: libc::STDOUT_FILENO, events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`.
        unsafe { libc::poll(&raw mut output, 1, 0) };
        output.revents & (libc::POLLERR | libc::POLLHUP) != 0
    };
    // SAFETY: the C library's own stream is always valid, and has a lock.
    let has_failed = unsafe { libc::fflush(stdout) != 0 || libc::ferror(stdout) != 0 };
    has_failed && !has_no_reader()
}

/// A kernel prints through the Universal C Runtime, which may not be this program's C library.
#[cfg(windows)]
fn has_lost_output() -> bool {
    use std::ffi::{c_int, c_void};
    use std::os::windows::io::AsRawHandle;

    use libloading::os::windows::Library;
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};

    type Stream = unsafe extern "C" fn(u32) -> *mut c_void;
    type Call = unsafe extern "C" fn(*mut c_void) -> c_int;

    let has_failed = || -> Option<bool> {
        let library = Library::open_already_loaded("ucrtbase.dll").ok()?;
        // SAFETY: these are the routines' prototypes, and they get their own library's `stdout`.
        unsafe {
            let stdout = library.get::<Stream>("__acrt_iob_func").ok()?(1);
            let call = |routine: &str| Some(library.get::<Call>(routine).ok()?(stdout) != 0);
            Some(call("fflush")? || call("ferror")?)
        }
    };
    // SAFETY: the call takes any handle, and only reads its type.
    let is_pipe = unsafe { GetFileType(std::io::stdout().as_raw_handle()) == FILE_TYPE_PIPE };
    // A write to a pipe fails only when its reader has left.
    has_failed() == Some(true) && !is_pipe
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn has_lost_output() -> bool {
    false
}
