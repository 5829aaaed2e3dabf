//! Another library's work that is queued anew at every run.

use std::fmt;

use crate::contract::RawDevice;
use crate::driver::Driver;
use crate::value::RawStream;
use crate::{Error, ErrorKind, Result, unwind};

/// Another library's work, such as a collective, that is enqueued anew at every run of a graph or
/// an executable, between the graphs of the steps around it. Unlike
/// [`Stream::foreign`](crate::Stream::foreign), it therefore works on every backend, and sees each
/// run's addresses.
///
/// Its `Debug` text goes into an executable's fingerprint, so that text must be the same in every
/// process.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use gpu_core::backend::{DevicePtr, Pattern, RawDevice, RawStream};
///
/// /// Sets one byte.
/// #[derive(Debug)]
/// struct Set(u8);
///
/// impl gpu_core::graph::Call for Set {
///     fn name(&self) -> &str {
///         "set"
///     }
///
///     unsafe fn queue(&self, on: &dyn RawDevice, stream: RawStream, args: &[u64]) -> gpu_core::Result<()> {
///         // SAFETY: the first argument is the address of a byte that outlives the fill.
///         unsafe { on.fill(stream, DevicePtr(args[0]), Pattern::U8(self.0), 1) }
///     }
/// }
///
/// let mut flag = stream.alloc::<u8>(1)?;
/// // SAFETY: it writes only the byte that is passed.
/// unsafe { stream.call(Set(7), (&mut flag,)) }?;
/// assert_eq!(stream.download(&flag)?, [7]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Call: fmt::Debug + Send + Sync + 'static {
    /// A one-word name for traces and errors, such as `all_reduce`.
    fn name(&self) -> &str;

    /// Whether the work is only kernels, copies and fills that a stream capture can take, and waits
    /// for nothing else. It then becomes a node of a graph: `queue` is called in a capture, and
    /// again only when an argument changes. The graph can run on several streams at once, so the
    /// work must write no memory but its arguments.
    fn is_capturable(&self) -> bool {
        false
    }

    /// Enqueues the work. `args` holds the values of the arguments, each starting at a whole word.
    ///
    /// The device's context is current and the stream is locked, so the method must use only the
    /// raw handles. The runtime may drop `self` before the work has run.
    ///
    /// # Errors
    /// The library's error, which the run returns.
    ///
    /// # Safety
    /// The driver may be called, and the memory among the arguments stays valid and ordered until
    /// the stream has completed the work.
    unsafe fn queue(&self, device: &dyn RawDevice, stream: RawStream, args: &[u64]) -> Result<()>;
}

/// Has the call enqueue its work. A panic becomes an error, because the stream must still count
/// whatever was enqueued.
///
/// # Safety
/// As for [`Call::queue`], on a stream of this driver.
pub(super) unsafe fn make(
    call: &dyn Call,
    driver: &Driver,
    stream: RawStream,
    args: &[u64],
) -> Result<()> {
    // SAFETY: the driver may be called, and the caller keeps the arguments' memory valid and ordered.
    let outcome = driver.run_foreign(|| unsafe { call.queue(driver.raw(), stream, args) });
    outcome.unwrap_or_else(|panic| {
        unwind::discard(panic);
        let name = unwind::contain(|| format!("{call:?}")).unwrap_or_else(|| "a call".into());
        Err(Error::new(ErrorKind::Other, format!("{name} panicked")))
    })
}
