//! The signal handlers. They may run on any thread, and after a kernel has corrupted the heap. So
//! they only read data that was prepared beforehand, and make only async-signal-safe calls.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{mem, ptr};

use super::{BAD_ADDRESS, BAD_DIVISION, BAD_INSTRUCTION, NOTHING_CHANGED, allocator};

const INTERRUPTS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

const NO_MEMORY: &str = "error: not enough memory";

const CRASHES: [(c_int, &str); 6] = [
    (libc::SIGSEGV, BAD_ADDRESS),
    (libc::SIGBUS, BAD_ADDRESS),
    (libc::SIGFPE, BAD_DIVISION),
    (libc::SIGILL, BAD_INSTRUCTION),
    (libc::SIGTRAP, "it trapped, or reached a breakpoint"),
    (libc::SIGABRT, "it aborted, wrote outside an array, or ran out of memory"),
];

/// A list that only grows, which a handler can walk without a lock.
struct Temporary {
    path: CString,
    next: OnceLock<Box<Temporary>>,
}

static TEMPORARIES: OnceLock<Box<Temporary>> = OnceLock::new();
static KERNEL: OnceLock<String> = OnceLock::new();

/// The first thread to change this from `RUNNING` decides how the process ends.
/// A positive value is the number of an interrupt that arrived while `DEFERRING`.
static STATE: AtomicI32 = AtomicI32::new(RUNNING);
const RUNNING: i32 = 0;
const DYING: i32 = -1;
const FINISHING: i32 = -2;
const DEFERRING: i32 = -3;

/// Makes interrupts and aborts clean up, and a file size limit an ordinary error.
pub fn install() {
    for signal in INTERRUPTS {
        // A signal that the parent set to be ignored, as `nohup` does, stays ignored.
        if set(signal, interrupted as *const () as usize) == libc::SIG_IGN {
            set(signal, libc::SIG_IGN);
        }
    }
    set(libc::SIGABRT, crashed as *const () as usize);
    set(libc::SIGXFSZ, libc::SIG_IGN);
}

/// From here on a crash is reported as this kernel's, with exit status 1.
pub fn report_crashes_as(kernel: &str) {
    KERNEL.get_or_init(|| format!("error: kernel `{kernel}` crashed: "));
    for (signal, _) in CRASHES {
        set(signal, crashed as *const () as usize);
    }
}

/// Registers a file to be removed if a signal ends the process.
pub fn remove_if_killed(path: &Path) {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return };
    let (mut slot, mut entry) = (&TEMPORARIES, Box::new(Temporary { path, next: OnceLock::new() }));
    while let Err(refused) = slot.set(entry) {
        (slot, entry) = (&slot.wait().next, refused);
    }
}

/// Ignores interrupts from here on, so that the process cannot stop between two renames.
pub fn ignore_interrupts() {
    leave_running(FINISHING);
}

/// Holds an interrupt back until [`resume_interrupts`].
pub(super) fn defer_interrupts() {
    leave_running(DEFERRING);
}

pub(super) fn has_deferred_interrupt() -> bool {
    STATE.load(Ordering::SeqCst) > 0
}

/// Ends the process if an interrupt was held back.
pub(super) fn resume_interrupts() {
    if let Err(signal @ 1..) = change(DEFERRING, RUNNING) {
        if change(signal, DYING).is_ok() {
            die_of(signal);
        }
        wait_for_exit();
    }
}

fn leave_running(next: i32) {
    if change(RUNNING, next) == Err(DYING) {
        wait_for_exit();
    }
}

fn change(from: i32, to: i32) -> Result<i32, i32> {
    STATE.compare_exchange(from, to, Ordering::SeqCst, Ordering::SeqCst)
}

/// Sets a signal's handler and returns the one before.
fn set(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, both pointers are to live values, and every caller
    // passes a constant of the system or an async-signal-safe `extern "C" fn(c_int)`.
    unsafe {
        let (mut action, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handler;
        // Rust gives each of its threads a spare stack, where a stack overflow can be reported.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigfillset(&raw mut action.sa_mask);
        libc::sigaction(signal, ptr::from_ref(&action), &raw mut old);
        old.sa_sigaction
    }
}

extern "C" fn interrupted(signal: c_int) {
    let next = |state| match state {
        RUNNING => Some(DYING),
        DEFERRING => Some(signal),
        _ => None,
    };
    if STATE.fetch_update(Ordering::SeqCst, Ordering::SeqCst, next) == Ok(RUNNING) {
        die_of(signal);
    }
}

/// Dying of the signal itself tells a calling shell to stop too. In a handler, the signal is
/// delivered when the handler returns.
fn die_of(signal: c_int) {
    remove_temporaries();
    set(signal, libc::SIG_DFL);
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}

extern "C" fn crashed(signal: c_int) {
    let before = STATE.swap(DYING, Ordering::SeqCst);
    if before == DYING {
        // Several worker threads usually hit the same fault. Only the first reports it.
        wait_for_exit();
    }
    let cause = CRASHES.iter().find(|crash| crash.0 == signal).map_or("", |crash| crash.1);
    let (subject, cause) = match KERNEL.get() {
        _ if signal == libc::SIGABRT && allocator::has_failed() => (NO_MEMORY, ""),
        Some(kernel) => (kernel.as_str(), cause),
        None => return die_of(signal),
    };
    remove_temporaries();
    let files = if before == FINISHING { "\n" } else { NOTHING_CHANGED };
    for text in [subject, cause, files] {
        // SAFETY: the pointer and the length are those of a live string.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    }
    // SAFETY: `_exit` has no preconditions, and runs nothing that needs the heap.
    unsafe { libc::_exit(1) }
}

fn remove_temporaries() {
    let mut slot = &TEMPORARIES;
    while let Some(entry) = slot.get() {
        // SAFETY: the path is a C string that lives as long as the process.
        unsafe { libc::unlink(entry.path.as_ptr()) };
        slot = &entry.next;
    }
}

fn wait_for_exit() -> ! {
    loop {
        // SAFETY: `pause` has no preconditions.
        unsafe { libc::pause() };
    }
}
