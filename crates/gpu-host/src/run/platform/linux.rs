//! What the scheduler needs of Linux.

use std::{fs, io, ptr};

/// Private memory that costs nothing until it is touched.
pub(in crate::run) struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: it owns its memory, which any thread may use or unmap.
unsafe impl Send for Mapping {}

impl Mapping {
    pub(in crate::run) fn new(len: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the system chooses the address, so no other memory is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| {
            // SAFETY: the range is the new mapping, and the advice changes none of its contents.
            unsafe { libc::madvise(start, len, libc::MADV_NOHUGEPAGE) };
            Self { start: start.cast(), len }
        })
    }

    pub(in crate::run) fn start(&self) -> *mut u8 {
        self.start
    }

    /// Makes a range inaccessible, and returns whether that succeeded.
    ///
    /// # Safety
    /// The range is whole pages of this mapping, and nothing uses them.
    pub(in crate::run) unsafe fn forbid(&self, offset: usize, len: usize) -> bool {
        // SAFETY: the caller has given up the range.
        unsafe { libc::mprotect(self.start.add(offset).cast(), len, libc::PROT_NONE) == 0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and no kernel is running on it.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

pub(in crate::run) fn page_size() -> usize {
    // SAFETY: the call has no conditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// How many mappings a process may have.
pub(in crate::run) fn max_mappings() -> usize {
    let setting = fs::read_to_string("/proc/sys/vm/max_map_count").ok();
    setting.and_then(|text| text.trim().parse().ok()).unwrap_or(65530)
}

/// Points the GS segment at a module's thread-locals. Neither Linux nor its C libraries use it.
///
/// # Safety
/// The calling thread is one of the backend's own, so no other code has a use for its GS segment.
#[cfg(target_arch = "x86_64")]
pub(in crate::run) unsafe fn set_thread_locals(start: *mut u8) -> io::Result<()> {
    const HWCAP2_FSGSBASE: u64 = 1 << 1;
    const ARCH_SET_GS: libc::c_int = 0x1001;
    thread_local! {
        static CURRENT: std::cell::Cell<*mut u8> = const { std::cell::Cell::new(ptr::null_mut()) };
    }
    if CURRENT.get() == start {
        return Ok(());
    }
    // SAFETY: the segment is the caller's to set, and the instruction runs only where Linux allows it.
    unsafe {
        if libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 {
            std::arch::asm!("wrgsbase {}", in(reg) start, options(nostack, preserves_flags));
        } else if libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, start) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    CURRENT.set(start);
    Ok(())
}

/// Kernels for other processors find their thread-locals themselves.
#[cfg(not(target_arch = "x86_64"))]
pub(in crate::run) unsafe fn set_thread_locals(_: *mut u8) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A kernel's `printf` is the C library's, which holds text back unless it goes to a terminal.
pub(crate) extern "C" fn flush_c_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library's own stream is always valid, and has a lock.
    unsafe { libc::fflush(stdout) };
}
