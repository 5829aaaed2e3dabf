//! Waiting in async code, on any executor.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytemuck::Pod;

use crate::sync::Mutex;
use crate::{Event, Result, Slice, Stream};

/// Resolves once queued work has finished, or has failed.
///
/// It is woken by a host callback on a stream of its own, so nothing spins and no work is held up.
/// Dropping it cancels nothing.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Passing {
    event: Result<Event>,
    signal: Option<Arc<Mutex<Signal>>>,
}

#[derive(Debug)]
enum Signal {
    Awaited(Waker),
    Given,
}

/// It signals when dropped, since after a fault that is all that happens to a callback.
struct Alarm(Arc<Mutex<Signal>>);

impl Drop for Alarm {
    fn drop(&mut self) {
        let before = std::mem::replace(&mut *self.0.lock(), Signal::Given);
        if let Signal::Awaited(waker) = before {
            waker.wake();
        }
    }
}

impl Passing {
    fn is_over(&mut self, waker: &Waker) -> Result<bool> {
        let event = self.event.as_ref().map_err(Clone::clone)?;
        let Some(point) = &event.0 else { return Ok(true) };
        point.timeline.driver.check()?;
        if let Some(signal) = &self.signal {
            if let Signal::Awaited(known) = &mut *signal.lock() {
                known.clone_from(waker);
                return Ok(false);
            }
            return point.wait().map(|()| true);
        }
        if point.poll()? {
            return Ok(true);
        }
        let signal = Arc::new(Mutex::new(Signal::Awaited(waker.clone())));
        let alarm = Alarm(Arc::clone(&signal));
        super::callback::after(point, move || drop(alarm))?;
        self.signal = Some(signal);
        Ok(false)
    }
}

impl Future for Passing {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match self.get_mut().is_over(context.waker()) {
            Ok(false) => Poll::Pending,
            outcome => Poll::Ready(outcome.map(drop)),
        }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Passing;

    fn into_future(self) -> Passing {
        Passing { event: Ok(self), signal: None }
    }
}

/// Futures. The work is queued by the call, not by the first poll.
impl Stream {
    /// Resolves once all the work that is queued so far has finished.
    pub fn finished(&self) -> Passing {
        Passing { event: self.record(), signal: None }
    }

    /// Queues a download, and resolves to the elements.
    pub fn download_async<'a, T: Pod + Send + Sync>(
        &self,
        from: impl Into<Slice<'a, T>>,
    ) -> Pin<Box<dyn Future<Output = Result<Vec<T>>> + Send>> {
        let (pinned, finished) = (self.download_pinned(from), self.finished());
        Box::pin(async move {
            let pinned = pinned?;
            finished.await?;
            Ok(pinned.into_vec()?)
        })
    }
}
