//! Host code in a stream's order.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::driver::process;
use crate::order::Timeline;
use crate::sync::Mutex;
use crate::{Error, ErrorKind, Result, Stream, unwind};

/// Callbacks.
impl Stream {
    /// Enqueues a host function. It runs on another thread once the earlier work has finished, and
    /// later work waits until it returns. After a device fault it is dropped without being called.
    ///
    /// Inside it, calls into any device fail with [`ErrorKind::InCallback`], though handles can be
    /// dropped. A driver may run all callbacks on one thread, so one callback must not wait for
    /// another. A panic is caught, and the next [`synchronize`](Self::synchronize) reports it.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) on a capturing stream.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let _zeros = stream.zeros::<f32>(1024)?;
    /// stream.callback(move || sender.send("filled").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("filled"));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuLaunchHostFunc", alias = "cuStreamAddCallback", alias = "hipLaunchHostFunc")]
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        queue(self.timeline()?, Arc::clone(&self.0.panic), callback)
    }
}

/// Enqueues the callback on a timeline whose stream the caller keeps open.
fn queue(
    timeline: &Timeline,
    panic: Arc<Mutex<Option<Error>>>,
    callback: impl FnOnce() + Send + 'static,
) -> Result<()> {
    // Shared with this call, so that a callback which is refused is not dropped under a lock.
    let slot = Arc::new(Mutex::new(Some(callback)));
    let (queued, driver) = (Arc::clone(&slot), Arc::clone(&timeline.context));
    let run = Box::new(move |earlier: Result<()>| {
        process::as_callback(|| {
            let (callback, earlier) = (queued.lock().take(), driver.unless_failed(earlier));
            let call = move || callback.filter(|_| earlier.is_ok()).map(|callback| callback());
            if let Err(payload) = catch_unwind(AssertUnwindSafe(call)) {
                panic.lock().get_or_insert(describe(&*payload));
                unwind::discard(payload);
            }
        });
    });
    // SAFETY: the stream is open, and `submit_blocking` checks the rest.
    timeline.submit_blocking(|raw, on| unsafe { raw.callback(on, run) })
}

fn describe(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)");
    Error::new(ErrorKind::CallbackPanicked, format!("a host callback panicked: {text}"))
}
