//! A template as a graph of the backend's, with the values that it was last given.

use std::sync::Arc;

use crate::Result;
use crate::contract::{RawGraphs, RawWork};
use crate::operation::{Node, Repeat, Step};
use crate::order::{Context, Position, Positions, Release};
use crate::value::{RawCondition, RawGraph, RawInstance, RawNode};

pub(super) struct Instance {
    context: Arc<Context>,
    graph: RawGraph,
    pub(super) raw: Option<RawInstance>,
    /// A node for each step in order. A loop has its first test, its body and its last test.
    nodes: Vec<RawNode>,
    /// The condition of each loop, in the same order.
    conditions: Vec<RawCondition>,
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
            let (own, conditions) = Default::default();
            let mut new =
                Self { context, graph, raw: None, nodes: own, conditions, slots, last: None };
            new.add(graphs, graph, nodes)?;
            new.raw = Some(graphs.instantiate(graph)?);
            Ok(new)
        }
    }

    /// Adds the nodes to this instance's graph or to a loop's body in it, and returns their handles.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn add(
        &mut self,
        graphs: &dyn RawGraphs,
        graph: RawGraph,
        nodes: &[Node],
    ) -> Result<Vec<RawNode>> {
        let mut added = Vec::<RawNode>::new();
        for Node { step, after } in nodes {
            let after: Vec<_> = after.iter().map(|&index| added[index]).collect();
            // SAFETY: the work could be enqueued now, and each node comes after distinct, earlier
            // ones of its own graph. A loop's body ends with a test, which follows all of it.
            added.push(unsafe {
                if let Some(repeat) = step.as_repeat() {
                    let condition = graphs.create_condition(graph)?;
                    let [first, last] = tests(step, repeat, condition, &self.slots);
                    let first = graphs.add_node(graph, &first, &after)?;
                    self.conditions.push(condition);
                    self.nodes.push(first);
                    let (node, body) = graphs.add_loop(graph, condition, first)?;
                    let mut ends: Vec<_> =
                        self.add(graphs, body, &repeat.body)?.into_iter().map(Some).collect();
                    repeat
                        .body
                        .iter()
                        .flat_map(|it| &it.after)
                        .for_each(|&inner| ends[inner] = None);
                    self.nodes.push(graphs.add_node(
                        body,
                        &last,
                        &Vec::from_iter(ends.into_iter().flatten()),
                    )?);
                    node
                } else {
                    let node =
                        step.with_node(&self.slots, |work| graphs.add_node(graph, work, &after))?;
                    self.nodes.push(node);
                    node
                }
            });
        }
        Ok(added)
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
        // SAFETY: each node is this instance's, and only its placeholders' values differ.
        let update = |node, work: &RawWork<'_>| unsafe { graphs.update_node(raw, node, work) };
        self.visit_changed(nodes, slots, &mut (0, 0), &update)?;
        self.slots.copy_from_slice(slots);
        Ok(())
    }

    /// Calls `update` for each node whose work differs with these values. `next` holds the indices
    /// of the next node and the next condition.
    fn visit_changed(
        &self,
        nodes: &[Node],
        slots: &[u64],
        next: &mut (usize, usize),
        update: &impl Fn(RawNode, &RawWork<'_>) -> Result<()>,
    ) -> Result<()> {
        for Node { step, .. } in nodes {
            let has_changed =
                step.holes().any(|it| self.slots[it.slot as usize] != slots[it.slot as usize]);
            let node = self.nodes[next.0];
            next.0 += 1;
            if let Some(repeat) = step.as_repeat() {
                let [first, last] = tests(step, repeat, self.conditions[next.1], slots);
                next.1 += 1;
                self.visit_changed(&repeat.body, slots, next, update)?;
                if has_changed {
                    update(node, &first).and_then(|()| update(self.nodes[next.0], &last))?;
                }
                next.0 += 1;
            } else if has_changed {
                // SAFETY: `rebind`, the only caller, requires that the work could be enqueued.
                unsafe { step.with_node(slots, |work| update(node, work)) }?;
            }
        }
        Ok(())
    }
}

/// The tests before a loop and at the end of its body.
fn tests(
    step: &Step,
    repeat: &Repeat,
    condition: RawCondition,
    slots: &[u64],
) -> [RawWork<'static>; 2] {
    step.with_values(slots, |it| {
        [true, false].map(|first| RawWork::Test(repeat.test(it.words, condition, first)))
    })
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
