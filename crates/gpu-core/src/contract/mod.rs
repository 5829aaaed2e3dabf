//! The traits that a backend implements for an open device. They name only plain values.
//! [`backend`](crate::backend) exports them.

mod device;
mod graphs;
#[cfg(target_os = "linux")]
mod ipc;
mod shared_streams;
mod stalls;
mod virtual_memory;

pub use device::RawDevice;
pub use graphs::{Captured, RawGraphs, RawTest, RawWork};
#[cfg(target_os = "linux")]
pub use ipc::RawIpc;
pub use shared_streams::RawSharedStreams;
pub use stalls::Stalls;
pub use virtual_memory::RawVirtualMemory;
