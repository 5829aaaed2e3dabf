//! The safe API and the CUDA backend, on a stand-in driver.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod stand_in;
