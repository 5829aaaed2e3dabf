//! The settings of a run, and the times that it can report.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gpu_core::{Allocator, Result, Timing};

use crate::{Queue, invalid};

/// The settings of a run. A `&stream` converts to the default settings on that stream.
///
/// ```
/// use gpu_exec::{Executable, Recorder, RunOptions};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let (batch, out) = (recorder.prefetched::<f32>([4]), recorder.array::<f32>([4]));
/// recorder.copy(out, batch)?;
/// let program = recorder.finish(batch, out, &[])?;
///
/// // The upload runs on its own stream, so it can overlap with earlier runs.
/// let (compute, uploads) = (device.stream()?, device.stream()?);
/// let batch = device.pinned_from(&[2.0f32; 4])?;
/// let [out] = program.run(RunOptions::new(&compute).transfer(&uploads), &batch)?.unpack()?;
/// assert_eq!(compute.download(out.read::<f32>()?)?, [2.0; 4]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[non_exhaustive]
pub struct RunOptions<'a, Q> {
    /// Where the run is queued.
    pub queue: &'a Q,
    /// Where prefetches and tuple tables are queued.
    pub transfer: &'a Q,
    /// Where outputs and temporaries come from, if not from the device's own allocator.
    pub allocator: Option<Arc<dyn Allocator>>,
    /// Receives the run's timings.
    pub profile: Option<&'a mut Profile>,
}

impl<'a, Q> RunOptions<'a, Q> {
    /// Settings that put all of the run's work on `queue`.
    pub fn new(queue: &'a Q) -> Self {
        Self { queue, transfer: queue, allocator: None, profile: None }
    }

    /// Moves prefetches and tuple tables to another queue of the same device, so that they can
    /// overlap with earlier runs.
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

/// Device timings of a run and of each of its steps. Reading them waits for that run.
///
/// ```
/// use gpu_exec::{Executable, Profile, Recorder, RunOptions};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let out = recorder.array([1024]);
/// recorder.fill(out, 1u32)?;
/// let (program, stream) = (recorder.finish((), out, &[])?, device.stream()?);
///
/// let mut profile = Profile::default();
/// program.run(RunOptions::new(&stream).profile(&mut profile), ())?;
/// let steps = profile.steps()?;
/// assert!(steps.len() == 1 && steps[0].1 <= profile.total()?);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Profile {
    total: Option<Timing>,
    steps: Vec<(String, Timing)>,
}

impl Profile {
    /// Makes a profile from the timing of a whole run, and the name and timing of each step. This
    /// is for implementations of [`Executable`](crate::Executable).
    pub fn new(total: Timing, steps: Vec<(String, Timing)>) -> Self {
        Self { total: Some(total), steps }
    }

    /// The time of the whole run.
    ///
    /// # Errors
    /// `InvalidArgument` if no run was given this profile, or the device's error if the run failed.
    pub fn total(&self) -> Result<Duration> {
        self.total.as_ref().ok_or_else(|| invalid("no run has filled the profile"))?.elapsed()
    }

    /// The name and time of each step, in the order of recording.
    ///
    /// # Errors
    /// The device's error, if the run failed.
    pub fn steps(&self) -> Result<Vec<(&str, Duration)>> {
        self.steps.iter().map(|(name, timing)| Ok((name.as_str(), timing.elapsed()?))).collect()
    }
}
