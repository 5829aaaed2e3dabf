//! `streamexec_context`: a device, a stream, the modules loaded for it, and its first error.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock};

use streamexec::{ModuleCache, Result, Stream};

use crate::lock;
use crate::memory::Allocations;
use crate::status::{Failure, OK, catch_errors};
use crate::values::{invalid, object, text};

/// What `streamexec_context` points to. Several threads can use one.
#[derive(Debug)]
pub struct Context {
    pub(crate) stream: Stream,
    pub(crate) modules: ModuleCache,
    pub(crate) allocations: Allocations,
    pub(crate) error: OnceLock<Failure>,
    description: Mutex<CString>,
}

impl Context {
    /// Runs the body of the exported function `name`, and keeps its failure if it is the first.
    ///
    /// # Safety
    /// `context` is null, or came from `streamexec_context_create` and has not been destroyed.
    #[inline]
    pub(crate) unsafe fn run<T>(
        context: *const Self,
        name: &str,
        body: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T, c_int> {
        // SAFETY: the caller guarantees that `context` is null or has not been destroyed.
        let context = unsafe { object(context, "context") };
        catch_errors(name, || body(context.clone()?)).map_err(|failure| match context {
            Ok(context) => context.error.get_or_init(|| failure).code,
            Err(_) => failure.code,
        })
    }

    /// Like [`run`](Self::run), but does nothing once the context has failed.
    ///
    /// # Safety
    /// `context` is null, or came from `streamexec_context_create` and has not been destroyed.
    #[inline]
    pub(crate) unsafe fn run_unless_failed<T>(
        context: *const Self,
        name: &str,
        body: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T, c_int> {
        // SAFETY: the caller guarantees that `context` is null or has not been destroyed.
        match unsafe { context.as_ref() }.and_then(|context| context.error.get()) {
            Some(failure) => Err(failure.set_as_last()),
            // SAFETY: the caller guarantees that `context` is null or has not been destroyed.
            None => unsafe { Self::run(context, name, body) },
        }
    }
}

/// Opens the named device, or with null the default one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_create(
    device: *const c_char,
    out: *mut *mut Context,
) -> c_int {
    let create = || {
        // SAFETY: the header requires `out` to be null or writable.
        let out = unsafe { out.as_mut() }.ok_or_else(|| invalid("`out` is null"))?;
        *out = std::ptr::null_mut();
        let device = match device.is_null() {
            true => streamexec::default_device(),
            // SAFETY: the header requires a non-null `device` to be a C string.
            false => streamexec::device(unsafe { text(device, "device's name") }?),
        }?;
        let (stream, modules) = (device.stream()?, ModuleCache::new(&device));
        let (allocations, error, description) = Default::default();
        *out =
            Box::into_raw(Box::new(Context { stream, modules, allocations, error, description }));
        Ok(OK)
    };
    catch_errors("streamexec_context_create", create).unwrap_or_else(|failure| failure.code)
}

/// Waits for the context's work, and gives the code of its first error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_synchronize(context: *mut Context) -> c_int {
    let wait = |context: &Context| {
        context.stream.synchronize().map(|()| context.error.get().map_or(OK, Failure::set_as_last))
    };
    // SAFETY: the header requires `context` to be null or not yet destroyed.
    unsafe { Context::run(context, "streamexec_context_synchronize", wait) }.unwrap_or_else(|e| e)
}

/// Gives the code of the context's first error, and its message if `message` is not null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_error(
    context: *mut Context,
    message: *mut *const c_char,
) -> c_int {
    // SAFETY: the header requires `message` to be null or writable, and `context` to be null or not
    // yet destroyed.
    unsafe {
        let mut message = message.as_mut();
        let mut tell = |text| message.iter_mut().for_each(|message| **message = text);
        tell(std::ptr::null());
        let read = |context: &Context| {
            let error = context.error.get().inspect(|error| tell(error.message.as_ptr()));
            Ok(error.map_or(OK, |error| error.code))
        };
        Context::run(context, "streamexec_context_error", read).unwrap_or_else(|code| code)
    }
}

/// Queues a copy between any two kinds of memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_copy(
    context: *mut Context,
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
) -> c_int {
    // SAFETY: the header requires `context` to be null or not yet destroyed, and the two ranges to
    // be valid and disjoint.
    unsafe {
        let copy = |context: &Context| context.allocations.copy(&context.stream, to, from, bytes);
        Context::run_unless_failed(context, "streamexec_context_copy", copy).err().unwrap_or(OK)
    }
}

/// Describes the device and each loaded module. The text is valid until the next call of this
/// function on the same context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_describe(context: *mut Context) -> *const c_char {
    let describe = |context: &Context| {
        let mut description = lock(&context.description);
        *description = CString::new(context.modules.to_string()).unwrap_or_default();
        Ok(description.as_ptr())
    };
    // SAFETY: the header requires `context` to be null or not yet destroyed.
    unsafe { Context::run(context, "streamexec_context_describe", describe) }.unwrap_or_default()
}

/// Waits for the context's work, frees its memory and unloads its modules. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn streamexec_context_destroy(context: *mut Context) {
    if !context.is_null() {
        // SAFETY: it came from `streamexec_context_create`, and is destroyed once.
        let context = unsafe { Box::from_raw(context) };
        let _ = catch_errors("streamexec_context_destroy", move || context.stream.synchronize());
    }
}
