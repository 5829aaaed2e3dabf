//! What Windows has in place of signals: console events and exceptions.
//!
//! A console event goes to every process of the console, so a compiler stops by itself. Its handler
//! runs on a new thread, and so may lock and allocate. The handler of exceptions may not.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, mem, ptr, thread};

use windows_sys::Win32::Foundation::{
    EXCEPTION_ACCESS_VIOLATION, EXCEPTION_ILLEGAL_INSTRUCTION, EXCEPTION_INT_DIVIDE_BY_ZERO,
    EXCEPTION_INT_OVERFLOW, EXCEPTION_STACK_OVERFLOW, FALSE, TRUE,
};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
use windows_sys::core::BOOL;

use super::{BAD_ADDRESS, BAD_DIVISION, BAD_INSTRUCTION, GIVE_UP_AFTER, NOTHING_CHANGED};

/// An interrupt keeps this locked until the process has ended.
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static KERNEL: OnceLock<String> = OnceLock::new();
static IS_COMPILING: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_FINISHING: AtomicBool = AtomicBool::new(false);
static HAS_CRASHED: AtomicBool = AtomicBool::new(false);

/// Makes interrupts clean up.
pub fn install() {
    // SAFETY: the handler has this type, and lives as long as the process.
    unsafe { SetConsoleCtrlHandler(Some(interrupted), TRUE) };
}

/// From here on a crash is reported as this kernel's, with exit status 1.
pub fn report_crashes_as(kernel: &str) {
    KERNEL.get_or_init(|| format!("error: kernel `{kernel}` crashed: "));
    // A kernel has no unwind tables, so no handler that is found through the stack would run.
    // SAFETY: the handler has this type, and lives as long as the process.
    unsafe { AddVectoredExceptionHandler(0, Some(crashed)) };
}

/// Registers a file to be removed if an interrupt ends the process.
pub fn remove_if_killed(path: &Path) {
    temporaries().push(path.to_owned());
}

/// Ignores interrupts from here on, so that the process cannot stop between two renames.
pub fn ignore_interrupts() {
    let _not_dying = temporaries();
    IS_FINISHING.store(true, SeqCst);
}

/// Calls `compile`, and lets it clean up if an interrupt arrives.
pub fn while_compiling<T>(_target: &str, compile: impl FnOnce() -> T) -> T {
    IS_COMPILING.store(true, SeqCst);
    let result = compile();
    IS_COMPILING.store(false, SeqCst);
    // The compiler's failure is then no news, and the handler ends the process.
    while IS_INTERRUPTED.load(SeqCst) {
        thread::park();
    }
    result
}

fn temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If it returns `FALSE`, the system's own handler ends the process.
extern "system" fn interrupted(_event: u32) -> BOOL {
    let temporaries = temporaries();
    if IS_FINISHING.load(SeqCst) {
        return TRUE;
    }
    IS_INTERRUPTED.store(true, SeqCst);
    let start = Instant::now();
    while IS_COMPILING.load(SeqCst) && start.elapsed() < GIVE_UP_AFTER {
        thread::sleep(Duration::from_millis(20));
    }
    for path in temporaries.iter() {
        // Rust opens files so that they can be removed while they are open.
        let _ = fs::remove_file(path);
    }
    mem::forget(temporaries);
    FALSE
}

unsafe extern "system" fn crashed(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes pointers to the records of the exception that it is dispatching.
    let cause = match unsafe { (*(*exception).ExceptionRecord).ExceptionCode } {
        EXCEPTION_ACCESS_VIOLATION | EXCEPTION_STACK_OVERFLOW => BAD_ADDRESS,
        EXCEPTION_INT_DIVIDE_BY_ZERO | EXCEPTION_INT_OVERFLOW => BAD_DIVISION,
        EXCEPTION_ILLEGAL_INSTRUCTION => BAD_INSTRUCTION,
        _ => return EXCEPTION_CONTINUE_SEARCH,
    };
    // Several worker threads usually hit the same fault. Only the first reports it.
    while HAS_CRASHED.swap(true, SeqCst) {
        thread::sleep(Duration::from_secs(1));
    }
    let files = if IS_FINISHING.load(SeqCst) { "\n" } else { NOTHING_CHANGED };
    for text in [KERNEL.get().map_or("", String::as_str), cause, files] {
        let (len, mut written) = (text.len() as u32, 0);
        // SAFETY: the pointer and the length are those of a live string, and the count has a place.
        unsafe {
            let errors = GetStdHandle(STD_ERROR_HANDLE);
            WriteFile(errors, text.as_ptr(), len, &raw mut written, ptr::null_mut());
        }
    }
    // SAFETY: ending this process has no preconditions, and runs nothing that needs the heap.
    unsafe { TerminateProcess(GetCurrentProcess(), 1) };
    EXCEPTION_CONTINUE_SEARCH
}

#[cfg(test)]
mod tests {
    use super::*;

    // It calls the handler itself, since a real event would reach every process of the console.
    #[test]
    fn an_interrupt_waits_for_the_compiler_and_removes_a_file_that_is_open() {
        static HAS_COMPILED: AtomicBool = AtomicBool::new(false);
        let path = std::env::temp_dir().join(format!("interrupted-{}", std::process::id()));
        let file = fs::File::create(&path).unwrap();
        remove_if_killed(&path);
        let compile = || {
            while !IS_INTERRUPTED.load(SeqCst) {
                thread::yield_now();
            }
            thread::sleep(Duration::from_millis(100));
            HAS_COMPILED.store(true, SeqCst);
        };
        thread::spawn(move || while_compiling("host", compile));
        while !IS_COMPILING.load(SeqCst) {
            thread::yield_now();
        }
        assert_eq!(interrupted(0), FALSE);
        drop(file);
        assert!(HAS_COMPILED.load(SeqCst) && !path.exists());
    }
}
