//! The stand-in notices each misuse. The other tests rest on that.

use std::ffi::c_void;

use libloading::Library;
use streamexec_tests::cuda::Driver;
use streamexec_tests::{StandIn, eventually};
use tempfile::TempDir;

/// The driver called directly, with one context retained and current.
struct Bare {
    library: Library,
    stand_in: StandIn,
    _folder: TempDir,
}

impl Bare {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = Driver { devices: 2, ..Driver::default() }.install(folder.path());
        // SAFETY: the file is a stand-in.
        let (library, stand_in) = unsafe { (Library::new(&path).unwrap(), StandIn::load(&path)) };
        let bare = Self { library, stand_in, _folder: folder };
        bare.call("cuInit", &[0]);
        bare.use_device(0);
        bare
    }

    fn call(&self, routine: &str, args: &[usize]) -> i32 {
        type Routine = unsafe extern "C" fn(usize, usize, usize, usize) -> i32;
        let arg = |index: usize| args.get(index).copied().unwrap_or(0);
        // SAFETY: these routines take at most four integers or pointers, which travel in registers,
        // and the stand-in checks the handles and device addresses among them.
        unsafe { self.library.get::<Routine>(routine).unwrap()(arg(0), arg(1), arg(2), arg(3)) }
    }

    fn make(&self, routine: &str, arg: usize) -> usize {
        let mut made = 0usize;
        assert_eq!(self.call(routine, &[(&raw mut made).expose_provenance(), arg]), 0);
        made
    }

    fn use_device(&self, ordinal: usize) {
        self.call("cuCtxSetCurrent", &[self.make("cuDevicePrimaryCtxRetain", ordinal)]);
    }

    #[track_caller]
    fn assert_complains(&self, words: &str) {
        let complaints = self.stand_in.complaints();
        assert!(matches!(&complaints[..], [one] if one.contains(words)), "{complaints:?}");
    }
}

#[test]
fn leak_double_free_and_use_after_free_are_noticed() {
    let bare = Bare::new();
    let (memory, stream) = (bare.make("cuMemAlloc_v2", 64), bare.make("cuStreamCreate", 1));
    assert_eq!(bare.stand_in.live_objects().len(), 3);
    assert_eq!(bare.call("cuMemFree_v2", &[memory]), 0);
    assert_eq!(bare.stand_in.live_objects().len(), 2);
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
    let bare = Bare::new();
    let (memory, stream) = (bare.make("cuMemAlloc_v2", 64), bare.make("cuStreamCreate", 1));
    bare.call("cuMemsetD8Async", &[memory + 1, 0, 64, stream]);
    bare.assert_complains("not in one allocation");
    bare.call("cuMemsetD8Async", &[memory, 0, 64, 0]);
    bare.assert_complains("no stream");
    bare.call("cuMemAlloc", &[]);
    bare.assert_complains("old form");
}

#[test]
fn wrong_and_missing_contexts_are_noticed() {
    let bare = Bare::new();
    let memory = bare.make("cuMemAlloc_v2", 64);
    bare.use_device(1);
    bare.call("cuMemFree_v2", &[memory]);
    bare.assert_complains("another context");
    std::thread::scope(|scope| drop(scope.spawn(|| bare.call("cuMemFree_v2", &[memory]))));
    bare.assert_complains("no context");
}

#[test]
fn missing_wait_and_early_free_are_noticed_whatever_the_timing() {
    let bare = Bare::new();
    let (memory, event) = (bare.make("cuMemAlloc_v2", 64), bare.make("cuEventCreate", 2));
    let [first, waiting, careless] = [(); 3].map(|()| bare.make("cuStreamCreate", 1));
    bare.call("cuMemsetD8Async", &[memory, 1, 64, first]);
    bare.call("cuEventRecord", &[event, first]);
    bare.call("cuStreamWaitEvent", &[waiting, event, 0]);
    bare.call("cuMemsetD8Async", &[memory, 2, 32, waiting]);
    assert_eq!(bare.stand_in.complaints(), [""; 0]);
    bare.call("cuMemsetD8Async", &[memory + 32, 3, 32, careless]);
    bare.assert_complains("nothing orders this");
    bare.call("cuMemFree_v2", &[memory]);
    assert!(bare.stand_in.complaints()[0].contains("not seen to end"));
}

#[test]
fn call_inside_a_callback_is_noticed() {
    unsafe extern "C" fn callback(bare: *const c_void) {
        // SAFETY: the test waits for the stream before it drops what it passed.
        unsafe { &*bare.cast::<Bare>() }.call("cuCtxSynchronize", &[]);
    }
    let bare = Bare::new();
    let stream = bare.make("cuStreamCreate", 1);
    let [function, data] =
        [callback as *const (), (&raw const bare).cast()].map(|p| p.expose_provenance());
    bare.call("cuLaunchHostFunc", &[stream, function, data]);
    assert!(eventually(|| bare.call("cuStreamQuery", &[stream]) == 0));
    bare.assert_complains("inside a host callback");
}
