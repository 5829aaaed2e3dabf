//! The C ABI: `libstreamexec_c`, declared in `include/streamexec.h`.
//!
//! It serves generated code, which orders its own work: [`tf`] has the functions that TensorFlow's
//! kernel generator calls, on a [`context`] of ours, and [`mlir`] has MLIR's GPU runtime.
//!
//! # Safety
//! Every function asks the same: a pointer is null or valid for what the header says of it, a handle
//! came from this library and has not been destroyed, an image is a compiler's whole output, and
//! queued work is sound. Null is an error that is reported, and no panic leaves a function.

#![allow(clippy::missing_safety_doc, reason = "the crate's page has the one contract")]

pub mod context;
mod memory;
pub mod mlir;
mod status;
pub mod tf;
mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use status::streamexec_last_error;

/// No lock here is held while its data is half changed, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
