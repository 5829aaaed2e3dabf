//! Checks that what a kernel printed has reached standard output. Backends print through the C
//! library's `stdout`, and ignore its errors.

use anyhow::Result;

/// Fails if any output was lost, unless the reader of a pipe has left, as `head` does.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn check_written() -> Result<()> {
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
    anyhow::ensure!(
        !has_failed || has_no_reader(),
        "cannot write the kernel's `printf` output to standard output\n  \
         help: its disk may be full, or the file may have reached a size limit"
    );
    Ok(())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn check_written() -> Result<()> {
    Ok(())
}
