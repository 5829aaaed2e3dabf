//! Stream capture, as users see it.

use std::fmt;
use std::sync::Arc;

use super::Template;
use crate::memory::SharedTemporaries;
use crate::order::Access;
use crate::stream::Capturing;
use crate::{ArgList, Device, Error, Result, Stream};

/// A stream that records the work that it is given, and runs none of it. To record on a stream
/// that your code already holds, use [`Stream::capture`].
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// let (mut buffer, capture) = (stream.zeros::<u8>(2)?, device.capture()?);
/// capture.stream().fill(&mut buffer, 7)?;
/// // SAFETY: no kernel was captured.
/// let graph = unsafe { capture.finish() }?;
/// assert_eq!(stream.download(&buffer)?, [0, 0]);
/// stream.replay(&graph)?;
/// assert_eq!(stream.download(&buffer)?, [7, 7]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// A capture takes launches, fills, copies within the device and to or from pinned memory,
/// uploads, allocations, foreign work and replays. An upload's data is recorded as it is now.
/// Memory that is allocated and dropped during the capture serves its later allocations.
///
/// Calls that wait for the device or run on the host are refused, and leave the capture usable:
/// downloads, callbacks, events and timers. Other streams and threads are not affected.
#[doc(alias = "cuStreamBeginCapture", alias = "hipStreamBeginCapture")]
pub struct Capture(CaptureState);

struct CaptureState {
    stream: Stream,
    capturing: Arc<Capturing>,
}

/// Captured work, which [`Stream::replay`] enqueues with one driver call. It keeps alive all the
/// memory and kernels that it uses. Clones refer to the same graph.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// let mut buffer = stream.alloc::<u8>(2)?;
/// // SAFETY: no kernel is captured.
/// let (graph, ()) = unsafe { stream.capture(|| stream.fill(&mut buffer, 7)) }?;
/// assert!(graph.to_dot().contains("fill"));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUgraphExec", alias = "CUDAGraph")]
#[derive(Clone)]
pub struct Graph(GraphState);

#[derive(Clone)]
struct GraphState {
    template: Arc<Template>,
    pool: Option<Arc<SharedTemporaries>>,
}

/// Memory from which several graphs take their temporaries, such as one graph for each batch size.
///
/// The pool is as large as its hungriest graph needs. The runtime orders its graphs' replays, so
/// that no two run at the same time, on whichever streams.
///
/// A buffer that is allocated in such a capture and outlives it is in the pool too. **It keeps its
/// values only until another graph of the pool is replayed.** So copy it out first, or allocate
/// long-lived results before the capture.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// let pool = gpu_core::GraphPool::new(&device);
/// for batch in 1..=4 {
///     // SAFETY: no kernel is captured.
///     let (graph, ()) = unsafe { pool.capture(&stream, || stream.zeros::<u8>(batch << 10).map(drop)) }?;
///     stream.replay(&graph)?;
/// }
/// assert_eq!(pool.bytes(), 4 << 10);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "graph_pool_handle")]
#[derive(Clone)]
pub struct GraphPool(Arc<SharedTemporaries>);

/// Capture.
impl Device {
    /// Begins a [`Capture`] on a new stream.
    ///
    /// # Errors
    /// As for [`stream`](Self::stream).
    pub fn capture(&self) -> Result<Capture> {
        let capturing = Capturing::new(self, None)?;
        Ok(Capture(CaptureState { stream: Stream::for_capture(&capturing), capturing }))
    }
}

impl Capture {
    /// The stream that records. Once the capture has ended, its clones refuse all work.
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }

    /// Ends the capture.
    ///
    /// # Errors
    /// Only [those of an unusable device](Device#errors-from-any-call).
    ///
    /// # Safety
    /// What was promised for each launch and each piece of foreign work holds at every replay,
    /// whatever the memory has come to hold by then.
    ///
    /// If the graph uses [`Pinned`](crate::Pinned) memory, it is never replayed while the host has
    /// that memory borrowed from `write`, nor from `read` if the graph writes it.
    #[doc(alias = "cuStreamEndCapture", alias = "cuGraphInstantiate")]
    pub unsafe fn finish(self) -> Result<Graph> {
        Graph::end(self.0.stream.device(), &self.0.capturing)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if !self.0.stream.context().is_forked() {
            drop(self.0.capturing.end());
        }
    }
}

impl Graph {
    fn end(device: &Device, capturing: &Capturing) -> Result<Self> {
        device.context().check()?;
        let recording = capturing.end()?;
        let (pool, (nodes, memory)) = (recording.pool.clone(), recording.finish());
        Ok(Self(GraphState { template: Arc::new(Template::of(device, nodes, 0, &memory)), pool }))
    }

