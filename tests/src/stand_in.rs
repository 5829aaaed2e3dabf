//! The test's side of a stand-in driver, whichever vendor's it is.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use libloading::Library;

use crate::OtherLibrary;

/// One call into the driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The exported symbol.
    pub routine: String,
    /// Whether the thread that reads the log made it.
    pub on_this_thread: bool,
    /// How many bytes it allocated, copied or filled.
    pub bytes: u64,
    /// Whether a [`Failure`] answered it.
    pub made_to_fail: bool,
    /// Whether it has waited, or is waiting, for unrelated work. See [`StandIn::set_stalls`].
    pub stalled: bool,
}

/// Calls that are to answer with a code and do nothing.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    routine: &'static str,
    thread: c_int,
    skip: i64,
    times: i64,
    code: c_int,
}

impl Failure {
    /// The next call, of any routine and from any thread, answers `code`.
    pub fn with(code: c_int) -> Self {
        Self { routine: "", thread: 0, skip: 0, times: 1, code }
    }

    /// Counts only calls of this routine.
    #[must_use]
    pub fn of(self, routine: &'static str) -> Self {
        Self { routine, ..self }
    }

    /// Counts only calls from the present thread.
    #[must_use]
    pub fn on_this_thread(self) -> Self {
        Self { thread: this_thread(), ..self }
    }

    /// Lets that many calls through first.
    #[must_use]
    pub fn after(self, calls: usize) -> Self {
        Self { skip: calls.try_into().unwrap(), ..self }
    }

    /// Fails that many calls instead of one.
    #[must_use]
    pub fn times(self, times: u32) -> Self {
        Self { times: times.into(), ..self }
    }
}

/// A loaded copy of a stand-in driver.
#[derive(Debug)]
pub struct StandIn(Library);

impl StandIn {
    /// Loads the copy at `path`, or joins whoever has loaded it.
    ///
    /// # Safety
    /// The file is a stand-in driver.
    pub unsafe fn load(path: &Path) -> Self {
        // SAFETY: a stand-in's initialisers only allocate.
        Self(unsafe { Library::new(path) }.unwrap())
    }

    /// Every call so far.
    pub fn calls(&self) -> Vec<Call> {
        let thread = this_thread().to_string();
        let call = |line: &String| {
            let fields: Vec<_> = line.split(' ').collect();
            Call {
                routine: fields[0].to_owned(),
                on_this_thread: fields[1] == thread,
                bytes: fields[2].parse().unwrap(),
                made_to_fail: fields[3] == "1",
                stalled: fields[4] == "1",
            }
        };
        self.report("stand_in_calls").iter().map(call).collect()
    }

    /// How often a routine was called, on any thread.
    pub fn count(&self, routine: &str) -> usize {
        self.calls().iter().filter(|call| call.routine == routine).count()
    }

    /// The routines that this thread calls during `body`.
    pub fn calls_during(&self, body: impl FnOnce()) -> Vec<String> {
        let before = self.calls().len();
        body();
        let calls = self.calls().into_iter().skip(before);
        calls.filter(|call| call.on_this_thread).map(|call| call.routine).collect()
    }

    /// Takes the descriptions of the rules that were broken since it was last asked.
    pub fn complaints(&self) -> Vec<String> {
        self.report("stand_in_complaints")
    }

    /// What is not released yet, other than what the driver refused to release.
    pub fn live_objects(&self) -> Vec<String> {
        self.report("stand_in_live_objects")
    }

    /// Asserts that everything is soon released, and that no rule was broken.
    #[track_caller]
    pub fn assert_clean(&self) {
        eventually(|| self.live_objects().is_empty());
        let (complaints, leaks) = (self.complaints(), self.live_objects());
        assert!(complaints.is_empty() && leaks.is_empty(), "{complaints:#?}, leaked: {leaks:#?}");
    }

    /// Makes later calls fail. Any number of failures can be armed, and each counts calls by itself.
    ///
    /// A call that is made to fail does nothing, so a failed wait leaves its work pending.
    pub fn fail(&self, Failure { routine, thread, skip, times, code }: Failure) {
        type Fail = unsafe extern "C" fn(*const c_char, c_int, i64, i64, c_int);
        let routine = CString::new(routine).unwrap();
        // SAFETY: that is its prototype, and it copies the string.
        unsafe { self.entry::<Fail>("stand_in_fail")(routine.as_ptr(), thread, skip, times, code) }
    }

