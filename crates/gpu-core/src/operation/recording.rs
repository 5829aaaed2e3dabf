//! The steps and the memory that a capture has collected so far.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::sync::Arc;

use super::Step;
use crate::memory::{Allocation, Kept, SharedTemporaries};
use crate::{Device, Error, Result};

/// A step in a graph.
pub(crate) struct Node {
    pub(crate) step: Step,
    /// The indices of the earlier nodes that it depends on, each once.
    pub(crate) after: Vec<usize>,
}

impl Node {
    /// Checks steps, each given with the indices of earlier ones that it must come after.
    pub(crate) fn checked(
        device: &Device,
        steps: impl IntoIterator<Item = (Step, Vec<usize>)>,
    ) -> Result<Vec<Self>> {
        let check = |(index, (step, mut after)): (usize, (Step, Vec<usize>))| {
            after.sort_unstable();
            after.dedup();
            let problem = if step.device != *device {
                "is for another device"
            } else if after.last().is_some_and(|&last| last >= index) {
                "comes after one that is not earlier"
            } else {
                return Ok(Self { step, after });
            };
            Err(Error::invalid(format!("step {index} (`{}`) {problem}", step.name())))
        };
        steps.into_iter().enumerate().map(check).collect()
    }
}

#[derive(Default)]
pub(crate) struct Recording {
    nodes: Vec<Node>,
    /// The nodes that nothing depends on yet.
    ends: Vec<usize>,
    /// What the steps use of memory that was not allocated in the capture.
    memory: Vec<Kept>,
    temporaries: Temporaries,
    /// Where the temporaries come from instead, if they are shared with other graphs.
    pub(crate) pool: Option<Arc<SharedTemporaries>>,
}

/// Memory that was allocated in the capture. Steps hold no reference to it, so that its reference
/// count tells when its buffer has been dropped.
#[derive(Default)]
struct Temporaries {
    /// The address of each one's `Allocation`.
    all: HashSet<usize>,
    /// Those that had a buffer when they were last looked at, each with its length.
    lent: Vec<(usize, Arc<Allocation>)>,
    /// The others, by length and the address of their `Allocation`.
    free: BTreeMap<(usize, usize), Arc<Allocation>>,
    /// How many of `lent` may be looked at. Each request adds some, so the total cost is linear.
    credit: usize,
}

fn identity(allocation: &Arc<Allocation>) -> usize {
    Arc::as_ptr(allocation).addr()
}

impl Recording {
    pub(crate) fn new(pool: Option<Arc<SharedTemporaries>>) -> Self {
        Self { pool, ..Self::default() }
    }

    /// Adds a step after all earlier ones.
    pub(crate) fn add(&mut self, step: Step) {
        let after = mem::replace(&mut self.ends, vec![self.nodes.len()]);
        self.push(step, after);
    }

    /// Adds the nodes of another graph after all earlier steps, with these values for their
    /// placeholders.
    pub(crate) fn add_graph(&mut self, nodes: &[Node], slots: &[u64]) {
        let first = self.nodes.len();
        for Node { step, after } in nodes {
            let moved = after.iter().map(|index| first + index).collect();
            self.push(step.filled(slots), if after.is_empty() { self.ends.clone() } else { moved });
        }
        if !nodes.is_empty() {
            let inner: HashSet<_> = nodes.iter().flat_map(|node| &node.after).collect();
            let ends = (0..nodes.len()).filter(|index| !inner.contains(index));
            self.ends = ends.map(|index| first + index).collect();
        }
    }

    fn push(&mut self, mut step: Step, after: Vec<usize>) {
        self.keep(mem::take(&mut step.memory));
        self.nodes.push(Node { step, after });
    }

    /// Keeps memory alive, and orders every replay by it.
    pub(crate) fn keep(&mut self, memory: impl IntoIterator<Item = Kept>) {
        let is_outside = |Kept { allocation, .. }: &Kept| match &self.pool {
            Some(pool) => !pool.has(allocation),
            None => !self.temporaries.all.contains(&identity(allocation)),
        };
        self.memory.extend(memory.into_iter().filter(is_outside));
    }

    /// A temporary whose buffer has been dropped, of `len` bytes or up to twice that. Steps run in
    /// turn, so the earlier owner's steps are over before the next one's start.
    pub(crate) fn reuse_temporary(&mut self, len: usize) -> Option<Arc<Allocation>> {
        let Temporaries { lent, free, credit, .. } = &mut self.temporaries;
        *credit += 64 + (len >> 16);
        if *credit >= lent.len() {
            *credit = 0;
            let dropped = lent.extract_if(.., |(_, memory)| Arc::strong_count(memory) == 1);
            free.extend(dropped.map(|(len, memory)| ((len, identity(&memory)), memory)));
        }
        let (&key, _) = free.range((len, 0)..=(len.saturating_mul(2), usize::MAX)).next()?;
        let memory = free.remove(&key)?;
        lent.push((key.0, Arc::clone(&memory)));
        Some(memory)
    }

    pub(crate) fn add_temporary(&mut self, memory: &Arc<Allocation>, len: usize) {
        self.temporaries.all.insert(identity(memory));
        self.temporaries.lent.push((len, Arc::clone(memory)));
    }

    /// The nodes, and all the memory that they use.
    pub(crate) fn finish(mut self) -> (Vec<Node>, Vec<Kept>) {
        let Temporaries { lent, free, .. } = self.temporaries;
        let temporaries = lent.into_iter().map(|(_, memory)| memory).chain(free.into_values());
        self.memory.extend(temporaries.map(Kept::whole));
        (self.nodes, self.memory)
    }
}
