//! The thread that ends a communicator: when a rank is lost, or once nothing uses it.
//!
//! NCCL's kernels wait for other ranks for ever, and only an abort makes them return.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use gpu_core::backend::{RawDevice, RawEvent, RawStream};
use gpu_core::{Error, ErrorKind, Event, Result, Stream};

use super::exit::{self, Hold};
use super::{Rank, TO_START};
use crate::lock;
use crate::operation::Kind;

const PAUSE: Duration = Duration::from_millis(20);

/// Dropping it tells the thread to end the communicator, once its groups have passed.
pub(super) struct Watch {
    shared: Arc<Shared>,
    is_timed: bool,
    process: u32,
}

struct Shared {
    /// Counts the starts and the ends of enqueuing calls, so it is odd while a thread is in one.
    calls: AtomicU64,
    groups: Mutex<Groups>,
}

struct Groups {
    /// The end of each that has not been seen to pass, the oldest first.
    pending: VecDeque<(End, Kind)>,
    /// When the oldest came to be that.
    since: Instant,
    spare: Vec<RawEvent>,
    /// Set once nothing can queue more.
    closing: Option<Hold>,
}

/// An event after a group.
#[derive(Clone)]
enum End {
    /// The runtime records an event ahead of each group anyway, and this one can serve as that.
    Runtime(Event),
    Own(RawEvent),
}

impl Drop for Watch {
    fn drop(&mut self) {
        // In a forked child there is no thread, and the lock may be held for ever.
        if self.process == std::process::id() {
            exit::hook();
            lock(&self.shared.groups).closing = Hold::unless_exiting();
        }
    }
}

impl Watch {
    pub(super) fn start(rank: &Arc<Rank>) -> Result<Self> {
        let (pending, spare, calls) = Default::default();
        let groups = Mutex::new(Groups { pending, since: Instant::now(), spare, closing: None });
        let (shared, own) = (Arc::new(Shared { calls, groups }), Arc::clone(rank));
        let (is_timed, process) = (rank.patience.0.is_some(), std::process::id());
        let watch = Self { shared: Arc::clone(&shared), is_timed, process };
        exit::hook();
        builder().spawn(move || serve(&own, &shared)).map(|_| watch).map_err(|error| {
            rank.abort();
            Error::new(ErrorKind::Other, format!("cannot start a communicator's thread: {error}"))
        })
    }

    /// Times a call that can block: a first use connects to the other ranks, and the driver's queue
    /// can be full. The caller holds the communicator's lock.
    pub(super) fn during_call<T>(&self, call: impl FnOnce() -> T) -> T {
        let before = self.shared.calls.load(Ordering::Relaxed);
        self.shared.calls.store(before + 1, Ordering::Relaxed);
        let outcome = call();
        self.shared.calls.store(before + 2, Ordering::Relaxed);
        outcome
    }

    /// Notes that a group has been queued.
    pub(super) fn follow(&self, stream: &Stream, kind: Kind) -> Result<()> {
        if self.is_timed {
            self.push(End::Runtime(stream.record()?), kind);
        }
        Ok(())
    }

    /// # Safety
    /// The stream is open and of the communicator's device, whose driver may be called.
    pub(super) unsafe fn follow_raw(
        &self,
        raw: &dyn RawDevice,
        on: RawStream,
        kind: Kind,
    ) -> Result<()> {
        if self.is_timed {
            let spare = lock(&self.shared.groups).spare.pop();
            // SAFETY: the caller keeps the stream open, and no other thread has the event.
            let event = unsafe {
                let event = spare.map_or_else(|| raw.create_event(false), Ok)?;
                raw.record_event(on, event).map(|()| event)?
            };
            self.push(End::Own(event), kind);
        }
        Ok(())
    }

    fn push(&self, end: End, kind: Kind) {
        let mut groups = lock(&self.shared.groups);
        if groups.pending.is_empty() {
            groups.since = Instant::now();
        }
        groups.pending.push_back((end, kind));
    }
}

/// Aborts in the background.
pub(super) fn abandon(rank: &Arc<Rank>) {
    exit::hook();
    let (rank, hold) = (Arc::clone(rank), Hold::unless_exiting());
    drop(builder().spawn(move || hold.map(|_hold| rank.abort()).is_some()));
}

pub(super) fn builder() -> thread::Builder {
    thread::Builder::new().name("gpu-collectives".into())
}

fn serve(rank: &Rank, Shared { calls, groups }: &Shared) {
    let mut seen = (0, Instant::now());
    loop {
        thread::sleep(PAUSE);
        let Some(_hold) = Hold::unless_exiting() else { return };
        let turn = |raw: &dyn RawDevice| {
            let is_dropped = lock(groups).closing.is_some();
            let is_idle = look_at_groups(rank, raw, groups)
                .and_then(|is_idle| look_at_call(rank, calls, &mut seen).map(|()| is_idle))
                .map_err(|cause| rank.fail(cause))?;
            if is_dropped && is_idle {
                // SAFETY: the events are this device's, and nothing is left to use them.
                lock(groups).spare.drain(..).for_each(|it| drop(unsafe { raw.destroy_event(it) }));
                rank.destroy()?;
            }
            Ok(is_dropped && is_idle)
        };
        match rank.device.with_current(turn) {
            Ok(false) => {}
            Ok(true) => return,
            Err(error) if error.kind() == ErrorKind::ShuttingDown => return,
            Err(cause) => return drop(rank.fail(cause)),
        }
    }
}

/// Fails if a thread is stuck in an enqueue. `seen` is the count of calls, and when it was first seen.
fn look_at_call(rank: &Rank, calls: &AtomicU64, seen: &mut (u64, Instant)) -> Result<()> {
    let count = calls.load(Ordering::Relaxed);
    if count != seen.0 {
        *seen = (count, Instant::now());
    } else if count % 2 == 1 {
        rank.check_health(TO_START)?;
        if rank.patience.is_over(seen.1) {
            return Err(rank.timed_out(TO_START));
        }
    }
    Ok(())
}

/// Whether every group has passed. An error is a lost rank.
fn look_at_groups(rank: &Rank, raw: &dyn RawDevice, groups: &Mutex<Groups>) -> Result<bool> {
    let oldest = || lock(groups).pending.front().cloned();
    while let Some((end, kind)) = oldest() {
        let has_passed = match &end {
            End::Runtime(event) => event.is_passed(),
            // SAFETY: the event is this device's, and stays pending until this thread says otherwise.
            End::Own(event) => unsafe { raw.query_event(*event) },
        };
        if !has_passed? {
            let what = format!("in `{}`", kind.name());
            rank.check_health(&what)?;
            let is_over = rank.patience.is_over(lock(groups).since);
            return if is_over { Err(rank.timed_out(&what)) } else { Ok(false) };
        }
        let mut groups = lock(groups);
        groups.pending.pop_front();
        groups.since = Instant::now();
        if let End::Own(event) = end {
            groups.spare.push(event);
        }
    }
    Ok(true)
}
