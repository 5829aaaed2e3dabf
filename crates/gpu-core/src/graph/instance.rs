//! A template as a graph of the backend's, with the values that it was last given.

use std::sync::Arc;

use crate::Result;
use crate::contract::RawGraphs;
use crate::operation::Node;
use crate::order::{Context, Position, Positions, Release};
use crate::value::{RawGraph, RawInstance, RawNode};

pub(super) struct Instance {
    context: Arc<Context>,
    graph: RawGraph,
    pub(super) raw: Option<RawInstance>,
    nodes: Vec<RawNode>,
    slots: Vec<u64>,
    /// Its latest launch. It goes to another stream only once that has passed.
    pub(super) last: Option<Position>,
}

impl Instance {
    /// # Safety
    /// `graphs` is this driver's, which may be called. There is a node, and the work of each could
    /// be queued with these values.
    pub(super) unsafe fn new(
        context: &Arc<Context>,
        graphs: &dyn RawGraphs,
        nodes: &[Node],
        slots: &[u64],
    ) -> Result<Self> {
        // SAFETY: each node's work could be enqueued now, and it depends on distinct, earlier nodes.
        unsafe {
            let (context, graph, slots) =
                (Arc::clone(context), graphs.create_graph()?, slots.into());
            let mut new = Self { context, graph, raw: None, nodes: Vec::new(), slots, last: None };
            for Node { step, after } in nodes {
                let after: Vec<_> = after.iter().map(|&index| new.nodes[index]).collect();
                let node = step.with_node(&new.slots, |work| graphs.add_node(graph, work, &after));
                new.nodes.push(node?);
            }
            new.raw = Some(graphs.instantiate(graph)?);
            Ok(new)
        }
    }

    /// Updates the nodes that have a placeholder whose value has changed. After a failure the instance is
    /// fit only to be dropped.
    ///
    /// # Safety
    /// As for [`new`](Self::new), with the same nodes.
    #[inline]
    pub(super) unsafe fn rebind(
        &mut self,
        graphs: &dyn RawGraphs,
        nodes: &[Node],
        slots: &[u64],
    ) -> Result<()> {
        let Some(raw) = self.raw.filter(|_| self.slots != slots) else { return Ok(()) };
        for (Node { step, .. }, &node) in nodes.iter().zip(&self.nodes) {
            if step.holes().any(|hole| self.slots[hole.slot as usize] != slots[hole.slot as usize])
            {
                // SAFETY: the node is this instance's, and only its placeholders' values differ.
                step.with_node(slots, |work| unsafe { graphs.update_node(raw, node, work) })?;
            }
        }
        self.slots.copy_from_slice(slots);
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let (graph, instance) = (self.graph, self.raw);
        let after = self.last.take().map_or_else(Positions::default, Positions::from);
        self.context.release_after(after, Release::HANDLE, move |raw| {
            let Some(graphs) = raw.graphs() else { return Ok(()) };
            // SAFETY: both are this value's, and its launches have ended.
            unsafe {
                let destroyed = instance.map_or(Ok(()), |raw| graphs.destroy_instance(raw));
                destroyed.and(graphs.destroy_graph(graph))
            }
        });
    }
}
