//! Waiting for other ranks, within a timeout.

use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

use gpu_core::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience(pub(crate) Option<Duration>);

impl Patience {
    pub(crate) fn is_over(self, since: Instant) -> bool {
        self.0.is_some_and(|timeout| since.elapsed() > timeout)
    }

    /// Tries until there is an answer, or gives `None` at the timeout. Its naps add at most a
    /// hundredth to a wait, and none to a short one.
    pub(crate) fn poll<T>(
        self,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        loop {
            match attempt()? {
                None if !self.is_over(start) => {}
                answer => return Ok(answer),
            }
            match start.elapsed() / 100 {
                nap if nap < Duration::from_micros(50) => thread::yield_now(),
                nap => thread::sleep(nap.min(Duration::from_millis(1))),
            }
        }
    }

    pub(crate) fn run_out(self, whom: impl Display) -> Error {
        let timeout = self.0.unwrap_or_default();
        Error::new(ErrorKind::TimedOut, format!("timed out after {timeout:?}, waiting for {whom}"))
            .with_remedy("see whether another rank has died or is behind, or raise the timeout")
    }
}
