//! The contract for a device's graphs.

use crate::value::{DevicePtr, Pattern, RawGraph, RawInstance, RawLaunch, RawNode, RawStream};
use crate::{Error, Result};

/// What a node does. Each kind is as the [`RawDevice`](super::RawDevice) method of its name, on
/// device memory.
///
/// ```
/// use gpu_core::backend::{DevicePtr, Pattern, RawWork};
///
/// let clear = RawWork::Fill { to: DevicePtr(512), pattern: Pattern::U32(0), count: 16 };
/// assert!(matches!(clear, RawWork::Fill { .. }));
/// ```
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those methods' parameters")]
pub enum RawWork<'a> {
    Launch(RawLaunch<'a>),
    Copy {
        to: DevicePtr,
        from: DevicePtr,
        len: usize,
    },
    Fill {
        to: DevicePtr,
        pattern: Pattern,
        count: usize,
    },
    /// All of a graph from [`RawGraphs::end_capture`].
    Graph(RawGraph),
}

/// Work that is described once and launched as a whole.
///
/// Any method may answer [`Unsupported`](crate::ErrorKind::Unsupported) while a graph is built. The
/// work is then queued step by step.
///
/// # Safety
/// As for [`RawDevice`](super::RawDevice), whose callers' promises hold here too. No two threads
/// are in calls on one graph or instance. A launch runs each node once, after those that it was
/// added after, and takes one place in its stream's order.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// // SAFETY: the graph is destroyed once, and has no instance.
/// device.with_current(|raw| unsafe {
///     let Some(graphs) = raw.graphs() else { return Ok(()) };
///     graphs.destroy_graph(graphs.create_graph()?)
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUgraph")]
pub unsafe trait RawGraphs: Sync {
    /// Makes an empty graph.
    ///
    /// # Safety
    /// The common promises.
    unsafe fn create_graph(&self) -> Result<RawGraph>;

    /// Destroys a graph and its nodes.
    ///
    /// # Safety
    /// It has no instance.
    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()>;

    /// Adds a node, and keeps no pointer into `work`.
    ///
    /// # Safety
    /// `after` has distinct nodes of this graph, and the work could be queued now.
    unsafe fn add_node(
        &self,
        graph: RawGraph,
        work: &RawWork<'_>,
        after: &[RawNode],
    ) -> Result<RawNode>;

    /// Readies a graph for launching.
    ///
    /// # Safety
    /// The graph has a node, and is not changed afterwards.
    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawInstance>;

    /// Destroys an instance.
    ///
    /// # Safety
    /// Its launches have ended.
    unsafe fn destroy_instance(&self, instance: RawInstance) -> Result<()>;

    /// Changes a node for the instance's later launches. Those that are queued stay as they were.
    ///
    /// # Safety
    /// The node is of the instance's graph. The work differs from the node's only in addresses and
    /// in the values of arguments, and could be queued now.
    unsafe fn update_node(
        &self,
        instance: RawInstance,
        node: RawNode,
        work: &RawWork<'_>,
    ) -> Result<()>;

    /// Queues all of an instance's work.
    ///
    /// # Safety
    /// As for queuing the work of each node.
    unsafe fn launch_graph(&self, stream: RawStream, instance: RawInstance) -> Result<()>;

    /// Makes the stream collect what is queued on it, in a mode that restricts no other thread.
    ///
    /// # Safety
    /// [`end_capture`](Self::end_capture) follows on this thread, and no other uses the stream.
    unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
        let _ = stream;
        Err(Error::unsupported("capturing foreign work"))
    }

    /// Gives what the stream has collected. The capture ends even if this fails.
    ///
    /// # Safety
    /// This thread began a capture on the stream.
    unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
        let _ = stream;
        Err(Error::unsupported("capturing foreign work"))
    }
}