    fn capture<T, E: From<Error>>(
        stream: &Stream,
        pool: Option<Arc<SharedTemporaries>>,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Self, T), E> {
        let capturing = Capturing::new(stream.device(), pool)?;
        let value = stream.in_scope(&capturing, work)??;
        Ok((Self::end(stream.device(), &capturing)?, value))
    }

    /// Describes the graph in Graphviz's language. Each step has its kernel's name, and each edge
    /// the memory that makes one step wait for the other.
    #[doc(alias = "cuGraphDebugDotPrint", alias = "graphviz")]
    pub fn to_dot(&self) -> String {
        self.0.template.to_dot(&|slot| format!("value {slot}"))
    }
}

impl GraphPool {
    /// Creates an empty pool. Its memory is freed with the last of its clones, graphs and buffers.
    pub fn new(device: &Device) -> Self {
        Self(Arc::new(SharedTemporaries::new(device)))
    }

    /// Like [`Stream::capture`], but the buffers that `work` allocates on the stream come from
    /// this pool.
    ///
    /// # Errors
    /// As for `Stream::capture`, and [`WrongDevice`](crate::ErrorKind::WrongDevice) for a stream
    /// of another device.
    ///
    /// # Safety
    /// As for [`Stream::capture`].
    pub unsafe fn capture<T, E: From<Error>>(
        &self,
        stream: &Stream,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Graph, T), E> {
        if *stream.device() != self.0.device {
            return Err(stream.device().wrong_device("a graph pool", &self.0.device).into());
        }
        Graph::capture(stream, Some(Arc::clone(&self.0)), work)
    }

    /// The bytes that its graphs use together.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

/// Graphs.
impl Stream {
    /// Calls `work`, and records what it enqueues on this stream or on any clone of it, instead of
    /// running that. It returns the graph with the closure's value. [`Capture`] lists what can be
    /// recorded.
    ///
    /// A library that holds the [raw stream](Self::as_raw) is recorded too, if it is called within
    /// [`foreign`](Self::foreign).
    ///
    /// Only this thread's calls are recorded. Other threads' work on the stream runs as usual,
    /// and waits to be enqueued only while this thread is inside `foreign`. If `work` fails or
    /// panics, the recording is discarded, and the stream stays usable.
    ///
    /// # Errors
    /// The closure's error, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if this
    /// thread is capturing the stream already.
    ///
    /// # Safety
    /// As for [`Capture::finish`]. If `work` calls `foreign`, no other thread uses the raw stream
    /// meanwhile, not even in a `foreign` scope of its own.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let (mut token, mut next) = (device.pinned_from(&[1u32])?, device.pinned_from(&[0u32])?);
    /// // SAFETY: no kernel is captured, and neither array is borrowed during a replay.
    /// let (graph, _state) = unsafe {
    ///     stream.capture(|| {
    ///         let mut state = stream.alloc(1)?;
    ///         stream.copy(&mut state, &token)?;
    ///         stream.copy(&mut next, &state).map(|()| state)
    ///     })
    /// }?;
    /// token.write()?[0] = 5;
    /// stream.replay(&graph)?;
    /// assert_eq!(next.read()?, [5]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuStreamBeginCapture", alias = "cudaStreamBeginCapture")]
    pub unsafe fn capture<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(Graph, T), E> {
        Graph::capture(self, None, work)
    }

    /// Enqueues a graph's work, in the order in which it was captured. It is ordered with other
    /// streams by all the memory that it uses. [`Capture`] has an example.
    ///
    /// # Errors
    /// [`WrongDevice`](crate::ErrorKind::WrongDevice) for a graph of another device, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for a [pool](GraphPool)'s graph in a capture.
    #[doc(alias = "cuGraphLaunch", alias = "hipGraphLaunch")]
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        // SAFETY: whoever ended the capture vouched for every replay, and there are no placeholders.
        // The list names the pool's memory, which the template does not keep itself.
        let run = |memory: &ArgList<'_>| unsafe { graph.0.template.run(self, &[], memory) };
        match &graph.0.pool {
            None => run(&ArgList::new()),
            Some(_) if self.is_capturing() => Err(Error::unsupported("capturing a pool's graph")),
            Some(pool) => {
                self.context().check()?;
                pool.with_spans(|spans| {
                    let mut memory = ArgList::new();
                    memory.memory.extend(spans.into_iter().map(|span| (span, Access::Write)));
                    run(&memory)
                })
            }
        }
    }
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Capture").field(&self.0.stream).finish()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let template = &self.0.template;
        write!(f, "Graph({} steps on {})", template.steps().len(), template.device().info())
    }
}

impl fmt::Debug for GraphPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphPool(on {})", self.0.device.info())
    }
}
