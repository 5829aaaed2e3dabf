//! The settings of a run, and the times that it can report.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gpu_core::{Allocator, Result, Timing};

use crate::{Queue, invalid};

/// Where and how to run. `&stream` converts to the plain settings.
#[non_exhaustive]
pub struct RunOptions<'a, Q> {
    /// Where the run is queued.
    pub queue: &'a Q,
    /// Where prefetches and tuple tables are queued.
    pub transfer: &'a Q,
    /// Where outputs and temporaries come from, if not from the device's own allocator.
    pub allocator: Option<Arc<dyn Allocator>>,
    /// What the run's times go to.
    pub profile: Option<&'a mut Profile>,
}

impl<'a, Q> RunOptions<'a, Q> {
    /// All on one queue.
    pub fn new(queue: &'a Q) -> Self {
        Self { queue, transfer: queue, allocator: None, profile: None }
    }

    /// Moves prefetches and tuple tables to another queue of the device, to overlap earlier runs.
    #[must_use]
    pub fn transfer(self, transfer: &'a Q) -> Self {
        Self { transfer, ..self }
    }

    /// Takes all of the run's new memory from this allocator.
    #[must_use]
    pub fn allocator(self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), ..self }
    }

    /// Times the run and each step. The steps then run one by one.
    #[must_use]
    pub fn profile(self, profile: &'a mut Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }
}

impl<'a, Q: Queue> From<&'a Q> for RunOptions<'a, Q> {
    fn from(queue: &'a Q) -> Self {
        Self::new(queue)
    }
}

impl<Q: fmt::Debug> fmt::Debug for RunOptions<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions").field("queue", self.queue).finish_non_exhaustive()
    }
}

/// The device's times for the latest run that was given it. Reading them waits for that run.
#[derive(Debug, Default)]
pub struct Profile {
    total: Option<Timing>,
    steps: Vec<(String, Timing)>,
}

impl Profile {
    /// For implementations: the timing of a whole run, and the name and timing of each step.
    pub fn new(total: Timing, steps: Vec<(String, Timing)>) -> Self {
        Self { total: Some(total), steps }
    }

    /// The time of the run.
    pub fn total(&self) -> Result<Duration> {
        self.total.as_ref().ok_or_else(|| invalid("no run has filled the profile"))?.elapsed()
    }

    /// The name and time of each step, in the order of recording.
    pub fn steps(&self) -> Result<Vec<(&str, Duration)>> {
        self.steps.iter().map(|(name, timing)| Ok((name.as_str(), timing.elapsed()?))).collect()
    }
}
