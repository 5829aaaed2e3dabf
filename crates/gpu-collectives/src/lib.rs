//! All-reduce and its kin on streams: over NCCL on NVIDIA, RCCL on AMD, and MPI on the CPU.
//!
//! ```
//! use gpu_collectives::{Options, Placement, Reduction};
//!
//! let place = Placement::from_env()?; // from mpirun, srun or torchrun, or else rank 0 of 1
//! # let device = gpu_host::HostOptions::new().open()?;
//! // SAFETY: every rank runs this program, and so queues the same collectives.
//! let world = unsafe { Options::new().join(&device, &place) }?;
//! let stream = device.stream()?;
//! let mut ones = stream.upload(&[1u32; 4])?;
//! world.all_reduce_in_place(&mut ones, Reduction::Sum).queue(&stream)?;
//! assert_eq!(stream.download(&ones)?, [world.size() as u32; 4]);
//! world.leave()?;
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! # Design
//! - **A collective is work like any other.** Its buffers order it with other streams, and it can
//!   be captured or recorded. Those of one communicator run in the order queued, on any streams.
//! - **A lost rank fails the device.** Whoever waits for a result then gets the error, and never
//!   the remains of an unfinished collective.
//! - **The engines move all data.** This crate only hands NCCL's id from rank 0 to the others.

mod communicator;
mod engine;
mod group;
mod id;
mod operand;
mod operation;
mod options;
mod placement;
mod rendezvous;

pub use communicator::Communicator;
pub use group::Group;
pub use id::Id;
pub use operand::{Destination, Source};
pub use operation::Reduction;
pub use options::Options;
pub use placement::Placement;

fn invalid(message: impl Into<String>) -> gpu_core::Error {
    gpu_core::Error::new(gpu_core::ErrorKind::InvalidArgument, message)
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
