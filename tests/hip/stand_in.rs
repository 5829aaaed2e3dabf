//! What the stand-in does for HIP alone. `cuda/stand_in` tests the engine that both vendors share.

use streamexec_tests::hip::Runtime;
use streamexec_tests::{Bare, CaptureMode};

fn start() -> (Bare, usize) {
    let runtime = Runtime { checks_event_streams: true, ..Runtime::default() };
    let bare = Bare::new(|folder| runtime.install(folder));
    bare.ok("hipInit", &[0]);
    let stream = bare.make("hipStreamCreateWithFlags", &[1]);
    (bare, stream)
}

#[test]
fn event_cannot_be_asked_about_once_its_stream_is_destroyed() {
    let (bare, stream) = start();
    let event = bare.make("hipEventCreateWithFlags", &[2]);
    bare.ok("hipEventRecord", &[event, stream]);
    bare.ok("hipEventSynchronize", &[event]);
    bare.assert_no_complaint();
    bare.ok("hipStreamDestroy", &[stream]);
    for routine in ["hipEventQuery", "hipEventSynchronize"] {
        bare.call(routine, &[event]);
        bare.assert_complains("is destroyed");
    }
}

#[test]
fn freeing_invalidates_a_global_capture_unless_the_thread_is_relaxed() {
    let (bare, stream) = start();
    let memory = [(); 2].map(|()| bare.make("hipMalloc", &[64]));
    let (mut mode, mut graph) = (CaptureMode::Relaxed as i32, 0usize);
    let (mode, graph) = ((&raw mut mode).expose_provenance(), (&raw mut graph).expose_provenance());
    for (memory, codes) in memory.into_iter().zip([[0, 0], [900, 901]]) {
        bare.ok("hipThreadExchangeStreamCaptureMode", &[mode]);
        bare.ok("hipStreamBeginCapture", &[stream, CaptureMode::Global as usize]);
        let freed = bare.call("hipFree", &[memory]);
        assert_eq!([freed, bare.call("hipStreamEndCapture", &[stream, graph])], codes);
    }
}