    /// Disarms every failure.
    pub fn stop_failing(&self) {
        // SAFETY: the type is the export's prototype in `calls.cpp`.
        unsafe { self.entry::<unsafe extern "C" fn()>("stand_in_stop_failing")() }
    }

    /// Turns on or off the waits that NVIDIA's driver makes in some calls. They start out off.
    ///
    /// Freeing or unregistering memory, loading or unloading a module, and creating a stream when
    /// the device has 32 then wait for all the work of the device. All but unloading also block
    /// every other thread that enqueues work there.
    pub fn set_stalls(&self, on: bool) {
        // SAFETY: the type is the export's prototype in `stalls.cpp`.
        unsafe { self.entry::<unsafe extern "C" fn(bool)>("stand_in_set_stalls")(on) }
    }

    /// The routines, on any thread, that have waited or are waiting because of a stall.
    pub fn stalled_calls(&self) -> Vec<String> {
        self.calls().into_iter().filter(|call| call.stalled).map(|call| call.routine).collect()
    }

    /// Whether work that has yet to run, on any device, will read or write this host memory.
    /// The memory may be pageable, and may have been freed.
    pub fn has_pending_work_on<T>(&self, memory: Range<*const T>) -> bool {
        type Pending = unsafe extern "C" fn(usize, usize) -> bool;
        let (start, end) = (memory.start.addr(), memory.end.addr());
        // SAFETY: the type is the export's prototype in `calls.cpp`, which only compares addresses.
        unsafe { self.entry::<Pending>("stand_in_has_pending_work")(start, end - start) }
    }

    /// Plays another library of the process that uses this device. The driver must have been
    /// initialised, as it is once a device is open.
    pub fn other_library(&self, device: u32) -> OtherLibrary<'_> {
        OtherLibrary { driver: self, device }
    }

    /// Keeps the gate shut until [`open_gate`](Self::open_gate), even if the thread that launched
    /// its `stall` kernel waits for it.
    pub fn lock_gate(&self, gate: u32) {
        // SAFETY: the type is the export's prototype in `calls.cpp`.
        unsafe { self.entry::<unsafe extern "C" fn(c_uint)>("stand_in_lock_gate")(gate) }
    }

    /// Lets the `stall` kernels of that gate end.
    pub fn open_gate(&self, gate: u32) {
        // SAFETY: that is its prototype.
        unsafe { self.entry::<unsafe extern "C" fn(c_uint)>("stand_in_open_gate")(gate) }
    }

    /// Whether the gate is open. It opens by itself when the thread that launched its `stall`
    /// kernel waits for that kernel, so this tells whether the thread has waited.
    pub fn is_open(&self, gate: u32) -> bool {
        // SAFETY: that is its prototype.
        unsafe { self.entry::<unsafe extern "C" fn(c_uint) -> bool>("stand_in_is_open")(gate) }
    }

    fn report(&self, name: &str) -> Vec<String> {
        type Line = unsafe extern "C" fn(*mut c_void, *const c_char);
        unsafe extern "C" fn push(lines: *mut c_void, line: *const c_char) {
            // SAFETY: the driver passes back the vector below, with a C string.
            let (lines, line) =
                unsafe { (&mut *lines.cast::<Vec<String>>(), CStr::from_ptr(line)) };
            lines.push(line.to_string_lossy().into_owned());
        }
        let mut lines = Vec::<String>::new();
        // SAFETY: every report has that prototype, and uses the vector only until it returns.
        unsafe {
            self.entry::<unsafe extern "C" fn(Line, *mut c_void)>(name)(
                push,
                (&raw mut lines).cast(),
            )
        };
        lines
    }

    /// # Safety
    /// `F` is the type of the function.
    pub(crate) unsafe fn entry<F: Copy>(&self, name: &str) -> F {
        // SAFETY: `F` is the function's type, and a stand-in is never unloaded.
        *unsafe { self.0.get::<F>(name) }.unwrap()
    }
}

/// Polls until `condition` holds, and tells whether it did. The limit only ends a test that fails.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

#[cfg(unix)]
fn this_thread() -> c_int {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

#[cfg(windows)]
fn this_thread() -> c_int {
    // SAFETY: the call has no conditions.
    unsafe { windows_sys::Win32::System::Threading::GetCurrentThreadId() as c_int }
}
