//! Buffers and events that are shared between processes, on NVIDIA GPUs and the CPU, on Linux.
//!
//! One process creates a buffer or an event, and gets a [`Handle`] with it. It sends the handle's
//! text to another process of the same user, by any means, and that process imports it.
//!
//! ```
//! # let device = gpu_host::new_device()?;
//! use gpu_ipc::SharedEvent;
//!
//! // The producer:
//! let stream = device.stream()?;
//! let (mut frame, frame_handle) = gpu_ipc::alloc::<u32>(&stream, 4)?;
//! let (ready, ready_handle) = SharedEvent::new(&device)?;
//! stream.fill(&mut frame, 7)?;
//! ready.record(&stream)?;
//! let message = [frame_handle.to_string(), ready_handle.to_string()];
//!
//! // The consumer, which would be another process:
//! let stream = device.stream()?;
//! // SAFETY: the producer writes the frame only before it records the event.
//! let (frame, ready) = unsafe {
//!     (gpu_ipc::import::<u32>(&stream, &message[0].parse()?)?, SharedEvent::import(&device, &message[1].parse()?)?)
//! };
//! ready.wait(&stream)?;
//! assert_eq!(stream.download(&frame)?, [7; 4]);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! The runtime orders the streams of one process by their buffers, but not those of two. Use a
//! [`SharedEvent`] for each direction.
//!
//! A handle can be imported while its creator still has the buffer or the event. Once imported, the
//! memory lasts until the last process has dropped it, so either side may exit first.

#![cfg(target_os = "linux")]

mod buffer;
mod counters;
mod event;
mod exports;
mod handle;

pub use buffer::{alloc, import};
pub use event::SharedEvent;
use gpu_core::backend::{RawDevice, RawIpc};
use gpu_core::{Error, ErrorKind, Result};
pub use handle::Handle;

fn ipc_of(raw: &dyn RawDevice) -> Result<&dyn RawIpc> {
    raw.ipc().ok_or_else(|| Error::unsupported("sharing between processes").on_device(raw.info()))
}

/// Describes a failed call of the operating system's.
fn cannot<E: Into<std::io::Error>>(action: &str) -> impl Fn(E) -> Error {
    move |cause| {
        let cause = cause.into();
        Error::new(ErrorKind::Other, format!("cannot {action}: {cause}")).with_source(cause)
    }
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
