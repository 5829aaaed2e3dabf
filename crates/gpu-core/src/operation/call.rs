//! Another library's work that is queued anew at every run.

use std::fmt;

use crate::contract::RawDevice;
use crate::driver::Driver;
use crate::value::RawStream;
use crate::{Error, ErrorKind, Result, unwind};

/// Another library's work, such as a collective, that a capture or an executable calls for at every
/// run, between the graphs of the steps around it. Unlike [`Stream::foreign`](crate::Stream::foreign), it thus works on
/// every backend, and on each run's addresses.
///
/// Its `Debug` text stands for it in an executable's fingerprint, so it is the same in every process.
pub trait Call: fmt::Debug + Send + Sync + 'static {
    /// One word for it.
    fn name(&self) -> &str;

    /// Queues the work. `args` has the values of the arguments, each starting at a whole word.
    ///
    /// The device is current, and the stream is locked, so it uses only
    /// the raw handles. The runtime may drop `self` before the work has run.
    ///
    /// # Safety
    /// The driver may be called, and the memory among the arguments stays valid and in order until
    /// the stream has passed the work.
    unsafe fn queue(&self, device: &dyn RawDevice, stream: RawStream, args: &[u64]) -> Result<()>;
}

/// It never unwinds, since the caller has yet to count the work.
///
/// # Safety
/// As for [`Call::queue`], on a stream of this driver.
pub(super) unsafe fn make(
    call: &dyn Call,
    driver: &Driver,
    stream: RawStream,
    args: &[u64],
) -> Result<()> {
    // SAFETY: the caller's promise.
    let outcome = driver.run_foreign(|| unsafe { call.queue(driver.raw(), stream, args) });
    outcome.unwrap_or_else(|panic| {
        unwind::discard(panic);
        let name = unwind::contain(|| format!("{call:?}")).unwrap_or_else(|| "a call".into());
        Err(Error::new(ErrorKind::Other, format!("{name} panicked")))
    })
}
