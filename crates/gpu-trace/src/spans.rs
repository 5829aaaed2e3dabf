//! Spans of the `tracing` crate.

use gpu_core::Stream;
use gpu_core::trace::{Ending, Listener, Operation};

/// Makes each operation a span named `gpu`, at the debug level and with the target `streamexec`. Its
/// fields are `work`, `device` and `stream`.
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
