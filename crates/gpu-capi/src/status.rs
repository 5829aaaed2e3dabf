//! Errors as C sees them.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use streamexec::{Error, ErrorKind, Result};

pub(crate) const OK: c_int = 0;
pub(crate) const UNKNOWN: c_int = 2;

thread_local! {
    static LAST: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// A status code, as Abseil and TensorFlow number them, and its message.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: c_int,
    pub(crate) message: CString,
}

impl Failure {
    pub(crate) fn new(code: c_int, message: &str) -> Self {
        Self { code, message: CString::new(message.replace('\0', "\\0")).unwrap_or_default() }
    }

    /// Makes it this thread's last error, and gives its code.
    pub(crate) fn set_as_last(&self) -> c_int {
        // Generated code also calls in from destructors, after the thread's storage is gone.
        let _ = LAST.try_with(|last| last.replace(Some(self.message.clone())));
        self.code
    }
}

/// Runs the body of the exported function `name`, and turns an error or a panic into this thread's
/// last error.
#[inline]
pub(crate) fn catch_errors<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(failure(name, &error)),
        Err(_) => Err(failure(name, &Error::new(ErrorKind::Other, "the runtime panicked"))),
    }
}

#[cold]
fn failure(name: &str, error: &Error) -> Failure {
    use ErrorKind::*;
    let code = match error.kind() {
        InvalidArgument | WrongDevice | Compile | InvalidImage | InvalidLaunch => 3,
        NotFound => 5,
        OutOfMemory => 8,
        Forked | InCallback => 9,
        Unsupported => 12,
        DeviceFault => 13,
        NoDevice | Unavailable | ShuttingDown => 14,
        _ => UNKNOWN,
    };
    let failure = Failure::new(code, &format!("{name}: {error}"));
    failure.set_as_last();
    failure
}

/// The message of the calling thread's latest failure, or null.
#[unsafe(no_mangle)]
pub extern "C" fn streamexec_last_error() -> *const c_char {
    let text = LAST.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    text.ok().flatten().unwrap_or(std::ptr::null())
}
