//! The safe API and the HIP backend, on a stand-in runtime.

#![cfg(any(target_os = "linux", all(windows, target_env = "gnu")))]
#![allow(clippy::unwrap_used)]

mod callbacks;
mod differences;
mod discovery;
#[path = "../neutral/mod.rs"]
mod neutral;
mod stand_in;
mod two_vendors;
mod vendor;
mod versions;
