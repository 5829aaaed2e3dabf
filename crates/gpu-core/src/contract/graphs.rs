//! The contract for a device's graphs.

use crate::value::{
    DevicePtr, Pattern, Place, RawCondition, RawGraph, RawInstance, RawLaunch, RawNode, RawStream,
    Rows,
};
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
    /// A pitched copy, or one with an end in pinned memory, that
    /// [`RawGraphs::has_copy_node`] has accepted.
    CopyRows {
        to: Place,
        from: Place,
        rows: Rows,
    },
    /// Decides whether a loop from [`RawGraphs::add_loop`] takes another turn.
    Test(RawTest),
}

/// The test before each turn of a loop. The loop goes on if the `u32` at `flag` is not zero, or
/// with `is_negated` if it is, and fewer than `most` turns have been taken.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawTest {
    /// The loop's condition, which the test sets.
    pub condition: RawCondition,
    /// The value that decides.
    pub flag: DevicePtr,
    /// Whether zero means to go on.
    pub is_negated: bool,
    /// A `u32` in which the loop's tests may count its turns. Its first value is unspecified.
    pub turns: DevicePtr,
    /// The bound on the turns.
    pub most: u32,
    /// Whether this is the test before the loop, and not the one at the end of its body.
    pub is_first: bool,
}

/// What a graph from [`RawGraphs::end_capture`] can be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Captured {
    /// It has no nodes.
    Nothing,
    /// It can be a [node](RawWork::Graph) of other graphs.
    Embeddable,
    /// It can only be instantiated and launched by itself, as one that allocates memory can.
    Standalone,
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
    /// in the values of arguments, and could be queued now. A [`RawWork::Graph`] is a new capture
    /// of the same call, and may have other nodes, which is an error.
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

    /// Inspects a captured graph.
    ///
    /// # Safety
    /// The graph is from [`end_capture`](Self::end_capture).
    unsafe fn inspect_capture(&self, graph: RawGraph) -> Result<Captured> {
        let _ = graph;
        Ok(Captured::Embeddable)
    }

    /// Whether [`RawWork::CopyRows`] can be a node, where `on_host` tells which of the destination
    /// and the source are pinned memory. If not, the copy is enqueued between two graphs.
    fn has_copy_node(&self, rows: Rows, on_host: [bool; 2]) -> bool {
        let _ = (rows, on_host);
        false
    }

    /// Whether graphs can have loops. If not, the host reads the flag before each turn.
    fn has_loops(&self) -> bool {
        false
    }

    /// Makes the condition of a loop that will be added to `graph`. It lasts as long as the graph.
    ///
    /// # Safety
    /// The common promises.
    #[doc(alias = "cuGraphConditionalHandleCreate")]
    unsafe fn create_condition(&self, graph: RawGraph) -> Result<RawCondition> {
        let _ = graph;
        Err(Error::unsupported("a loop in a graph"))
    }

    /// Adds a node that repeats a body while the condition is set, and returns it with that body.
    /// The body is an empty graph, which `graph` owns. Its nodes are updated through `graph`'s
    /// instance.
    ///
    /// # Safety
    /// The condition was made for this graph, and has no loop yet. `test` is its first
    /// [`RawWork::Test`], and the body will end with another.
    #[doc(alias = "CU_GRAPH_COND_TYPE_WHILE")]
    unsafe fn add_loop(
        &self,
        graph: RawGraph,
        condition: RawCondition,
        test: RawNode,
    ) -> Result<(RawNode, RawGraph)> {
        let _ = (graph, condition, test);
        Err(Error::unsupported("a loop in a graph"))
    }
}
