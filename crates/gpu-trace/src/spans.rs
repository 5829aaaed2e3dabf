//! Spans of the `tracing` crate.

use gpu_core::Stream;
use gpu_core::trace::{Ending, Listener, Operation};

/// A listener that opens a `tracing` span for each operation.
///
/// The span is named `gpu`, and has the debug level and the target `streamexec`. Its fields are
/// `work`, `device` and `stream`.
///
/// ```
/// let _registration = gpu_core::trace::listen(std::sync::Arc::new(gpu_trace::Spans));
/// // The program's `tracing` subscriber now sees this allocation and this fill.
/// gpu_host::new_device()?.stream()?.zeros::<u8>(100)?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Spans;

impl Listener for Spans {
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
        let (Operation { work, device, .. }, stream) =
            (operation, operation.stream.map(Stream::id));
        let span =
            tracing::debug_span!(target: "streamexec", "gpu", %work, %device, stream).entered();
        (!span.is_disabled()).then(|| Box::new(move || drop(span)) as Ending)
    }
}
