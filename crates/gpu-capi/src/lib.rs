//! The C ABI: `libstreamexec_c`, declared in `include/streamexec.h`.
//!
//! It is a runtime for generated code, which orders its own work. [`tf`] has the functions that
//! TensorFlow's kernel generator calls, which take a [`context`]. [`mlir`] has MLIR's GPU runtime.
//! The programs in `tests/c` show both in use.
//!
//! # Safety
//! Every function has the same conditions:
//!
//! - Each pointer is null, or valid for the use that the header describes.
//! - Each handle came from this library and has not been destroyed.
//! - Each image is a compiler's complete output.
//! - Enqueued kernels and copies stay within their memory, and do not race.
//!
//! A null pointer is reported as an error, and no panic unwinds into C.

#![allow(clippy::missing_safety_doc, reason = "the crate's page has the one contract")]

pub mod context;
mod memory;
pub mod mlir;
mod status;
pub mod tf;
mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use status::streamexec_last_error;

/// Locks and ignores poison, since no lock here is held while its data is inconsistent.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
