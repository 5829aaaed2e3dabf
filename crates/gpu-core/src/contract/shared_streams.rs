//! The contract for streams that another library uses too.

use crate::Result;
use crate::value::RawStream;

/// Tells the runtime how another library treats a stream that the runtime has
/// [adopted](crate::Device::adopt_stream).
///
/// # Safety
/// The terms of [`RawDevice`](super::RawDevice) apply, both to the implementation and to callers.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// let handle = stream.as_raw()?;
/// let is_per_thread = device
///     .with_current(|raw| Ok(raw.shared_streams().is_some_and(|it| it.is_per_thread(handle))))?;
/// assert!(!is_per_thread);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub unsafe trait RawSharedStreams: Sync {
    /// Whether the handle names a different stream on each thread, as `cudaStreamPerThread` does.
    fn is_per_thread(&self, stream: RawStream) -> bool;

    /// Whether the stream is being captured into a graph, even if that capture has been
    /// invalidated. Asking does not disturb the capture.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// The stream is live.
    #[doc(alias = "cuStreamIsCapturing", alias = "hipStreamIsCapturing")]
    unsafe fn is_capturing(&self, stream: RawStream) -> Result<bool>;

    /// Keeps `value` until the graph that the stream is being captured into is destroyed, along
    /// with its copies and instances, and their launches have finished. It may be dropped on any
    /// thread. Where the driver cannot tell when that is, the value is leaked.
    ///
    /// # Safety
    /// The stream is live. Dropping `value` neither calls the driver nor unwinds.
    #[doc(alias = "cuGraphRetainUserObject", alias = "hipGraphRetainUserObject")]
    unsafe fn retain_in_capture(&self, stream: RawStream, value: Box<dyn Send>) {
        let _ = stream;
        std::mem::forget(value);
    }
}
