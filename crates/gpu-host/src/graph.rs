//! Graphs. Of the nodes that are ready the latest runs first, so a missing edge shows as on a GPU.

use std::sync::Arc;

use gpu_core::backend::{Place, RawGraph, RawGraphs, RawInstance, RawNode, RawStream, RawWork};
use gpu_core::{Error, Result, Rows};

use crate::HostDevice;
use crate::memory::{Fill, Transfer};
use crate::stream::Work;

/// Makes a node's work for one launch.
type Recipe = Arc<dyn Fn() -> Work + Send + Sync>;

/// Each node with those that it comes after. A node's handle is its index.
type Graph = Vec<(Recipe, Vec<RawNode>)>;

struct Instance {
    recipes: Vec<Recipe>,
    order: Vec<usize>,
}

impl HostDevice {
    /// # Safety
    /// The work could be queued now.
    unsafe fn recipe(&self, work: &RawWork<'_>) -> Result<Recipe> {
        Ok(match *work {
            RawWork::Launch(ref launch) => {
                // SAFETY: the kernel is live and the arguments match it, since the work could be enqueued.
                let launch = unsafe { self.prepare(launch) }?;
                Arc::new(move || Work::Launch(launch.clone()))
            }
            RawWork::Copy { to, from, len } => Arc::new(move || {
                Work::Transfer(Transfer::new(Place::Device(to), Place::Device(from), len))
            }),
            RawWork::CopyRows { to, from, rows } => {
                let transfer = Transfer::pitched(to, from, rows);
                Arc::new(move || Work::Transfer(transfer.clone()))
            }
            RawWork::Fill { to, pattern, count } => {
                Arc::new(move || Work::Fill(Fill { to, pattern, count }))
            }
            _ => return Err(Error::unsupported(format_args!("the node {work:?}"))),
        })
    }
}

// SAFETY: a launch queues each node's work on its stream, in an order that keeps every edge.
// Handles are boxes, which one thread uses at a time.
unsafe impl RawGraphs for HostDevice {
    unsafe fn create_graph(&self) -> Result<RawGraph> {
        Ok(RawGraph::from_ptr(Box::into_raw(Box::<Graph>::default())))
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        // SAFETY: `create_graph` boxed it.
        drop(unsafe { Box::from_raw(graph.as_ptr::<Graph>()) });
        Ok(())
    }

    unsafe fn add_node(
        &self,
        graph: RawGraph,
        work: &RawWork<'_>,
        after: &[RawNode],
    ) -> Result<RawNode> {
        // SAFETY: the handle is live, and the caller vouches for the work.
        let (graph, recipe) = unsafe { (&mut *graph.as_ptr::<Graph>(), self.recipe(work)?) };
        graph.push((recipe, after.into()));
        Ok(RawNode(graph.len() - 1))
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawInstance> {
        // SAFETY: the handle is live.
        let graph = unsafe { &*graph.as_ptr::<Graph>() };
        let mut waits: Vec<_> = graph.iter().map(|(_, after)| after.len()).collect();
        let mut followers = vec![Vec::new(); graph.len()];
        for (index, (_, after)) in graph.iter().enumerate() {
            after.iter().for_each(|node| followers[node.0].push(index));
        }
        let mut ready: Vec<_> = (0..graph.len()).filter(|&index| waits[index] == 0).collect();
        let mut order = Vec::new();
        while let Some(index) = ready.pop() {
            order.push(index);
            for &follower in &followers[index] {
                waits[follower] -= 1;
                ready.extend((waits[follower] == 0).then_some(follower));
            }
        }
        let recipes = graph.iter().map(|(recipe, _)| Arc::clone(recipe)).collect();
        Ok(RawInstance::from_ptr(Box::into_raw(Box::new(Instance { recipes, order }))))
    }

    unsafe fn destroy_instance(&self, instance: RawInstance) -> Result<()> {
        // SAFETY: `instantiate` boxed it.
        drop(unsafe { Box::from_raw(instance.as_ptr::<Instance>()) });
        Ok(())
    }

    unsafe fn update_node(
        &self,
        instance: RawInstance,
        node: RawNode,
        work: &RawWork<'_>,
    ) -> Result<()> {
        // SAFETY: the handle is live, and the caller vouches for the work.
        let (instance, recipe) =
            unsafe { (&mut *instance.as_ptr::<Instance>(), self.recipe(work)?) };
        instance.recipes[node.0] = recipe;
        Ok(())
    }

    fn has_copy_node(&self, _: Rows, _: [bool; 2]) -> bool {
        true
    }

    unsafe fn launch_graph(&self, stream: RawStream, instance: RawInstance) -> Result<()> {
        // SAFETY: the handle is live, and the caller vouches for the work.
        unsafe {
            let Instance { recipes, order } = &*instance.as_ptr::<Instance>();
            self.submit_all(stream, order.iter().map(|&index| recipes[index]()))
        }
    }
}
