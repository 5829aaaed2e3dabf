//! Calls a plug-in's routines, and turns its errors into ours.

use std::ffi::c_char;

use gpu_core::{Error, ErrorKind, Result};
use pjrt_sys::{
    Api, MissingRoutine, PJRT_Error, PJRT_Error_Code, PJRT_Error_Destroy_Args,
    PJRT_Error_Message_Args, PJRT_Event_Await_Args, Routine,
};

use crate::Version;

/// Builds a routine's argument struct from these fields, with all others zero.
macro_rules! args {
    ($name:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        pjrt_sys::$name { $($field $(: $value)?,)* ..Default::default() }
    };
}
pub(crate) use args;

#[derive(Debug)]
pub(crate) struct Calls {
    api: Api,
    process: u32,
}

impl Calls {
    /// Refuses a plug-in that lacks the routines to report an error, or to wait for a copy into
    /// host memory.
    pub(crate) fn new(api: Api) -> Result<Self> {
        api.routine::<PJRT_Error_Destroy_Args>().map_err(unsupported)?;
        api.routine::<PJRT_Error_Message_Args>().map_err(unsupported)?;
        api.routine::<PJRT_Event_Await_Args>().map_err(unsupported)?;
        Ok(Self { api, process: std::process::id() })
    }

    pub(crate) fn version(&self) -> Version {
        Version::of(&self.api)
    }

    /// Calls a routine, and returns its arguments with the output fields filled in. `what` names
    /// the operation for errors, as in "upload an array".
    ///
    /// # Safety
    /// `args` meets the conditions that `pjrt_c_api.h` states for its routine.
    pub(crate) unsafe fn call<R>(&self, what: &str, mut args: R) -> Result<R>
    where
        R: Routine<Output = *mut PJRT_Error>,
    {
        // A forked child inherits the plug-in's locks, but not the threads that hold them.
        if std::process::id() != self.process {
            let message = format!("cannot {what}: the plug-in was loaded before a fork");
            return Err(Error::new(ErrorKind::Forked, message));
        }
        // SAFETY: the caller guarantees that `args` is valid for its routine.
        match unsafe { self.api.call(&mut args) } {
            Ok(error) if error.is_null() => Ok(args),
            // SAFETY: the routine has just returned this error, so nothing else owns it.
            Ok(error) => Err(unsafe { self.consume(what, error) }),
            Err(missing) => {
                Err(unsupported(missing).with_message(format!("cannot {what}: {missing}")))
            }
        }
    }

    /// # Safety
    /// `error` was returned by this plug-in, and is not used again.
    #[cold]
    unsafe fn consume(&self, what: &str, error: *mut PJRT_Error) -> Error {
        let mut message = args!(PJRT_Error_Message_Args { error });
        let unknown = PJRT_Error_Code::PJRT_Error_Code_UNKNOWN;
        let mut code = args!(PJRT_Error_GetCode_Args { error, code: unknown });
        // SAFETY: the error and its message live until it is destroyed, which comes last.
        let message = unsafe {
            let _ = self.api.call(&mut message);
            let message = text(message.message, message.message_size);
            let second = self.api.call(&mut code).ok().filter(|second| !second.is_null());
            for error in second.into_iter().chain([error]) {
                let _ = self.api.call(&mut args!(PJRT_Error_Destroy_Args { error }));
            }
            message
        };
        let kind = match code.code {
            PJRT_Error_Code::PJRT_Error_Code_INVALID_ARGUMENT => ErrorKind::InvalidArgument,
            PJRT_Error_Code::PJRT_Error_Code_RESOURCE_EXHAUSTED => ErrorKind::OutOfMemory,
            PJRT_Error_Code::PJRT_Error_Code_UNIMPLEMENTED => ErrorKind::Unsupported,
            PJRT_Error_Code::PJRT_Error_Code_UNAVAILABLE => ErrorKind::Unavailable,
            _ => ErrorKind::Other,
        };
        Error::new(kind, format!("cannot {what}: {message}"))
            .with_code(code.code.name().unwrap_or("PJRT_Error_Code"), code.code.0.into())
    }
}

fn unsupported(missing: MissingRoutine) -> Error {
    Error::new(ErrorKind::Unsupported, missing.to_string())
        .with_remedy("use a newer plug-in")
        .with_source(missing)
}

/// Changes the kind of a plug-in's error to `kind`, unless it ran out of memory. PJRT's status
/// codes are broad, so the failed operation tells more than they do.
pub(crate) fn with_kind(kind: ErrorKind) -> impl Fn(Error) -> Error {
    move |error| match error.code() {
        Some(code) if error.kind() != ErrorKind::OutOfMemory => {
            Error::new(kind, error.message()).with_code(&code.name, code.number)
        }
        _ => error,
    }
}

/// Borrows an array that the plug-in returned. Null stands for an empty one.
///
/// # Safety
/// `start` is null, or points to `len` items that stay valid and unchanged for `'a`.
pub(crate) unsafe fn list<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller guarantees that a non-null `start` points to `len` items.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// Copies a string that the plug-in returned.
///
/// # Safety
/// `start` is null, or points to `len` readable bytes.
pub(crate) unsafe fn text(start: *const c_char, len: usize) -> String {
    // SAFETY: the caller guarantees `len` bytes at `start`, and they are copied at once.
    String::from_utf8_lossy(unsafe { list(start.cast(), len) }).into_owned()
}
