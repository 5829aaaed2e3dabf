//! Wakes futures when their work completes. One thread serves all the futures of a device, and
//! exists only while there are some.
//!
//! The thread polls events. A host callback would hold up its stream, and drivers run all
//! callbacks on one thread, so any stream's slow callback would delay every future.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Condvar, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::{Position, Timeline};
use crate::driver::process;
use crate::sync::Mutex;
use crate::{Error, ErrorKind, Result, unwind};

/// How long a future's first poll tries by itself. A small download ends within this time, and
/// waking two threads would take several times as long.
const FIRST_POLL_SPIN: Duration = Duration::from_micros(20);
/// How long the thread polls without sleeping after a future has arrived or completed.
const SPIN: Duration = Duration::from_micros(250);
/// After that it sleeps for an eighth of the time that it has waited, up to this long.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// How long the thread stays when no future is pending.
const LINGER: Duration = Duration::from_millis(50);

/// A future's place in its stream's list: its position's count, and a number of its own.
type Ticket = (u64, u64);

#[derive(Default)]
pub(super) struct Waiter {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    /// By the timeline's id. No list is empty.
    streams: HashMap<u64, (Arc<Timeline>, BTreeMap<Ticket, Waker>)>,
    tickets: u64,
    has_thread: bool,
    is_asleep: bool,
}

impl State {
    fn remove(&mut self, stream: u64, ticket: Ticket) -> Option<Waker> {
        let (_, wakers) = self.streams.get_mut(&stream)?;
        let waker = wakers.remove(&ticket);
        if wakers.is_empty() {
            self.streams.remove(&stream);
        }
        waker
    }
}

/// The state of one future that waits for a position.
pub(crate) struct Completion {
    position: Position,
    ticket: Option<Ticket>,
}

impl Completion {
    /// The position's event has been recorded.
    pub(crate) fn new(position: Position) -> Self {
        Self { position, ticket: None }
    }

    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Result<()>> {
        match self.is_complete().and_then(|done| Ok(done || self.register(waker)?)) {
            Ok(false) => Poll::Pending,
            outcome => Poll::Ready(outcome.map(drop)),
        }
    }

    fn is_complete(&self) -> Result<bool> {
        let (timeline, start) = (&self.position.timeline, Instant::now());
        if self.position.poll()? {
            return Ok(true);
        }
        // Behind other pending futures, a short wait would be in vain.
        let is_first = || !timeline.context.waiter.state.lock().streams.contains_key(&timeline.id);
        if self.ticket.is_none() && is_first() {
            while start.elapsed() < FIRST_POLL_SPIN {
                if self.position.poll()? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Has the waiter wake `waker`. It gives `false`, for a future that is still pending.
    fn register(&mut self, waker: &Waker) -> Result<bool> {
        let (timeline, waker) = (&self.position.timeline, waker.clone());
        let waiter = &timeline.context.waiter;
        let mut state = waiter.state.lock();
        if !state.has_thread {
            let (waiter, thread) = (Arc::clone(waiter), std::thread::Builder::new());
            thread.name("gpu-futures".into()).spawn(move || waiter.work()).map_err(|error| {
                let message = format!("cannot start the thread that wakes futures: {error}");
                Error::new(ErrorKind::Other, message).with_source(error)
            })?;
            state.has_thread = true;
        }
        state.tickets += 1;
        let ticket = *self.ticket.get_or_insert((self.position.count, state.tickets));
        let entry = state.streams.entry(timeline.id);
        let (_, wakers) = entry.or_insert_with(|| (Arc::clone(timeline), BTreeMap::new()));
        // Dropping a waker runs the executor's code, which must not run under the lock.
        let replaced = wakers.insert(ticket, waker);
        let is_asleep = std::mem::take(&mut state.is_asleep);
        drop((state, replaced));
        if is_asleep {
            waiter.arrived.notify_one();
        }
        Ok(false)
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let timeline = &self.position.timeline;
        if let Some(ticket) = self.ticket.filter(|_| !timeline.context.is_forked()) {
            let waker = timeline.context.waiter.state.lock().remove(timeline.id, ticket);
            drop(waker);
        }
    }
}

impl Waiter {
    fn work(&self) {
        let (mut quiet_since, mut tickets) = (Instant::now(), 0);
        loop {
            let mut has_woken = false;
            if !process::unless_exiting(|| has_woken = self.wake_completed()) {
                return;
            }
            let mut state = self.state.lock();
            if has_woken || std::mem::replace(&mut tickets, state.tickets) != state.tickets {
                quiet_since = Instant::now();
            }
            let quiet = quiet_since.elapsed();
            if quiet < SPIN {
                drop(state);
                std::thread::yield_now();
                continue;
            }
            let is_empty = state.streams.is_empty();
            if is_empty && quiet > LINGER {
                state.has_thread = false;
                return;
            }
            state.is_asleep = true;
            let time = if is_empty { LINGER } else { (quiet / 8).min(LONGEST_SLEEP) };
            let waited = self.arrived.wait_timeout(state, time);
            waited.unwrap_or_else(PoisonError::into_inner).0.is_asleep = false;
        }
    }

    /// Asks about the earliest future of each stream, and wakes those whose work has completed or
    /// failed. Each then finds its own outcome. Tells whether it woke any.
    fn wake_completed(&self) -> bool {
        let earliest = |(timeline, wakers): &(Arc<Timeline>, BTreeMap<Ticket, Waker>)| {
            wakers.first_key_value().map(|(&(count, _), _)| timeline.position(count))
        };
        let earliest: Vec<_> = self.state.lock().streams.values().filter_map(earliest).collect();
        let mut due = Vec::new();
        for position in earliest {
            let id = position.timeline.id;
            let up_to = match position.poll() {
                Ok(false) => continue,
                Ok(true) => position.timeline.completed(),
                Err(_) => u64::MAX,
            };
            let mut state = self.state.lock();
            let first = |state: &State| state.streams.get(&id)?.1.keys().next().copied();
            while let Some(ticket) = first(&state).filter(|&(count, _)| count <= up_to) {
                due.extend(state.remove(id, ticket));
            }
        }
        let has_woken = !due.is_empty();
        due.into_iter().for_each(|waker| _ = unwind::contain(|| waker.wake()));
        has_woken
    }
}
