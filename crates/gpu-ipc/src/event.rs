//! Shared events: a counter that one process's stream advances and another's waits for.

use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io, thread};

use gpu_core::{Buffer, Device, Error, ErrorKind, Result, Stream};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::counters::{BYTES, Counters, Recording};
use crate::exports::{self, Export};
use crate::{Handle, cannot, ipc_of, lock};

const KIND: &str = "an event";
/// How often a pending wait checks that the recording process is still there.
const PAUSE: Duration = Duration::from_millis(20);

/// An event that several processes can record and wait for, any number of times. The
/// [crate's page](crate) has an example.
///
/// As with CUDA's events, a wait refers to the latest call of [`record`](Self::record) so far, in
/// any process. So tell the other process, by a pipe or a socket, when you have recorded.
///
/// If a process ends while a recording of its own is unfinished, the event is *lost*: every later
/// call on it fails. A device that has a stream waiting for that recording [fails](Device::fail)
/// too, so that the stream neither hangs nor uses unfinished data unnoticed.
#[doc(alias = "CU_EVENT_INTERPROCESS", alias = "cuIpcGetEventHandle")]
pub struct SharedEvent {
    counters: Arc<Counters>,
    /// The counters as the device sees them. Recordings write its first element, which keeps them
    /// in order, and waits read its second, which only keeps it alive.
    page: Mutex<Buffer<u32>>,
    /// The recordings that enqueued waits need, oldest first. A watchdog runs while there are any.
    awaited: Arc<Mutex<VecDeque<Recording>>>,
    _export: Option<Arc<Export>>,
}

impl SharedEvent {
    /// Creates an event, which counts as complete until it is recorded.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) on a device that cannot share.
    pub fn new(device: &Device) -> Result<(Self, Handle)> {
        let create = || -> io::Result<File> {
            let file = File::from(memfd_create("streamexec-event", MemfdFlags::CLOEXEC)?);
            file.set_len(BYTES as u64).map(|()| file)
        };
        let file = create().map_err(cannot("create a shared event"))?;
        let event = Self::open(device, file.as_fd())?;
        let (export, handle) = exports::offer(file.into(), KIND.into(), BYTES)?;
        Ok((Self { _export: Some(export), ..event }, handle))
    }

    /// Opens the event that another process has created, on any device that can share.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if the handle is stale or damaged, and
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if it is for a buffer.
    ///
    /// # Safety
    /// The handle came from a process that uses the event only through this type.
    #[doc(alias = "cuIpcOpenEventHandle")]
    pub unsafe fn import(device: &Device, handle: &Handle) -> Result<Self> {
        Self::open(device, exports::fetch(handle, KIND)?.0.as_fd())
    }

    fn open(device: &Device, file: BorrowedFd<'_>) -> Result<Self> {
        device.with_current(|raw| ipc_of(raw).map(drop))?;
        let counters = Arc::new(Counters::open(file).map_err(cannot("map a shared event"))?);
        let page = Mutex::new(device.stream()?.alloc_in(counters.clone(), 2)?);
        Ok(Self { counters, page, awaited: Arc::default(), _export: None })
    }

    /// Records the event after the work enqueued on the stream so far. Recordings complete in
    /// order, so the stream also waits for the previous one.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) on a capturing stream,
    /// [`WrongDevice`](ErrorKind::WrongDevice) on a stream of another device, and an error if the
    /// event is lost.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        let mut page = lock(&self.page);
        let number = loop {
            let latest = self.checked_latest(stream, &page)?;
            if latest.user != self.counters.user {
                self.wait_for(stream, &page, latest)?;
            }
            if let Some(number) = self.counters.follow(latest) {
                break number;
            }
        };
        let counter = page.address();
        // SAFETY: the counter is the listed element, which is in registered host memory.
        let written = unsafe {
            stream.foreign((page.slice_mut(..1)?,), |raw, on| {
                ipc_of(raw)?.write_counter(on, counter, number)
            })
        };
        written.inspect_err(|_| self.counters.give_up())
    }

    /// Makes later work on the stream wait for the latest recording. The host does not wait.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub fn wait(&self, stream: &Stream) -> Result<()> {
        let page = lock(&self.page);
        self.wait_for(stream, &page, self.checked_latest(stream, &page)?)
    }

    fn checked_latest(&self, stream: &Stream, page: &Buffer<u32>) -> Result<Recording> {
        if stream.is_capturing() {
            return Err(Error::unsupported("capturing a shared event"));
        }
        if stream.device() != page.device() {
            let (own, other) = (page.device(), stream.device());
            let message =
                format!("an event on {own} was given a stream of another device, {other}");
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        let latest = self.counters.latest();
        if self.counters.is_lost(latest) { Err(lost()) } else { Ok(latest) }
    }

    fn wait_for(&self, stream: &Stream, page: &Buffer<u32>, recording: Recording) -> Result<()> {
        if self.counters.is_complete(recording) {
            return Ok(());
        }
        self.watch(stream.device(), recording)?;
        let counter = page.address();
        // SAFETY: the counter is in registered host memory, which the listed element keeps alive.
        unsafe {
            stream.foreign((page.slice(1..)?,), |raw, on| {
                ipc_of(raw)?.wait_counter(on, counter, recording.number)
            })
        }
    }

    /// Ends the wait for a recording if that is lost.
    fn watch(&self, device: &Device, recording: Recording) -> Result<()> {
        let mut pending = lock(&self.awaited);
        if pending.is_empty() {
            let (device, counters, awaited) =
                (device.clone(), self.counters.clone(), self.awaited.clone());
            let watchdog = thread::Builder::new().name("gpu-ipc-watchdog".into());
            let started = watchdog.spawn(move || watch(&device, &counters, &awaited));
            started.map_err(cannot("start a shared event's watchdog"))?;
        }
        pending.push_back(recording);
        Ok(())
    }
}

fn watch(device: &Device, counters: &Counters, awaited: &Mutex<VecDeque<Recording>>) {
    loop {
        thread::sleep(PAUSE);
        let mut pending = lock(awaited);
        pending.retain(|&recording| !counters.is_complete(recording));
        let Some(&oldest) = pending.front() else { return };
        if counters.is_lost(oldest) {
            drop(pending);
            device.fail(lost());
            // Other processes' watchdogs get time to fail their devices before their streams go on.
            thread::sleep(5 * PAUSE);
            return counters.release_waits();
        }
    }
}

fn lost() -> Error {
    let message = "the shared event is lost: a process that recorded it ended or failed before \
        the recording completed";
    Error::new(ErrorKind::Other, message)
        .with_remedy("synchronize the recording stream before its process exits")
}

impl fmt::Debug for SharedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedEvent({} recordings)", self.counters.latest().number)
    }
}
