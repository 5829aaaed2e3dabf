//! Another library in the process, which calls the driver behind the runtime's back.

use std::ffi::c_int;

use gpu_core::backend::RawStream;

use crate::StandIn;

/// `CU_STREAM_PER_THREAD` and `hipStreamPerThread`: a different stream on each thread.
pub const PER_THREAD_STREAM: RawStream = RawStream(2);

/// Which threads a capture forbids to make potentially unsafe calls, such as an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    /// Its own, unless that is in relaxed mode, and every other that is still in global mode.
    Global,
    /// Its own, unless that is in relaxed mode.
    ThreadLocal,
    /// None.
    Relaxed,
}

/// A graph that [`OtherLibrary`] has captured and instantiated.
#[derive(Clone, Copy, Debug)]
pub struct CapturedGraph(u64);

/// Plays another library on one device of a stand-in driver. See [`StandIn::other_library`].
///
/// Its calls are logged as `other_library`, and what it makes never counts as leaked. A method
/// panics if the driver refuses the call.
#[derive(Clone, Copy, Debug)]
pub struct OtherLibrary<'a> {
    pub(crate) driver: &'a StandIn,
    pub(crate) device: u32,
}

impl OtherLibrary<'_> {
    /// Creates a stream that lives as long as the driver, for the runtime to adopt.
    #[track_caller]
    pub fn create_stream(&self) -> RawStream {
        RawStream(self.must("create_stream", RawStream(0), 0).try_into().unwrap())
    }

    /// Waits for the stream.
    #[track_caller]
    pub fn synchronize(&self, stream: RawStream) {
        self.must("synchronize", stream, 0);
    }

    /// Waits for the stream, and tells whether the driver allowed that.
    pub fn try_synchronize(&self, stream: RawStream) -> bool {
        self.call("synchronize", stream, 0).is_ok()
    }

    /// Starts to capture the stream, on the calling thread.
    #[track_caller]
    pub fn begin_capture(&self, stream: RawStream, mode: CaptureMode) {
        self.must("begin_capture", stream, mode as u64);
    }

    /// Ends the capture. There is no graph if a call has invalidated it.
    pub fn end_capture(&self, stream: RawStream) -> Option<CapturedGraph> {
        self.call("end_capture", stream, 0).ok().map(CapturedGraph)
    }

    /// Enqueues the captured work again, with the addresses that it was captured with.
    #[track_caller]
    pub fn replay(&self, graph: CapturedGraph, stream: RawStream) {
        self.must("replay", stream, graph.0);
    }

    /// Destroys the graph. Its user objects go with it, once its replays have finished.
    #[track_caller]
    pub fn destroy_graph(&self, graph: CapturedGraph) {
        self.must("destroy_graph", RawStream(0), graph.0);
    }

    #[track_caller]
    fn must(&self, name: &str, stream: RawStream, value: u64) -> u64 {
        match self.call(name, stream, value) {
            Ok(value) => value,
            Err(code) => panic!("{name} gave {code}: {:#?}", self.driver.complaints()),
        }
    }

    fn call(&self, name: &str, stream: RawStream, mut value: u64) -> Result<u64, c_int> {
        type Routine = unsafe extern "C" fn(u32, RawStream, &mut u64) -> c_int;
        let name = format!("stand_in_library_{name}");
        // SAFETY: every export of `other_library.cpp` has this prototype, and checks its handles.
        let code = unsafe { self.driver.entry::<Routine>(&name)(self.device, stream, &mut value) };
        if code == 0 { Ok(value) } else { Err(code) }
    }
}
