//! One piece of work, done in several ways.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Something that takes the measurements.
pub trait Judge {
    /// Times every entrant.
    fn contest(&mut self, contest: Contest<'_>) -> Result<()>;

    /// Takes note of a figure that has no peer, and that should be at most `limit`.
    fn figure(&mut self, work: &str, value: f64, limit: f64, unit: &str);
}

/// The first entrant is streamexec, and the target is set against the second.
#[derive(Debug)]
pub struct Contest<'a> {
    /// What is done.
    pub work: String,
    /// How many times one run of an entrant does it.
    pub repeats: u32,
    /// How many runs of each entrant give a steady median.
    pub rounds: usize,
    /// The bytes that doing it once moves, where speed is best told as a rate.
    pub bytes: Option<usize>,
    /// What streamexec must reach.
    pub target: Target,
    /// Who does it.
    pub entrants: Vec<Entrant<'a>>,
}

/// A bound on streamexec's time, relative to its peer's.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// At most this multiple of the peer's time.
    Time(f64),
    /// At least this multiple of the peer's speed.
    Speed(f64),
}

/// One way to do the work.
pub struct Entrant<'a> {
    /// Who it is.
    pub name: &'static str,
    /// Does one run, and gives the time of the part that counts.
    pub run: Box<dyn FnMut() -> Result<Duration> + 'a>,
}

impl<'a> Entrant<'a> {
    pub(crate) fn new(name: &'static str, run: impl FnMut() -> Result<Duration> + 'a) -> Self {
        Self { name, run: Box::new(run) }
    }
}

impl std::fmt::Debug for Entrant<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The time of `repeats` calls.
#[inline]
pub(crate) fn time(repeats: u32, mut call: impl FnMut() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    for _ in 0..repeats {
        call()?;
    }
    Ok(start.elapsed())
}
