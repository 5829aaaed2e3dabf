//! Launching kernels.

mod options;

pub use options::{LaunchExtension, LaunchOptions};
