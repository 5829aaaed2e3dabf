//! The tests in `plugin` need XLA's CPU plug-in, and are ignored: `cargo xtask test pjrt` runs them.

#![allow(clippy::expect_used, clippy::unwrap_used)]

mod loading;
mod plugin;

use gpu_core::{Error, ErrorKind};

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
}
