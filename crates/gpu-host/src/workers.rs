//! The threads that help a stream with a large piece of work.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

pub(crate) struct Workers {
    threads: usize,
    /// Started on first need. If the system refuses, streams do their work alone.
    helpers: OnceLock<Option<ThreadPool>>,
}

/// Claims the next piece of a job, if one is left.
pub(crate) type Pieces<'a> = &'a (dyn Fn() -> Option<Range<u64>> + Sync);

struct Job<F> {
    work: F,
    count: u64,
    least: u64,
    threads: u64,
    next: AtomicU64,
    done: AtomicU64,
    owner: Thread,
}

/// Starts threads with room for kernels, which keep their local arrays on the stack.
pub(crate) fn thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into()).stack_size(8 << 20)
}

impl Workers {
    pub(crate) fn new(threads: usize) -> Self {
        Self { threads, helpers: OnceLock::new() }
    }

    /// Calls `work` on pieces of `0..count`, which start in ascending order and, but for the last,
    /// have at least `least` items. It returns when all are done.
    ///
    /// The caller works too and waits for no helper to arrive, so a stream never stands behind
    /// another stream's long kernel.
    pub(crate) fn share<F>(&self, count: u64, least: u64, work: F)
    where
        F: Fn(Range<u64>) + Send + Sync + 'static,
    {
        self.deal(count, least, move |first, more| {
            std::iter::successors(Some(first), |_| more()).for_each(&work);
        });
    }

    /// Like [`share`](Self::share), but each thread calls `work` once, with its first piece and a way
    /// to claim more. Pieces that it leaves unclaimed are skipped.
    pub(crate) fn deal<F>(&self, count: u64, least: u64, work: F)
    where
        F: Fn(Range<u64>, Pieces<'_>) + Send + Sync + 'static,
    {
        let threads = count.div_ceil(least).min(self.threads as u64);
        let Some(helpers) = (threads > 1).then(|| self.helpers()).flatten() else {
            return work(0..count, &|| None);
        };
        let (next, done, owner) = (AtomicU64::new(0), AtomicU64::new(0), thread::current());
        let job = Arc::new(Job { work, count, least, threads, next, done, owner });
        for _ in 1..threads {
            let job = Arc::clone(&job);
            helpers.spawn(move || job.take_part());
        }
        job.take_part();
        while job.done.load(Ordering::Acquire) < count {
            thread::park();
        }
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = |helper: rayon_core::ThreadBuilder| {
            thread_builder("host-worker").spawn(|| helper.run()).map(drop)
        };
        let pool = || ThreadPoolBuilder::new().num_threads(self.threads - 1).spawn_handler(start);
        self.helpers.get_or_init(|| pool().build().ok()).as_ref()
    }
}

impl<F: Fn(Range<u64>, Pieces<'_>) + Sync> Job<F> {
    fn take_part(&self) {
        // Pieces shrink as the work runs out, so that threads end together.
        let end = |start: u64| {
            let left = self.count - start;
            start + (left / (4 * self.threads)).max(self.least).min(left)
        };
        let claimed = AtomicU64::new(0);
        let claim = || {
            let advance = |start| (start < self.count).then(|| end(start));
            let start =
                self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
            claimed.fetch_add(end(start) - start, Ordering::Relaxed);
            Some(start..end(start))
        };
        // A helper that comes too late must not start: the owner may have gone on already.
        let Some(first) = claim() else { return };
        (self.work)(first, &claim);
        while claim().is_some() {}
        let len = claimed.into_inner();
        if self.done.fetch_add(len, Ordering::Release) + len == self.count {
            self.owner.unpark();
        }
    }
}
