//! Waiting in async code, on any executor.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytemuck::Pod;

use crate::memory::host_vec;
use crate::order::Completion;
use crate::{Event, Result, Slice, Stream, transfer};

/// A future that resolves once enqueued work has finished or failed. It comes from
/// [`Stream::finished`], or from awaiting an [`Event`], and works on any executor.
///
/// Polling it never blocks, and it holds up no work. One thread for each device wakes all such
/// futures. Dropping it cancels nothing.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// # use std::task::{Context, Poll, Waker};
/// let _zeros = stream.zeros::<f32>(1024)?;
/// let finished: gpu_core::Passing = stream.finished();
/// stream.synchronize()?;
/// let poll = std::pin::pin!(finished).poll(&mut Context::from_waker(Waker::noop()));
/// assert!(matches!(poll, Poll::Ready(Ok(()))));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[must_use = "a future does nothing unless it is awaited"]
#[doc(alias = "CompletionFuture")]
pub struct Passing {
    completion: Result<Option<Completion>>,
}

impl Future for Passing {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match &mut self.get_mut().completion {
            Ok(Some(completion)) => completion.poll(context.waker()),
            Ok(None) => Poll::Ready(Ok(())),
            Err(error) => Poll::Ready(Err(error.clone())),
        }
    }
}

impl fmt::Debug for Passing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passing").finish_non_exhaustive()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Passing;

    fn into_future(self) -> Passing {
        Passing { completion: Ok(self.0.map(Completion::new)) }
    }
}

/// Futures. The work is queued by the call, not by the first poll.
impl Stream {
    /// A future that resolves once all the work enqueued so far has finished. It is the async form
    /// of [`synchronize`](Self::synchronize).
    ///
    /// ```
    /// async fn clear(stream: &gpu_core::Stream) -> gpu_core::Result<gpu_core::Buffer<f32>> {
    ///     let zeros = stream.zeros(1024)?;
    ///     stream.finished().await?;
    ///     Ok(zeros)
    /// }
    /// ```
    pub fn finished(&self) -> Passing {
        self.record().map_or_else(|error| Passing { completion: Err(error) }, Event::into_future)
    }

    /// Enqueues a download, and returns a future for the elements. The future borrows nothing, so
    /// the buffer can be dropped or written at once.
    ///
    /// # Errors
    /// The future gives the errors of [`download`](Self::download).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// # use std::task::{Context, Poll, Waker};
    /// let mut future = stream.download_async(&stream.upload(&[1, 2])?);
    /// // An executor would await it. Here it is polled once, after the work has finished.
    /// stream.synchronize()?;
    /// let poll = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    /// assert!(matches!(poll, Poll::Ready(Ok(elements)) if elements == [1, 2]));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn download_async<'a, T: Pod + Send + Sync>(
        &self,
        from: impl Into<Slice<'a, T>>,
    ) -> Pin<Box<dyn Future<Output = Result<Vec<T>>> + Send>> {
        let (pinned, finished) = (self.download_pinned(from), self.finished());
        Box::pin(async move {
            let pinned = pinned?;
            finished.await?;
            let (elements, mut vector) = (pinned.read()?, host_vec::<T>(pinned.len())?);
            let bytes = bytemuck::cast_slice::<T, u8>(elements);
            // SAFETY: the vector has room for that many bytes, and the copy initialises all of them.
            unsafe {
                let room = std::slice::from_raw_parts_mut(vector.as_mut_ptr().cast(), bytes.len());
                transfer::copy_on_host(pinned.device(), room, bytes);
                vector.set_len(elements.len());
            }
            Ok(vector)
        })
    }
}
