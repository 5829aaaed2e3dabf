//! The thread that ends a communicator: when a rank is lost, or once nothing uses it.
//!
//! NCCL's kernels wait for other ranks for ever, and only an abort makes them return.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use gpu_core::backend::{RawDevice, RawEvent, RawStream};
use gpu_core::{Error, ErrorKind, Result};

use super::Rank;
use super::exit::{self, Hold};
use crate::lock;
use crate::operation::Kind;

const PAUSE: Duration = Duration::from_millis(20);

/// Dropping it tells the thread to end the communicator, once its groups have passed.
pub(super) struct Watch(Arc<Mutex<Groups>>, u32);

impl Drop for Watch {
    fn drop(&mut self) {
        // In a forked child there is no thread, and the lock may be held for ever.
        if self.1 == std::process::id() {
            exit::hook();
            lock(&self.0).closing = Hold::unless_exiting();
        }
    }
}

struct Groups {
    is_timed: bool,
    /// The end of each that has not been seen to pass, the oldest first.
    pending: VecDeque<(RawEvent, Kind)>,
    /// When the oldest came to be that.
    since: Instant,
    spare: Vec<RawEvent>,
    /// Set once nothing can queue more.
    closing: Option<Hold>,
}

impl Watch {
    pub(super) fn start(rank: &Arc<Rank>) -> Result<Self> {
        let (is_timed, (pending, spare)) = (rank.patience.0.is_some(), Default::default());
        let groups = Arc::new(Mutex::new(Groups {
            is_timed,
            pending,
            since: Instant::now(),
            spare,
            closing: None,
        }));
        let (watch, own) = (Self(Arc::clone(&groups), std::process::id()), Arc::clone(rank));
        exit::hook();
        builder().spawn(move || serve(&own, &groups)).map(|_| watch).map_err(|error| {
            rank.abort(&mut lock(&rank.handle));
            Error::new(ErrorKind::Other, format!("cannot start a communicator's thread: {error}"))
        })
    }

    /// Notes that a group has been queued.
    ///
    /// # Safety
    /// The stream is open and of the communicator's device, whose driver may be called.
    pub(super) unsafe fn follow(
        &self,
        raw: &dyn RawDevice,
        on: RawStream,
        kind: Kind,
    ) -> Result<()> {
        let spare = match &mut *lock(&self.0) {
            Groups { is_timed: false, .. } => return Ok(()),
            groups => groups.spare.pop(),
        };
        // SAFETY: the caller's promise, and no other thread has the event.
        let event = unsafe {
            let event = spare.map_or_else(|| raw.create_event(false), Ok)?;
            raw.record_event(on, event).map(|()| event)?
        };
        let mut groups = lock(&self.0);
        if groups.pending.is_empty() {
            groups.since = Instant::now();
        }
        groups.pending.push_back((event, kind));
        Ok(())
    }
}

/// Aborts in the background.
pub(super) fn abandon(rank: &Arc<Rank>) {
    exit::hook();
    let (rank, hold) = (Arc::clone(rank), Hold::unless_exiting());
    drop(builder().spawn(move || hold.map(|_hold| rank.abort(&mut lock(&rank.handle))).is_some()));
}

fn builder() -> thread::Builder {
    thread::Builder::new().name("gpu-collectives".into())
}

fn serve(rank: &Rank, groups: &Mutex<Groups>) {
    loop {
        thread::sleep(PAUSE);
        let Some(_hold) = Hold::unless_exiting() else { return };
        let turn = |raw: &dyn RawDevice| {
            let is_dropped = lock(groups).closing.is_some();
            let is_idle =
                look(rank, raw, groups).map_err(|it| rank.fail(&mut lock(&rank.handle), it))?;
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
            Err(cause) => return drop(rank.fail(&mut lock(&rank.handle), cause)),
        }
    }
}

/// Whether every group has passed. An error is a lost rank.
fn look(rank: &Rank, raw: &dyn RawDevice, groups: &Mutex<Groups>) -> Result<bool> {
    let oldest = || lock(groups).pending.front().copied();
    while let Some((event, kind)) = oldest() {
        // SAFETY: the event is this device's, and stays pending until this thread says otherwise.
        if !unsafe { raw.query_event(event) }? {
            // A thread that has the lock is looking itself.
            if let Ok(Some(handle)) = rank.handle.try_lock().as_deref() {
                rank.state(handle, &format!("in `{}`", kind.name()))?;
            }
            return match rank.patience.is_over(lock(groups).since) {
                true => Err(rank.patience.run_out(format!("the other ranks in `{}`", kind.name()))),
                false => Ok(false),
            };
        }
        let mut groups = lock(groups);
        groups.pending.pop_front();
        groups.spare.push(event);
        groups.since = Instant::now();
    }
    Ok(true)
}
