//! MPI's start and end in this process, and the calls between them.

use std::ffi::{CStr, c_char, c_int};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use gpu_core::{Error, ErrorKind, Result};

use crate::engine::Patience;
use crate::lock;

unsafe extern "C" {
    fn streamexec_mpi_start(
        is_own: &mut c_int,
        is_threaded: &mut c_int,
        rank: &mut c_int,
        size: &mut c_int,
    ) -> c_int;
    fn streamexec_mpi_has_ended() -> c_int;
    fn streamexec_mpi_end();
    fn streamexec_mpi_describe(code: c_int, text: *mut c_char, capacity: usize);
}

/// Held for each call. It says whether MPI may still be called.
static IS_OPEN: Mutex<bool> = Mutex::new(true);
static ENDING: Mutex<Option<Ending>> = Mutex::new(None);
static PROCESS: OnceLock<u32> = OnceLock::new();

/// The way to the thread that started MPI, which must be the one to end it.
struct Ending {
    ask: Sender<()>,
    done: Receiver<Result<[usize; 2]>>,
    timeout: Duration,
}

/// Starts MPI unless that is done, and gives this process's rank and the size.
pub(super) fn start(patience: Patience) -> Result<[usize; 2]> {
    static PLACE: OnceLock<Result<[usize; 2]>> = OnceLock::new();
    let start = || {
        PROCESS.get_or_init(std::process::id);
        let ((ask, asked), (tell, done)) = (channel(), channel());
        let spawned = thread::Builder::new().name("mpi".into()).spawn(move || own(&tell, &asked));
        spawned
            .map_err(|error| Error::new(ErrorKind::Other, format!("cannot start MPI: {error}")))?;
        let timeout = patience.0.unwrap_or(Duration::MAX);
        let place = done
            .recv_timeout(timeout)
            .map_err(|_| patience.run_out("the other ranks to start MPI"))?;
        *lock(&ENDING) = Some(Ending { ask, done, timeout });
        // SAFETY: the handler lasts as long as this library, and does not unwind.
        unsafe { libc::atexit(at_exit) };
        place
    };
    PLACE.get_or_init(start).clone()
}

fn own(tell: &Sender<Result<[usize; 2]>>, asked: &Receiver<()>) {
    let [mut is_own, mut is_threaded, mut rank, mut size] = [0; 4];
    // SAFETY: it writes four integers.
    let started = call(|| unsafe {
        streamexec_mpi_start(&mut is_own, &mut is_threaded, &mut rank, &mut size)
    });
    let place = started.and_then(|()| match is_threaded {
        0 => Err(Error::unsupported("an MPI that was started without MPI_THREAD_MULTIPLE")),
        _ => Ok([rank as usize, size as usize]),
    });
    if tell.send(place).is_ok() && asked.recv().is_ok() && is_own != 0 {
        let mut is_open = lock(&IS_OPEN);
        // SAFETY: this thread started MPI, and the lock keeps all later calls away from it.
        unsafe {
            if std::mem::take(&mut *is_open) && streamexec_mpi_has_ended() == 0 {
                streamexec_mpi_end();
            }
        }
    }
}

/// A launcher takes a rank that exits without ending MPI for dead, and stops the others.
extern "C" fn at_exit() {
    if !is_forked()
        && let Some(Ending { ask, done, timeout }) = lock(&ENDING).take()
    {
        drop(ask.send(()).map(|()| done.recv_timeout(timeout)));
    }
}

fn is_forked() -> bool {
    PROCESS.get() != Some(&std::process::id())
}

/// Leaves MPI unended at exit, where it would wait for a rank that is lost.
pub(super) fn give_up() {
    *lock(&ENDING) = None;
}

/// Makes one call, unless MPI has ended or this is a forked child.
pub(super) fn call(call: impl FnOnce() -> c_int) -> Result<()> {
    let is_open = (!is_forked()).then(|| lock(&IS_OPEN));
    // SAFETY: this may be asked at any time.
    let has_ended = || unsafe { streamexec_mpi_has_ended() } != 0;
    if !is_open.as_ref().is_some_and(|is_open| **is_open) || has_ended() {
        return Err(Error::new(ErrorKind::ShuttingDown, "MPI has ended in this process"));
    }
    let (code, mut text) = (call(), [0u8; 256]);
    if code == 0 {
        return Ok(());
    }
    // SAFETY: it writes less than the capacity, so the text keeps its end.
    unsafe { streamexec_mpi_describe(code, text.as_mut_ptr().cast(), text.len()) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
    Err(Error::new(ErrorKind::Other, format!("MPI failed: {text}")).with_code("MPI", code.into()))
}
