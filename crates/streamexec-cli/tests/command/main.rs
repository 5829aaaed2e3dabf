//! Runs the real command, on the CPU unless `STREAMEXEC_DEVICE` names another device.
//!
//! The test binary needs no source tree. `STREAMEXEC_TEST_COMMAND` tells it where the command is.

#![allow(clippy::unwrap_used)]

mod arrays;
mod check;
mod compiled;
#[cfg(unix)]
mod completions;
mod devices;
#[cfg(any(target_os = "linux", all(windows, target_env = "gnu")))]
mod drivers;
mod examples;
mod failures;
mod folder;
#[cfg(unix)]
mod interrupts;
#[cfg(target_os = "linux")]
mod limits;
mod outputs;
mod plugin;
mod sources;
