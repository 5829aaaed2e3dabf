//! Stand-in drivers: shared libraries that behave like a vendor's, and watch how they are used.
//!
//! They run on the CPU and are no GPU. `README.md` says what they check.
//!
//! - [`cuda`] and [`hip`] install a private copy of a vendor's stand-in driver and compiler.
//! - [`StandIn`] reads a copy's log, and makes its calls fail or its streams stall.
//! - [`OtherLibrary`] plays another library, which captures streams and replays graphs.
//! - [`Vendor`] and [`Rig`] put a backend on such a copy, and [`Kernels`] launches what it knows.
//! - [`Bare`] calls a copy directly, to test the stand-in itself.
//! - [`in_child`] runs a test in a process of its own, with its own variables.

#![cfg(any(target_os = "linux", all(windows, target_env = "gnu")))]
#![allow(clippy::unwrap_used, reason = "a failure here is a test's failure")]

mod bare;
mod child;
pub mod cuda;
pub mod hip;
mod install;
mod kernels;
mod other_library;
mod rig;
mod stand_in;

pub use bare::Bare;
pub use child::in_child;
pub use install::native;
pub use kernels::{Kernels, SOURCE, compute};
pub use other_library::{CaptureMode, CapturedGraph, OtherLibrary, PER_THREAD_STREAM};
pub use rig::{Installed, Machine, Rig, Vendor};
pub use stand_in::{Call, Failure, StandIn, eventually};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
