//! Another library's work that is queued anew at every run.

use std::fmt;
use std::sync::Arc;

use super::Step;
use crate::contract::RawDevice;
use crate::driver::Driver;
use crate::trace::{Span, Work};
use crate::value::RawStream;
use crate::{Args, Error, ErrorKind, Result, Stream, unwind};

/// Another library's work, such as a collective, that a capture or an executable calls for at every
/// run, between the graphs of the steps around it. Unlike [`Stream::foreign`], it thus works on
/// every backend, and on each run's addresses.
///
/// Its `Debug` text stands for it in an executable's fingerprint, so it is the same in every process.
pub trait Call: fmt::Debug + Send + Sync + 'static {
    /// One word for it.
    fn name(&self) -> &str;

    /// Queues the work. `args` has the values of the arguments, each starting at a whole word.
    ///
    /// The device is current, and the stream and the arguments' memory are locked, so it uses only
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

/// Calls.
impl Stream {
    /// Queues a call's work, ordered by the memory among `args` as a launch is.
    ///
    /// # Safety
    /// The work is sound with these arguments, as [`launch`](Self::launch) asks of a kernel.
    pub unsafe fn call<'a>(&self, call: impl Call, args: impl Args<'a>) -> Result<()> {
        args.with_list(|args| {
            self.admit_arguments(args)?;
            if let Some(recording) = self.recording() {
                return recording.add(Some(Step::call(self.device(), Arc::new(call), args)?));
            }
            let timeline = self.timeline()?;
            let _span = Span::on(self, || Work::Foreign);
            timeline.end().record()?;
            let mut outcome = Ok(());
            // A call that fails may have queued a part, and so is counted.
            timeline.submit(args.touches(), |_, on| {
                // SAFETY: the caller's promise, and `submit` orders and keeps the memory.
                outcome = unsafe { make(&call, &timeline.driver, on, &args.words) };
                Ok(())
            })?;
            outcome
        })
    }
}
