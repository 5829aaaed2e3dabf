//! Releases resources in the background, once the work that uses them has ended.
//!
//! No `Drop` in this crate calls a driver: freeing can wait for the device, and is forbidden inside
//! a callback. Each hands a job to the reclaimer, whose thread exists only while there are jobs.
//!
//! Some releases stall the whole device until its kernels end. Those are put off until the device
//! is idle, or until memory runs short.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use super::captures::Captures;
use super::{Context, Position, Positions};
use crate::driver::process;
use crate::sync::Mutex;
use crate::unwind;

const FIRST_PAUSE: Duration = Duration::from_micros(100);
/// The longest pause between two looks at unfinished work, and how long an idle thread lingers.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// How much memory can wait for an idle device. Beyond this it is released in spite of the stall,
/// or a device that is never idle would hold it for ever.
const MAX_DEFERRED_BYTES: usize = 1 << 30;

/// What a job gives back, which makes it worth waiting for when that runs out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frees {
    DeviceMemory,
    HostMemory,
    Other,
}

/// What kind of job a release is.
#[derive(Clone, Copy)]
pub(crate) struct Release {
    pub(super) frees: Frees,
    pub(super) stalling_bytes: Option<usize>,
}

impl Release {
    /// The release of a stream, an event, a graph or another library's handle.
    pub(crate) const HANDLE: Self = Self::prompt(Frees::Other);

    /// A release that runs as soon as its work has ended.
    pub(crate) const fn prompt(frees: Frees) -> Self {
        Self { frees, stalling_bytes: None }
    }

    /// A release of about `bytes` by a call that stalls some drivers.
    pub(crate) const fn stalling(frees: Frees, bytes: usize) -> Self {
        Self { frees, stalling_bytes: Some(bytes) }
    }
}

struct Job {
    /// The work that has yet to be seen to end.
    after: Positions,
    frees: Frees,
    /// For a release that stalls: its device, and the bytes that it frees.
    stalls: Option<(Arc<Context>, usize)>,
    release: Box<dyn FnOnce() + Send>,
}

#[derive(Default)]
pub(crate) struct Reclaimer {
    pub(crate) captures: Captures,
    inbox: Mutex<Inbox>,
    arrived: Condvar,
    /// Locked for a whole sweep, so that a sweep which returns has seen earlier ones finish.
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Inbox {
    jobs: Vec<Job>,
    has_thread: bool,
}

/// A job's place among those that wait for one stream: the count that it waits for, and its arrival.
type Turn = (u64, u64);

#[derive(Default)]
struct Backlog {
    /// Each job waits for one position at a time. They are sorted by stream, count and arrival, so
    /// a sweep asks the driver once for each stream, however many jobs wait for it.
    waiting: BTreeMap<u64, BTreeMap<Turn, (Position, Job)>>,
    arrivals: u64,
    /// Jobs whose work has ended, and that wait for an idle device.
    deferred: VecDeque<Job>,
    deferred_bytes: usize,
}

impl Reclaimer {
    pub(super) fn add(
        self: &Arc<Self>,
        after: Positions,
        frees: Frees,
        stalls: Option<(Arc<Context>, usize)>,
        release: Box<dyn FnOnce() + Send>,
    ) {
        process::watch_this_thread();
        let mut inbox = self.inbox.lock();
        inbox.jobs.push(Job { after, frees, stalls, release });
        if inbox.has_thread {
            if inbox.jobs.len() == 1 {
                self.arrived.notify_one();
            }
        } else if !cfg!(all(test, loom)) {
            let reclaimer = Arc::clone(self);
            let thread = std::thread::Builder::new().name("gpu-release".into());
            // With no thread to be had, the jobs wait for the next one or for a sweep.
            inbox.has_thread = thread.spawn(move || reclaimer.work()).is_ok();
        }
    }

    /// Waits for the work that holds up the release of that kind of memory. Tells whether there was
    /// any such release to make.
    pub(crate) fn wait_for(&self, memory: Frees) -> bool {
        let (mut pending, mut has_jobs) = (Positions::default(), false);
        {
            let (backlog, inbox) = (self.backlog.lock(), self.inbox.lock());
            let waiting = backlog.waiting.values().flat_map(BTreeMap::values);
            let others = inbox.jobs.iter().chain(&backlog.deferred).map(|job| (None, job));
            let jobs = waiting.map(|(next, job)| (Some(next), job)).chain(others);
            for (next, job) in jobs.filter(|(_, job)| job.frees == memory) {
                pending.extend(job.after.iter().chain(next).cloned());
                has_jobs = true;
            }
        }
        for position in pending.iter() {
            // A failure leaves the job undone, and shows in the caller's next driver call.
            let _ = position.wait();
        }
        has_jobs
    }

