//! Releases resources in the background, once the work that uses them has ended.
//!
//! No `Drop` in this crate calls a driver: freeing can wait for the device, and is forbidden inside
//! a callback. Each hands a job to the janitor, whose thread exists only while there are jobs.

use std::mem;
use std::sync::{Arc, Condvar};
use std::time::Duration;

use super::captures::Captures;
use super::process;
use crate::order::Points;
use crate::sync::Mutex;
use crate::unwind;

const FIRST_PAUSE: Duration = Duration::from_micros(100);
/// The longest pause between looks at unfinished work, and how long an idle thread lingers.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Whether a job gives memory back, which makes it worth waiting for when memory runs out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frees {
    Memory,
    Other,
}

struct Job {
    after: Points,
    frees: Frees,
    release: Box<dyn FnOnce() + Send>,
}

#[derive(Default)]
pub(crate) struct Janitor {
    pub(crate) captures: Captures,
    inbox: Mutex<Inbox>,
    arrived: Condvar,
    /// Held for a whole sweep, so that a sweep which returns has seen earlier ones finish.
    sweeping: Mutex<()>,
}

#[derive(Default)]
struct Inbox {
    jobs: Vec<Job>,
    has_news: bool,
    has_thread: bool,
}

impl Janitor {
    pub(super) fn add(
        self: &Arc<Self>,
        after: Points,
        frees: Frees,
        release: Box<dyn FnOnce() + Send>,
    ) {
        let mut inbox = self.inbox.lock();
        inbox.jobs.push(Job { after, frees, release });
        inbox.has_news = true;
        if inbox.has_thread {
            self.arrived.notify_one();
        } else if !cfg!(all(test, loom)) {
            let janitor = Arc::clone(self);
            let thread = std::thread::Builder::new().name("gpu-release".into());
            // With no thread to be had, the jobs wait for the next one or for a sweep.
            inbox.has_thread = thread.spawn(move || janitor.work()).is_ok();
        }
    }

    /// Waits for the work that holds up the release of memory, and runs every job that is due.
    pub(crate) fn reclaim(&self) {
        let mut pending = Points::default();
        {
            let _sweeping = self.sweeping.lock();
            for job in self.inbox.lock().jobs.iter().filter(|job| job.frees == Frees::Memory) {
                pending.merge(job.after.clone());
            }
        }
        for point in pending.iter() {
            // A failure leaves the job undone, and shows in the caller's next driver call.
            let _ = point.wait();
        }
        self.sweep();
    }

    /// Runs every job that is due, unless the driver is capturing.
    pub(crate) fn sweep(&self) {
        let Some(_turn) = self.captures.unless_capturing() else { return };
        let _sweeping = self.sweeping.lock();
        let jobs = mem::take(&mut self.inbox.lock().jobs);
        let mut waiting = Vec::new();
        for job in jobs {
            let mut job = Some(job);
            process::unless_exiting(|| {
                if let Some(due) =
                    job.take_if(|job| job.after.iter().all(|point| point.has_ended()))
                {
                    // A job can run a user's allocator, whose panic must not drop the others.
                    unwind::contain(due.release);
                }
            });
            waiting.extend(job);
        }
        self.inbox.lock().jobs.splice(0..0, waiting);
    }

    fn work(&self) {
        let mut pause = FIRST_PAUSE;
        while process::unless_exiting(|| ()) {
            self.sweep();
            let mut inbox = self.inbox.lock();
            if !inbox.has_news {
                let time = if inbox.jobs.is_empty() { LONGEST_PAUSE } else { pause };
                inbox = self.arrived.wait_timeout(inbox, time).unwrap_or_else(|e| e.into_inner()).0;
            }
            // Another thread's sweep may hold jobs that it is about to put back.
            if inbox.jobs.is_empty() && self.sweeping.is_free() {
                inbox.has_thread = false;
                return;
            }
            let has_news = mem::take(&mut inbox.has_news);
            pause = if has_news { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        }
    }
}
