//! A stream's bounded queue, and the thread that empties it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use gpu_core::{Error, ErrorKind, Result};

use super::{Executor, Task};
use crate::unpoisoned;
use crate::workers::thread_builder;

/// How many unfinished tasks a stream holds before a caller has to wait.
const CAPACITY: u64 = 4096;

/// How often a thread gives way before it sleeps. Waking it would cost more than a small kernel.
const POLLS: usize = 64;

#[derive(Default)]
pub(crate) struct Queue {
    /// Both counts change only under the lock.
    queued: AtomicU64,
    finished: AtomicU64,
    state: Mutex<State>,
    has_work: Condvar,
    has_advanced: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    is_asleep: bool,
    is_closed: bool,
    /// The least count of finished tasks that a sleeping thread waits for.
    awaited: Option<u64>,
}

/// The first `count` tasks of a stream. It outlives the stream.
#[derive(Clone)]
pub(crate) struct Point {
    queue: Arc<Queue>,
    count: u64,
}

impl Queue {
    pub(crate) fn start(executor: Arc<Executor>) -> Result<Arc<Self>> {
        let queue = Arc::new(Self::default());
        let served = Arc::clone(&queue);
        match thread_builder("host-stream").spawn(move || served.serve(&executor)) {
            Ok(_) => Ok(queue),
            Err(error) => Err(Error::new(
                ErrorKind::Other,
                format!("cannot start a stream's thread: {error}"),
            )),
        }
    }

    /// Ends the thread once the queue is empty.
    pub(crate) fn close(&self) {
        self.lock().is_closed = true;
        self.has_work.notify_one();
    }

    /// Queues a task, once there is room.
    ///
    /// # Safety
    /// All that the task touches stays valid until it has run, and running it is sound.
    pub(crate) unsafe fn push(&self, task: Task) {
        let mut state = self.lock();
        while self.queued() - self.finished() >= CAPACITY {
            state = self.sleep_until(state, self.queued() - CAPACITY + 1);
        }
        state.tasks.push_back(task);
        self.queued.fetch_add(1, Ordering::Release);
        if std::mem::take(&mut state.is_asleep) {
            drop(state);
            self.has_work.notify_one();
        }
    }

    pub(crate) fn end(self: &Arc<Self>) -> Point {
        Point { queue: Arc::clone(self), count: self.queued() }
    }

    fn serve(&self, executor: &Executor) {
        while let Some(task) = self.next() {
            // SAFETY: the promise made to `push`.
            unsafe { executor.execute(task) };
            let mut state = self.lock();
            let finished = self.finished.fetch_add(1, Ordering::Release) + 1;
            if state.awaited.take_if(|awaited| *awaited <= finished).is_some() {
                drop(state);
                self.has_advanced.notify_all();
            }
        }
    }

    fn next(&self) -> Option<Task> {
        poll(|| self.queued() > self.finished());
        let mut state = self.lock();
        while state.tasks.is_empty() && !state.is_closed {
            state.is_asleep = true;
            state = unpoisoned(self.has_work.wait(state));
        }
        state.tasks.pop_front()
    }

    fn sleep_until<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        count: u64,
    ) -> MutexGuard<'a, State> {
        while self.finished() < count {
            state.awaited = Some(state.awaited.map_or(count, |other| other.min(count)));
            state = unpoisoned(self.has_advanced.wait(state));
        }
        state
    }

    fn queued(&self) -> u64 {
        self.queued.load(Ordering::Acquire)
    }

    fn finished(&self) -> u64 {
        self.finished.load(Ordering::Acquire)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }
}

impl Point {
    pub(crate) fn has_passed(&self) -> bool {
        self.queue.finished() >= self.count
    }

    pub(crate) fn wait(&self) {
        if !poll(|| self.has_passed()) {
            drop(self.queue.sleep_until(self.queue.lock(), self.count));
        }
    }
}

fn poll(is_ready: impl Fn() -> bool) -> bool {
    (0..POLLS).any(|_| {
        is_ready() || {
            thread::yield_now();
            false
        }
    })
}
