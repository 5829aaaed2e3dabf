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
//!         faults::trap_makes_every_later_call_return_the_first_cause = "a trap ends the process",
//!         large = "the device has 64 MiB",
//!     },
//! }
//! ```
//!
//! Most cases compile CUDA C++, and some need asynchronous streams, timers and `memory_info`.
//!
//! A case never passes because a device lacks something: it then asserts the
//! [`Unsupported`](gpu_core::ErrorKind::Unsupported) error, or fails until it is skipped. List the
//! optional [`Ability`]s that a backend has in `requires`, so that losing one is a failure too.

// A case reports a broken promise by panicking.
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[macro_use]
mod harness;

mod ability;
mod fixture;

pub mod allocator;
pub mod arguments;
pub mod asynchrony;
pub mod buffers;
pub mod callbacks;
pub mod capture;
pub mod copies;
pub mod device;
pub mod events;
pub mod executables;
pub mod faults;
pub mod files;
pub mod fills;
pub mod fragmentation;
pub mod futures;
pub mod graphs;
pub mod growable;
pub mod handles;
pub mod independence;
pub mod language;
pub mod large;
pub mod launches;
pub mod model;
pub mod modules;
pub mod ordering;
pub mod peers;
pub mod pinned;
pub mod specs;
pub mod threads;

pub use ability::{Ability, requiring};
pub use fixture::fails;
pub use harness::Case;
#[doc(hidden)]
pub use harness::Suite;
