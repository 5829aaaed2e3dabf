//! The page of host memory behind a shared event, which every process maps.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use gpu_core::{Allocator, Device, DevicePtr, Result};
use memmap2::{MmapOptions, MmapRaw};

/// The size of the page.
pub(crate) const BYTES: usize = 4096;

#[repr(C)]
struct Layout {
    /// The number of the latest recording that has completed. Streams write it.
    completed: AtomicU32,
    /// How many users the event has had.
    users: AtomicU32,
    /// The latest [`Recording`].
    latest: AtomicU64,
    /// Not zero once a recording is known never to complete.
    is_lost: AtomicU32,
}

/// One call of `record`. They are numbered from one, and complete in order.
#[derive(Clone, Copy)]
pub(crate) struct Recording {
    pub(crate) number: u32,
    pub(crate) user: u32,
}

impl Recording {
    fn unpack(word: u64) -> Self {
        Self { number: word as u32, user: (word >> 32) as u32 }
    }
}

/// One user's view of the page. Each user locks the byte of the file that has its number. The
/// system drops that lock however the process ends, which is how the others learn of it.
pub(crate) struct Counters {
    page: MmapRaw,
    file: File,
    pub(crate) user: u32,
}

impl Counters {
    pub(crate) fn open(descriptor: BorrowedFd<'_>) -> io::Result<Self> {
        // A lock belongs to an open file, which a duplicate of the descriptor would share.
        let path = format!("/proc/self/fd/{}", descriptor.as_raw_fd());
        let file = File::options().read(true).write(true).open(path)?;
        let mut new = Self { page: MmapOptions::new().len(BYTES).map_raw(&file)?, file, user: 0 };
        new.user = new.shared().users.fetch_add(1, SeqCst);
        new.control_lock(libc::F_OFD_SETLK, new.user).map(|_| new)
    }

    fn shared(&self) -> &Layout {
        // SAFETY: the page is aligned, starts as zeros, and is only accessed atomically.
        unsafe { &*self.page.as_ptr().cast() }
    }

    fn control_lock(&self, command: libc::c_int, user: u32) -> io::Result<libc::flock> {
        // SAFETY: the struct has only integers. `fcntl` reads and writes nothing else.
        unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            (lock.l_type, lock.l_start, lock.l_len) = (libc::F_WRLCK as _, user.into(), 1);
            match libc::fcntl(self.file.as_raw_fd(), command, &mut lock) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(lock),
            }
        }
    }

    pub(crate) fn latest(&self) -> Recording {
        Recording::unpack(self.shared().latest.load(SeqCst))
    }

    /// Begins this user's next recording, unless another user has begun one since `latest`.
    pub(crate) fn follow(&self, latest: Recording) -> Option<u32> {
        let pack = |user: u32, number: u32| u64::from(user) << 32 | u64::from(number);
        let number = latest.number.wrapping_add(1);
        let (old, new) = (pack(latest.user, latest.number), pack(self.user, number));
        self.shared().latest.compare_exchange(old, new, SeqCst, SeqCst).ok().map(|_| number)
    }

    pub(crate) fn is_complete(&self, recording: Recording) -> bool {
        self.shared().completed.load(SeqCst).wrapping_sub(recording.number) as i32 >= 0
    }

    /// Whether this or an earlier recording will never complete, because its user has gone.
    pub(crate) fn is_lost(&self, recording: Recording) -> bool {
        let has_gone = || {
            let lock = self.control_lock(libc::F_OFD_GETLK, recording.user);
            recording.user != self.user && lock.is_ok_and(|it| it.l_type == libc::F_UNLCK as _)
        };
        if !self.is_complete(recording) && has_gone() && !self.is_complete(recording) {
            self.give_up();
        }
        self.shared().is_lost.load(SeqCst) != 0
    }

    pub(crate) fn give_up(&self) {
        self.shared().is_lost.store(1, SeqCst);
    }

    /// Lets the streams that wait for a lost recording go on.
    pub(crate) fn release_waits(&self) {
        self.shared().completed.store(self.latest().number, SeqCst);
    }
}

// SAFETY: it is asked once, for the page, which stays registered and mapped until it is freed. The
// buffer is private to the event, whose work on it is atomic.
unsafe impl Allocator for Counters {
    fn allocate(&self, device: &Device, _: usize) -> Result<DevicePtr> {
        // SAFETY: the runtime keeps `self`, and so the page, until it has called `free`.
        device.with_current(|raw| unsafe {
            raw.register_host(NonNull::from(self.shared()).cast(), BYTES)
        })
    }

    unsafe fn free(&self, device: &Device, _: DevicePtr, _: usize) {
        // SAFETY: `allocate` registered the page, and no work uses it.
        let _ = device.with_current(|raw| unsafe {
            raw.unregister_host(NonNull::from(self.shared()).cast())
        });
    }
}
