//! The test suite that every backend runs, one from outside this workspace too.
//!
//! [`suite!`] expands to one `#[test]` for each case:
//!
//! ```
//! # fn open() -> gpu_core::Result<gpu_core::Device> { unimplemented!() }
//! gpu_conformance::suite! {
//!     device = open(),
//!     ignore = "needs an Acme GPU",
//!     skip = {
//!         language::kernel_writes_its_argument = "the compiler has no pointers",
//!     },
//! }
//! ```
//!
//! A case never passes because a device lacks something: it then asserts the
//! [`Unsupported`](gpu_core::ErrorKind::Unsupported) error, or fails until it is skipped.

// A case reports a broken promise by panicking.
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[macro_use]
mod harness;

pub mod language;

pub use harness::in_own_process;
#[doc(hidden)]
pub use harness::{Case, Open};
