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

use crate::status::attempt;

/// Runs the body of the exported function `name`. After a failure it gives null or nothing.
#[inline]
fn report<T: Default>(name: &str, body: impl FnOnce() -> Result<T>) -> T {
    attempt(name, body).unwrap_or_else(|failure| {
        let _ = writeln!(std::io::stderr(), "streamexec: {}", failure.message.to_string_lossy());
        T::default()
    })
}

/// Takes back a handle, or does nothing for the null of a failure that was reported before.
///
/// # Safety
/// It is null or came from `Box::into_raw`, and is taken once.
unsafe fn take<T>(handle: *mut T) -> Option<Box<T>> {
    // SAFETY: the caller's promise.
    (!handle.is_null()).then(|| unsafe { Box::from_raw(handle) })
}
