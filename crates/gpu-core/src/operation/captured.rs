//! Another library's work, as the driver has captured it.

use std::sync::Arc;

use super::Call;
use crate::contract::{Captured, RawDevice, RawGraphs};
use crate::order::{Context, Release, Timeline};
use crate::sync::Mutex;
use crate::value::{RawGraph, RawInstance, RawStream};
use crate::{Error, Result};

pub(crate) struct CapturedGraph {
    context: Arc<Context>,
    pub(super) graph: RawGraph,
    /// A graph that cannot be a node of another has one instance, whose launches the driver runs
    /// one after another.
    instance: Option<Mutex<RawInstance>>,
}

impl CapturedGraph {
    /// Takes over a graph, and returns `None` if it is empty.
    ///
    /// # Safety
    /// `graphs` is this context's and has captured the graph, and the driver may be called.
    pub(crate) unsafe fn new(
        context: &Arc<Context>,
        graphs: &dyn RawGraphs,
        graph: RawGraph,
    ) -> Result<Option<Arc<Self>>> {
        let mut new = Self { context: Arc::clone(context), graph, instance: None };
        // SAFETY: the graph is from a capture, and is instantiated only if it has nodes.
        unsafe {
            match graphs.inspect_capture(graph)? {
                Captured::Nothing => return Ok(None),
                Captured::Embeddable => {}
                Captured::Standalone => new.instance = Some(Mutex::new(graphs.instantiate(graph)?)),
            }
        }
        Ok(Some(Arc::new(new)))
    }

    /// Captures a call's work on a stream of its own, as a graph that can be a node.
    ///
    /// # Safety
    /// The call could be enqueued with these arguments, and the driver may be called.
    pub(super) unsafe fn of_call(
        context: &Arc<Context>,
        call: &dyn Call,
        args: &[u64],
    ) -> Result<Arc<Self>> {
        let refusal = || Error::unsupported(format!("`{}` as a node of a graph", call.name()));
        let (graphs, timeline) =
            (context.raw().graphs().ok_or_else(refusal)?, Timeline::open(context, 0)?);
        let (on, _turn) = (timeline.raw(), context.reclaimer.captures.begin());
        // SAFETY: nothing else has the stream, the capture ends on this thread, and no work runs.
        let captured = unsafe {
            graphs.begin_capture(on).and_then(|()| {
                let queued = super::call::make(call, context, on, args);
                let graph = graphs.end_capture(on).and_then(|it| Self::new(context, graphs, it));
                queued.and(graph)
            })
        };
        timeline.close();
        captured?.filter(|it| it.is_embeddable()).ok_or_else(refusal)
    }

    pub(super) fn is_embeddable(&self) -> bool {
        self.instance.is_none()
    }

    /// # Safety
    /// As for [`RawGraphs::launch_graph`], on a stream of the graph's device.
    pub(super) unsafe fn launch(&self, raw: &dyn RawDevice, on: RawStream) -> Result<()> {
        let (Some(graphs), Some(instance)) = (raw.graphs(), &self.instance) else {
            return Err(Error::unsupported("foreign work outside a graph"));
        };
        // SAFETY: the caller vouches for the work, and the lock keeps other threads off the instance.
        unsafe { graphs.launch_graph(on, *instance.lock()) }
    }
}

impl Drop for CapturedGraph {
    fn drop(&mut self) {
        let (graph, instance) = (self.graph, self.instance.as_mut().map(|it| *it.get_mut()));
        let is_launched = instance.is_some() && !self.context.is_forked();
        let after = if is_launched { self.context.queued_work() } else { Default::default() };
        self.context.release_after(after, Release::HANDLE, move |raw| {
            let Some(graphs) = raw.graphs() else { return Ok(()) };
            // SAFETY: the instance's launches have ended, and a graph that embeds this one has a copy.
            unsafe {
                let destroyed = instance.map_or(Ok(()), |it| graphs.destroy_instance(it));
                destroyed.and(graphs.destroy_graph(graph))
            }
        });
    }
}
