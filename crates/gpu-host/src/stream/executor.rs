//! Carries out a device's tasks, until one of them fails.

use std::sync::{Arc, OnceLock, RwLock};
use std::time::Instant;

use gpu_core::backend::RawCallback;
use gpu_core::{Error, Result};

use super::Point;
use crate::check::Ledger;
use crate::memory::{Fill, Transfer};
use crate::run::Launch;
use crate::unpoisoned;
use crate::workers::Workers;

pub(crate) enum Task {
    Work(Work),
    Wait(Point),
    NoteTime(Arc<OnceLock<Instant>>),
    Callback(RawCallback),
}

/// A task that touches memory. None starts after a fault.
pub(crate) enum Work {
    Transfer(Transfer),
    Fill(Fill),
    Launch(Launch),
}

pub(crate) struct Executor {
    workers: Workers,
    /// A checking device has one.
    pub(crate) ledger: Option<Arc<Ledger>>,
    fault: Arc<OnceLock<Error>>,
    /// Held for reading by all work that is running.
    running: RwLock<()>,
}

impl Executor {
    pub(crate) fn new(threads: usize, is_checked: bool) -> Self {
        let (workers, ledger) = (Workers::new(threads), is_checked.then(Arc::default));
        Self { workers, ledger, fault: Arc::default(), running: RwLock::default() }
    }

    /// Gives the first fault. Whoever learns of it may free any memory, so it first waits for
    /// what other streams were running to stop.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(fault) = self.fault.get() else { return Ok(()) };
        drop(self.running.write());
        Err(fault.clone())
    }

    /// Runs code that touches the device's memory, which may be freed once there is a fault.
    pub(crate) fn unless_faulted<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let _running = unpoisoned(self.running.read());
        self.fault.get().is_none().then(work)
    }

    /// # Safety
    /// All that the task touches is valid, and running it is sound.
    pub(super) unsafe fn execute(&self, task: Task) {
        match task {
            Task::Wait(point) => point.wait(),
            Task::NoteTime(time) => drop(time.set(Instant::now())),
            Task::Callback(callback) => callback(self.check()),
            Task::Work(work) => {
                // SAFETY: the caller keeps the work's memory valid, and vouches for its kernel.
                self.unless_faulted(|| unsafe {
                    match work {
                        Work::Transfer(transfer) => {
                            self.ledger.iter().for_each(|ledger| ledger.note_transfer(&transfer));
                            transfer.run(&self.workers);
                        }
                        Work::Fill(fill) => {
                            self.ledger.iter().for_each(|ledger| ledger.note_fill(&fill));
                            fill.run(&self.workers);
                        }
                        Work::Launch(launch) => launch.run(&self.workers, &self.fault),
                    }
                });
            }
        }
    }
}
