//! MLIR's GPU runtime, in place of `libmlir_cuda_runtime` and `libmlir_rocm_runtime`.
//!
//! These functions return no status. A failure is printed to standard error, as in those libraries,
//! and is kept for `streamexec_last_error`.

#![allow(non_snake_case)]

mod device;
mod launch;
mod memory;
mod module;
mod stream;

use std::io::Write;

pub use device::*;
pub use launch::*;
pub use memory::*;
pub use module::*;
pub use stream::*;
use streamexec::Result;

use crate::status::catch_errors;

/// Runs the body of the exported function `name`. A failure is printed, and returns null or `()`.
#[inline]
fn report<T: Default>(name: &str, body: impl FnOnce() -> Result<T>) -> T {
    catch_errors(name, body).unwrap_or_else(|failure| {
        let _ = writeln!(std::io::stderr(), "streamexec: {}", failure.message.to_string_lossy());
        T::default()
    })
}

/// Takes ownership of a handle in order to destroy it. Null, which a failed constructor returns,
/// gives `None`.
///
/// # Safety
/// `handle` is null, or came from `Box::into_raw` and is not used again.
unsafe fn take<T>(handle: *mut T) -> Option<Box<T>> {
    // SAFETY: the caller guarantees that it came from `Box::into_raw` and is not used again.
    (!handle.is_null()).then(|| unsafe { Box::from_raw(handle) })
}