    /// Runs every job that is due, unless the driver is capturing. Releases of the `urgent` kind
    /// run even if they stall the device.
    pub(crate) fn sweep(&self, urgent: Option<Frees>) {
        if let Some(_turn) = self.captures.unless_capturing() {
            self.run_due(urgent);
        }
    }

    /// Sweeps for an allocation that has run out of `memory`, and so waits for other threads'
    /// captures to end. Returns `false` if a capture has prevented it.
    pub(crate) fn sweep_to_allocate(&self, memory: Frees) -> bool {
        self.captures.after_other_threads().map(|_turn| self.run_due(Some(memory))).is_some()
    }

    fn run_due(&self, urgent: Option<Frees>) {
        let mut backlog = self.backlog.lock();
        let arrived = mem::take(&mut self.inbox.lock().jobs);
        arrived.into_iter().for_each(|job| backlog.advance(job));
        backlog.advance_waiting();
        backlog.run_deferred(urgent);
    }

    fn work(&self) {
        process::become_reclaimer();
        let mut pause = FIRST_PAUSE;
        while process::unless_exiting(|| ()) {
            self.sweep(None);
            // A stream of new jobs must not turn into a stream of queries.
            std::thread::sleep(FIRST_PAUSE);
            let is_empty = self.backlog.lock().is_empty();
            let inbox = self.inbox.lock();
            let time = if is_empty { LONGEST_PAUSE } else { pause };
            let waited = self.arrived.wait_timeout_while(inbox, time, |it| it.jobs.is_empty());
            drop(waited.unwrap_or_else(PoisonError::into_inner));

            let (backlog, mut inbox) = (self.backlog.lock(), self.inbox.lock());
            if backlog.is_empty() && inbox.jobs.is_empty() {
                inbox.has_thread = false;
                return;
            }
            pause =
                if inbox.jobs.is_empty() { (pause * 2).min(LONGEST_PAUSE) } else { FIRST_PAUSE };
        }
    }
}

impl Backlog {
    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.deferred.is_empty()
    }

    /// Moves a job on: to its next unfinished position, to the deferred ones, or to its end.
    fn advance(&mut self, mut job: Job) {
        job.after.forget_complete();
        if let Some(next) = job.after.pop() {
            self.arrivals += 1;
            let stream = self.waiting.entry(next.timeline.id).or_default();
            stream.insert((next.count, self.arrivals), (next, job));
        } else if let Some((_, bytes)) = job.stalls {
            self.deferred_bytes += bytes;
            self.deferred.push_back(job);
        } else {
            job.run();
        }
    }

    fn advance_waiting(&mut self) {
        let mut streams: Vec<u64> = self.waiting.keys().copied().collect();
        while let Some(id) = streams.pop() {
            while let Some(job) = self.take_first_if_ended(id) {
                // The job's next stream may have had its turn already.
                let unfinished = job.after.iter().rfind(|position| !position.is_complete());
                streams.extend(unfinished.map(|next| next.timeline.id));
                self.advance(job);
            }
        }
        self.waiting.retain(|_, jobs| !jobs.is_empty());
    }

    fn take_first_if_ended(&mut self, stream: u64) -> Option<Job> {
        let (first, mut has_ended) = (self.waiting.get_mut(&stream)?.first_entry()?, false);
        process::unless_exiting(|| has_ended = first.get().0.has_ended());
        has_ended.then(|| first.remove().1)
    }

    fn run_deferred(&mut self, urgent: Option<Frees>) {
        let is_overdue = self.deferred_bytes > MAX_DEFERRED_BYTES;
        if is_overdue || urgent.is_some() {
            let is_due = |job: &Job| is_overdue || Some(job.frees) == urgent;
            let due: VecDeque<_>;
            (due, self.deferred) = mem::take(&mut self.deferred).into_iter().partition(is_due);
            due.into_iter().for_each(|job| self.run_stalling(job));
        }
        // Each gets a turn of its own, so that new work waits for one release at most.
        while let Some((context, _)) = self.deferred.front().and_then(|job| job.stalls.clone()) {
            let mut has_run = false;
            let run_first = || self.deferred.pop_front().map_or((), |job| self.run_stalling(job));
            process::unless_exiting(|| has_run = context.while_idle(run_first));
            if !has_run {
                return;
            }
        }
    }

    fn run_stalling(&mut self, job: Job) {
        self.deferred_bytes -= job.stalls.as_ref().map_or(0, |(_, bytes)| *bytes);
        job.run();
    }
}

impl Job {
    /// Runs the release, or leaks it if the process is exiting.
    fn run(self) {
        let mut release = mem::ManuallyDrop::new(Some(self.release));
        // A job can run a user's allocator, whose panic must not drop the other jobs.
        process::unless_exiting(|| _ = release.take().map(unwind::contain));
    }
}
