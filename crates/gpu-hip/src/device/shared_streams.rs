//! Queries about streams that another library uses too.

use gpu_core::Result;
use gpu_core::backend::{RawSharedStreams, RawStream};
use hip_sys::runtime::hipStreamCaptureStatus as Status;

use super::HipDevice;

/// `hipStreamPerThread`.
const PER_THREAD: RawStream = RawStream(2);

// SAFETY: neither query touches a capture. What a capture retains is leaked, as is the default.
unsafe impl RawSharedStreams for HipDevice {
    fn is_per_thread(&self, stream: RawStream) -> bool {
        stream == PER_THREAD
    }

    unsafe fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        let Ok(ask) = self.driver().table.hipStreamIsCapturing() else { return Ok(false) };
        let mut status = Status::hipStreamCaptureStatusNone;
        // SAFETY: the stream is live, and it writes one value.
        self.context.call("query a capture", |_| unsafe { ask(stream.as_ptr(), &mut status) })?;
        Ok(status != Status::hipStreamCaptureStatusNone)
    }
}
