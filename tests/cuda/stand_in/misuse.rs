//! The stand-in notices each misuse.

use std::ffi::c_void;

use streamexec_tests::{Bare, PER_THREAD_STREAM, eventually};

use super::{Cuda, start};

#[test]
fn leak_double_free_and_use_after_free_are_noticed() {
    let bare = start();
    let (memory, stream) = (bare.memory(), bare.stream());
    assert_eq!(bare.driver.live_objects().len(), 3);
    assert_eq!(bare.call("cuMemFree_v2", &[memory]), 0);
    assert_eq!(bare.driver.live_objects().len(), 2);
    assert_ne!(bare.call("cuMemFree_v2", &[memory]), 0);
    bare.assert_complains("already released");
    bare.call("cuMemsetD8Async", &[memory, 0, 1, stream]);
    bare.assert_complains("not in one allocation");
    bare.call("cuStreamDestroy_v2", &[stream]);
    bare.call("cuStreamQuery", &[stream]);
    bare.assert_complains("already released");
}

#[test]
fn overrun_default_stream_and_old_form_are_noticed() {
    let bare = start();
    let (memory, stream) = (bare.memory(), bare.stream());
    bare.call("cuMemsetD8Async", &[memory + 1, 0, 64, stream]);
    bare.assert_complains("not in one allocation");
    bare.call("cuMemsetD8Async", &[memory, 0, 64, 0]);
    bare.assert_complains("no stream");
    bare.call("cuMemAlloc", &[]);
    bare.assert_complains("old form");
}

#[test]
fn wrong_and_missing_contexts_are_noticed() {
    let bare = start();
    let memory = bare.memory();
    bare.use_device(1);
    bare.call("cuMemFree_v2", &[memory]);
    bare.assert_complains("another context");
    std::thread::scope(|scope| drop(scope.spawn(|| bare.call("cuMemFree_v2", &[memory]))));
    bare.assert_complains("no context");
}

#[test]
fn missing_wait_and_early_free_are_noticed_whatever_the_timing() {
    let bare = start();
    let (memory, event) = (bare.memory(), bare.event());
    let [first, waiting, careless] = [(); 3].map(|()| bare.stream());
    bare.call("cuMemsetD8Async", &[memory, 1, 64, first]);
    bare.call("cuEventRecord", &[event, first]);
    bare.call("cuStreamWaitEvent", &[waiting, event, 0]);
    bare.call("cuMemsetD8Async", &[memory, 2, 32, waiting]);
    bare.assert_no_complaint();
    bare.call("cuMemsetD8Async", &[memory + 32, 3, 32, careless]);
    bare.assert_complains("nothing orders this");
    bare.call("cuMemFree_v2", &[memory]);
    assert!(bare.driver.complaints()[0].contains("not seen to end"));
}

#[test]
fn call_inside_a_callback_is_noticed() {
    unsafe extern "C" fn callback(bare: *const c_void) {
        // SAFETY: the test waits for the stream before it drops what it passed.
        unsafe { &*bare.cast::<Bare>() }.call("cuCtxSynchronize", &[]);
    }
    let bare = start();
    let stream = bare.stream();
    let [function, data] =
        [callback as *const (), (&raw const bare).cast()].map(|p| p.expose_provenance());
    bare.call("cuLaunchHostFunc", &[stream, function, data]);
    assert!(eventually(|| bare.call("cuStreamQuery", &[stream]) == 0));
    bare.assert_complains("inside a host callback");
}

#[test]
fn per_thread_stream_is_another_stream_on_each_thread() {
    let bare = start();
    let (memory, stream) = (bare.memory(), PER_THREAD_STREAM.0);
    bare.ok("cuMemsetD8Async", &[memory, 1, 64, stream]);
    bare.ok("cuMemsetD8Async", &[memory, 2, 1, stream]);
    bare.assert_no_complaint();
    bare.on_another_thread(|| bare.read(memory + 1, stream));
    bare.assert_complains("nothing orders this");
    assert_eq!(bare.read(memory, stream), 2);
    assert_ne!(bare.call("cuStreamDestroy_v2", &[stream]), 0);
    bare.assert_complains("cannot be destroyed");
}
