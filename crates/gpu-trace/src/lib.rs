//! Listeners for [`gpu_core::trace`]: [`Spans`] of the `tracing` crate, [`Ranges`] for the vendors'
//! profilers, and a [`Timeline`] for Perfetto.
//!
//! ```
//! use std::sync::Arc;
//!
//! let timeline = Arc::new(gpu_trace::Timeline::new());
//! let registration = gpu_core::trace::listen(timeline.clone());
//! gpu_host::new_device()?.stream()?.zeros::<u8>(100)?;
//! drop(registration);
//! assert!(timeline.to_json().contains("fill 100 bytes"));
//! # Ok::<(), gpu_core::Error>(())
//! ```

mod ranges;
mod spans;
mod timeline;

pub use ranges::Ranges;
pub use spans::Spans;
pub use timeline::Timeline;
