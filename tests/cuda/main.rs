//! The safe API and the CUDA backend, on a stand-in driver.

#![cfg(any(target_os = "linux", all(windows, target_env = "gnu")))]
#![allow(clippy::unwrap_used)]

mod default_device;
mod discovery;
#[path = "../neutral/mod.rs"]
mod neutral;
mod shared_streams;
mod stand_in;
mod vendor;
mod versions;
