//! What the scheduler needs of Windows.

use std::{io, ptr};

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

/// Private memory. It counts against the commit limit at once, and takes pages as it is touched.
pub(in crate::run) struct Mapping {
    start: *mut u8,
}

// SAFETY: it owns its memory, which any thread may use or release.
unsafe impl Send for Mapping {}

impl Mapping {
    pub(in crate::run) fn new(len: usize) -> Option<Self> {
        // SAFETY: the system chooses the address, so no other memory is replaced.
        let start =
            unsafe { VirtualAlloc(ptr::null(), len, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
        (!start.is_null()).then(|| Self { start: start.cast() })
    }

    pub(in crate::run) fn start(&self) -> *mut u8 {
        self.start
    }

    /// Makes a range inaccessible, and returns whether that succeeded.
    ///
    /// # Safety
    /// The range is whole pages of this mapping, and nothing uses them.
    pub(in crate::run) unsafe fn forbid(&self, offset: usize, len: usize) -> bool {
        // SAFETY: the caller has given up the range, whose addresses stay reserved.
        unsafe { VirtualFree(self.start.add(offset).cast(), len, MEM_DECOMMIT) != 0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the reservation is this value's own, and no kernel is running on it.
        unsafe { VirtualFree(self.start.cast(), 0, MEM_RELEASE) };
    }
}

pub(in crate::run) fn page_size() -> usize {
    4096
}

/// Windows sets no limit.
pub(in crate::run) fn max_mappings() -> usize {
    usize::MAX
}

/// Stores the address of a kernel's thread-locals in `NT_TIB::ArbitraryUserPointer`.
///
/// # Safety
/// The calling thread is one of the backend's own, so no other code keeps a value there. The loader
/// borrows the word while it maps a library, and puts it back.
pub(in crate::run) unsafe fn set_thread_locals(start: *mut u8) -> io::Result<()> {
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: GS addresses the calling thread's own `NT_TIB`, and the word is the caller's to set.
        unsafe {
            std::arch::asm!("mov gs:[0x28], {}", in(reg) start, options(nostack, preserves_flags));
        }
        Ok(())
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        let _ = start;
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Each library has its own function for this.
pub(crate) extern "C" fn flush_c_output() {}
