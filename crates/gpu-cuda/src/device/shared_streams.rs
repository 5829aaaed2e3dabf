//! Queries about streams that another library uses too.

use std::ffi::c_void;
use std::ptr::null_mut;

use cuda_driver_sys::driver::{
    CUresult, CUstreamCaptureStatus, CUuserObject_flags, CUuserObjectRetain_flags,
};
use gpu_core::Result;
use gpu_core::backend::{RawSharedStreams, RawStream};

use super::CudaDevice;

const CU_STREAM_PER_THREAD: RawStream = RawStream(2);
const SUCCESS: CUresult = CUresult::CUDA_SUCCESS;

// SAFETY: neither query touches a capture. The driver destroys a user object only when no graph,
// executable graph or unfinished launch refers to it, and on any failure the value is leaked.
unsafe impl RawSharedStreams for CudaDevice {
    fn is_per_thread(&self, stream: RawStream) -> bool {
        stream == CU_STREAM_PER_THREAD
    }

    unsafe fn is_capturing(&self, stream: RawStream) -> Result<bool> {
        let Ok(ask) = self.driver().table.cuStreamIsCapturing() else { return Ok(false) };
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live, and it writes one value.
        self.context.call("query a capture", |_| unsafe { ask(stream.as_ptr(), &mut status) })?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    unsafe fn retain_in_capture(&self, stream: RawStream, value: Box<dyn Send>) {
        let (table, value) = (&self.driver().table, Box::into_raw(Box::new(value)));
        let (Ok(describe), Ok(create), Ok(retain)) = (
            table.cuStreamGetCaptureInfo_v2(),
            table.cuUserObjectCreate(),
            table.cuGraphRetainUserObject(),
        ) else {
            return;
        };
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let (stream, mut graph, mut object) = (stream.as_ptr(), null_mut(), null_mut());
        let no_sync = CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC.0;
        let take_over = CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE.0;
        // SAFETY: the stream is live, and its graph is live while the capture is active. The graph
        // takes over the object's only reference, and `destroy` is the only user of `value`.
        self.context.run(|_| unsafe {
            let code =
                describe(stream, &mut status, null_mut(), &mut graph, null_mut(), null_mut());
            if code != SUCCESS || status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE {
                return code;
            }
            match create(&mut object, value.cast(), Some(destroy), 1, no_sync) {
                SUCCESS => retain(graph, object, 1, take_over),
                code => code,
            }
        });
    }
}

unsafe extern "C" fn destroy(value: *mut c_void) {
    // SAFETY: `retain_in_capture` made the pointer from such a box, and the driver calls this once.
    drop(unsafe { Box::from_raw(value.cast::<Box<dyn Send>>()) });
}
