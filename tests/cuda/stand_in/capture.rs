//! Stream capture, and the calls that invalidate it.

use gpu_core::backend::RawStream;
use streamexec_tests::CaptureMode::{self, Global, Relaxed, ThreadLocal};
use streamexec_tests::{Bare, OtherLibrary};

use super::{Cuda, address, start};

const UNSUPPORTED: i32 = 900;
const UNJOINED: i32 = 904;
const ISOLATION: i32 = 905;
const CAPTURED_EVENT: i32 = 907;
const WRONG_THREAD: i32 = 908;

fn capturing(bare: &Bare, mode: CaptureMode) -> (OtherLibrary<'_>, RawStream) {
    let library = bare.driver.other_library(0);
    let stream = library.create_stream();
    library.begin_capture(stream, mode);
    (library, stream)
}

/// Calls a routine that exchanges or returns a number through its last parameter.
fn with_number(bare: &Bare, routine: &str, args: &[usize], mut number: i32) -> i32 {
    bare.ok(routine, &[args, &[(&raw mut number).expose_provenance()]].concat());
    number
}

#[test]
fn modes_of_the_capture_and_of_the_thread_decide_whether_a_call_invalidates_it() {
    // The capture's mode, the caller's, and whether the capturing thread and another may call.
    let table = [
        (Global, Global, [false, false]),
        (Global, ThreadLocal, [false, true]),
        (Global, Relaxed, [true, true]),
        (ThreadLocal, Global, [false, true]),
        (ThreadLocal, ThreadLocal, [false, true]),
        (ThreadLocal, Relaxed, [true, true]),
        (Relaxed, Global, [true, true]),
    ];
    let bare = start();
    let event = bare.event();
    for (capture_mode, thread_mode, allowed) in table {
        let exchange = |mode| with_number(&bare, "cuThreadExchangeStreamCaptureMode", &[], mode);
        let query = || {
            assert_eq!(exchange(thread_mode as i32), Global as i32);
            let code = bare.call("cuEventQuery", &[event]);
            assert_eq!(exchange(Global as i32), thread_mode as i32);
            code
        };
        for (is_own_thread, allowed) in [true, false].into_iter().zip(allowed) {
            let (library, stream) = capturing(&bare, capture_mode);
            let code = if is_own_thread { query() } else { bare.on_another_thread(query) };
            let status = with_number(&bare, "cuStreamIsCapturing", &[stream.0], -1);
            let complaints = bare.driver.complaints().len();
            assert_eq!(
                (code, status, complaints, library.end_capture(stream).is_some()),
                if allowed { (0, 1, 0, true) } else { (UNSUPPORTED, 2, 1, false) },
                "{capture_mode:?} {thread_mode:?} {is_own_thread}",
            );
        }
    }
}

#[test]
fn allocating_freeing_and_waiting_are_unsafe_calls() {
    let (bare, host, mut out) = (start(), [0u8; 8], 0usize);
    let out = (&raw mut out).expose_provenance();
    let calls: [(&str, &[usize]); 9] = [
        ("cuMemAlloc_v2", &[out, 8]),
        ("cuMemHostAlloc", &[out, 8]),
        ("cuMemHostRegister_v2", &[address(&host), 8]),
        ("cuMemFree_v2", &[bare.memory()]),
        ("cuMemFreeHost", &[bare.make("cuMemHostAlloc", &[8])]),
        ("cuModuleUnload", &[bare.module()]),
        ("cuStreamQuery", &[bare.stream()]),
        ("cuStreamSynchronize", &[bare.stream()]),
        ("cuEventSynchronize", &[bare.event()]),
    ];
    for (routine, args) in calls {
        let (library, stream) = capturing(&bare, Global);
        assert_eq!(bare.on_another_thread(|| bare.call(routine, args)), UNSUPPORTED, "{routine}");
        bare.assert_complains("a capture is invalidated");
        assert!(library.end_capture(stream).is_none());
    }
}

#[test]
fn some_calls_conflict_with_a_capture_in_any_mode() {
    let bare = start();
    let (outside, inside) = (bare.event(), bare.event());
    bare.ok("cuEventRecord", &[outside, bare.stream()]);
    let calls: [(&dyn Fn(usize) -> i32, i32); 5] = [
        (&|stream| bare.call("cuStreamSynchronize", &[stream]), UNSUPPORTED),
        (&|stream| bare.call("cuStreamAddCallback", &[stream]), UNSUPPORTED),
        (&|_| bare.call("cuCtxSynchronize", &[]), UNSUPPORTED),
        (&|_| bare.call("cuEventQuery", &[inside]), CAPTURED_EVENT),
        (&|stream| bare.call("cuStreamWaitEvent", &[stream, outside]), ISOLATION),
    ];
    for (call, code) in calls {
        let (library, stream) = capturing(&bare, Relaxed);
        bare.ok("cuEventRecord", &[inside, stream.0]);
        assert_eq!(call(stream.0), code);
        bare.assert_complains("a capture is invalidated");
        assert!(library.end_capture(stream).is_none());
    }
}

#[test]
fn captured_work_runs_only_when_replayed_and_needs_its_memory_then() {
    let bare = start();
    let (memory, other) = (bare.memory(), bare.stream());
    let (library, stream) = capturing(&bare, Relaxed);
    bare.ok("cuMemsetD8Async", &[memory, 9, 64, stream.0]);
    let graph = library.end_capture(stream).unwrap();
    for _ in 0..2 {
        bare.ok("cuMemsetD8Async", &[memory, 1, 64, other]);
        assert_eq!(bare.read(memory, other), 1);
        library.replay(graph, stream);
        library.synchronize(stream);
        assert_eq!(bare.read(memory, other), 9);
    }
    bare.assert_no_complaint();

    bare.ok("cuStreamBeginCapture_v2", &[other, Global as usize]);
    bare.ok("cuMemsetD8Async", &[memory, 9, 64, other]);
    let mut graph = 0usize;
    bare.ok("cuStreamEndCapture", &[other, (&raw mut graph).expose_provenance()]);
    bare.ok("cuMemFree_v2", &[memory]);
    bare.call("cuGraphLaunch", &[bare.make("cuGraphInstantiateWithFlags", &[graph]), other]);
    bare.assert_complains("not in one allocation");
}

#[test]
fn capture_ends_on_its_own_thread_and_with_its_forks_joined() {
    let (bare, mut graph) = (start(), 0usize);
    let graph = (&raw mut graph).expose_provenance();
    let (memory, fork, event) = (bare.memory(), bare.stream(), bare.event());
    for (rejoins, code) in [(true, 0), (false, UNJOINED)] {
        let (_, RawStream(origin)) = capturing(&bare, Global);
        bare.ok("cuEventRecord", &[event, origin]);
        bare.ok("cuStreamWaitEvent", &[fork, event]);
        bare.ok("cuMemsetD8Async", &[memory, 9, 64, fork]);
        if rejoins {
            bare.ok("cuEventRecord", &[event, fork]);
            bare.ok("cuStreamWaitEvent", &[origin, event]);
        }
        let end = || bare.call("cuStreamEndCapture", &[origin, graph]);
        assert_eq!((bare.on_another_thread(end), end()), (WRONG_THREAD, code));
        assert_ne!(bare.read(memory, fork), 9);
    }
}
