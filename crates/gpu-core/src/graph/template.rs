//! Steps with an order among them, run with new values each time.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smallvec::SmallVec;

use super::instance::Instance;
use crate::contract::RawGraphs;
use crate::instrument::Work;
use crate::memory::{Allocation, Kept};
use crate::operation::{Node, Step};
use crate::order::{Access, Timeline, Touch};
use crate::sync::Mutex;
use crate::{ArgList, Args, Device, Error, ErrorKind, Result, Stream, Timing};

/// Steps that run as one graph of the backend's, or else one by one in the order given.
///
/// A step that cannot be a node, such as a [`Call`](super::Call), splits the graph in two and runs
/// between them.
///
/// Several threads can run one at once. Each busy stream gets an instance of the graph to itself,
/// and a run updates only the steps whose values differ from that instance's last run.
pub struct Template {
    device: Device,
    nodes: Vec<Node>,
    slots: usize,
    /// The memory that the steps use, as a few ranges of each allocation.
    memory: Vec<Kept>,
    idle: Mutex<Vec<Instance>>,
    /// Whether the backend has refused the graph.
    is_refused: AtomicBool,
    /// If some steps cannot be nodes, each of those and each stretch between them, in order.
    parts: Vec<Template>,
    may_block: bool,
}

impl Template {
    /// Takes each step with the indices of earlier ones that it must come after, and the number of
    /// values that a run brings.
    pub fn new(
        device: &Device,
        steps: impl IntoIterator<Item = (Step, Vec<usize>)>,
        slots: usize,
    ) -> Result<Self> {
        let nodes = Node::checked(device, steps)?;
        if nodes.iter().any(|node| node.step.has_hole(&|hole| hole.slot >= slots as u64)) {
            return Err(Error::invalid(format!("a step has a hole beyond the {slots} slots")));
        }
        Ok(Self::of(device, nodes, slots, &[]))
    }

    /// `more` is memory to keep and to order by, beyond the steps' own.
    pub(super) fn of(device: &Device, nodes: Vec<Node>, slots: usize, more: &[Kept]) -> Self {
        let memory = Kept::merge_all(nodes.iter().flat_map(|node| &node.step.memory).chain(more));
        let (idle, is_refused) = Default::default();
        let (parts, device) = (Self::split(device, &nodes, slots), device.clone());
        let may_block = nodes.iter().any(|node| node.step.may_block());
        Self { device, nodes, slots, memory, idle, is_refused, parts, may_block }
    }

    /// The whole keeps and orders the memory, so the parts name none.
    fn split(device: &Device, nodes: &[Node], slots: usize) -> Vec<Self> {
        let graphs = device.context().raw().graphs();
        let is_apart = |node: &Node| graphs.is_some_and(|graphs| !node.step.can_be_node(graphs));
        if !nodes.iter().any(is_apart) {
            return Vec::new();
        }
        let mut first = 0;
        let part = |stretch: &[Node]| {
            let within = |Node { step, after }: &Node| Node {
                step: step.clone(),
                after: after.iter().filter_map(|index| index.checked_sub(first)).collect(),
            };
            let nodes = stretch.iter().map(within).collect();
            first += stretch.len();
            let is_refused = AtomicBool::new(is_apart(&stretch[0]));
            let (device, (memory, idle, parts, may_block)) = (device.clone(), Default::default());
            Self { device, nodes, slots, memory, idle, is_refused, parts, may_block }
        };
        nodes.chunk_by(|a, b| !is_apart(a) && !is_apart(b)).map(part).collect()
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Each step, with the indices of those that it comes directly after.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = (&Step, &[usize])> {
        self.nodes.iter().map(|node| (&node.step, &*node.after))
    }

    /// Describes the steps in Graphviz's language. `slot_names` names the values that a run brings.
    pub fn to_dot(&self, slot_names: &dyn Fn(u64) -> String) -> String {
        super::dot::describe(&self.nodes, slot_names)
    }

    /// Queues all steps, ordered with other streams by `memory` and by the steps' own.
    ///
    /// # Safety
    /// With these values for its placeholders, each step is sound as [`Stream::launch`] asks, and the order
    /// among the steps is enough for that. `memory` names what the values point to.
    pub unsafe fn run<'a>(
        &self,
        stream: &Stream,
        slots: &[u64],
        memory: impl Args<'a>,
    ) -> Result<()> {
        memory.with_list(|memory| {
            self.check(stream, slots, memory)?;
            if let Some(capturing) = stream.capturing() {
                capturing.claim(memory)?;
                return capturing.with_recording(|recording| {
                    recording.keep(self.memory.iter().cloned());
                    recording.add_graph(&self.nodes, slots);
                });
            }
            let _traced = stream.trace(|| Work::Replay { steps: self.nodes.len() });
            let timeline = stream.timeline()?;
            let parts =
                if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts };
            let mut instances = SmallVec::<[_; 1]>::new();
            for part in parts {
                // SAFETY: the caller vouches for the steps, and `check` has done the rest.
                instances.push(unsafe { part.instance(timeline, slots) }?);
            }
            if self.may_block {
                // A stream that needs the earlier work must not come to wait for this too.
                timeline.end().record()?;
            }
            // SAFETY: as above, and `submit` orders the memory and keeps it alive.
            let (count, outcome) =
                timeline.submit_counted(self.touches(memory), |_, on| unsafe {
                    parts.iter().zip(&instances).try_for_each(|(part, instance)| match instance {
                        Some((graphs, it)) => {
                            it.raw.map_or(Ok(()), |raw| graphs.launch_graph(on, raw))
                        }
                        None => part.nodes.iter().try_for_each(|node| node.step.submit(on, slots)),
                    })
                })?;
            for (part, instance) in parts.iter().zip(instances) {
                if let Some((_, mut instance)) = instance {
                    instance.last = Some(timeline.position(count));
                    part.idle.lock().push(instance);
                }
            }
            outcome
        })
    }

    /// Like [`run`](Self::run), but queues the steps one by one and times each.
    ///
    /// # Safety
    /// As for `run`.
    pub unsafe fn run_timed<'a>(
        &self,
        stream: &Stream,
        slots: &[u64],
        memory: impl Args<'a>,
    ) -> Result<Vec<Timing>> {
        memory.with_list(|memory| {
            self.check(stream, slots, memory)?;
            let timeline = stream.timeline()?;
            if self.may_block {
                timeline.end().record()?;
            }
            let mut timings = Ok(Vec::new());
            // All steps are one operation, or another thread could write between two of them.
            timeline.submit(self.touches(memory), |_, on| {
                let time = |node: &Node| {
                    let timer = stream.timer()?;
                    // SAFETY: the caller vouches for the step, and `submit` orders its memory.
                    unsafe { node.step.submit(on, slots) }?;
                    timer.stop()
                };
                timings = self.nodes.iter().map(time).collect();
                Ok(())
            })?;
            timeline.context.noted(timings)
        })
    }

    #[inline]
    fn check(&self, stream: &Stream, slots: &[u64], memory: &ArgList<'_>) -> Result<()> {
        self.device.context().check()?;
        if *stream.device() != self.device {
            return Err(stream.device().wrong_device("recorded work", &self.device));
        }
        if slots.len() != self.slots {
            let (takes, given) = (self.slots, slots.len());
            return Err(Error::invalid(format!("the template takes {takes} values, not {given}")));
        }
        let is_given =
            |own: &Allocation| memory.touches().any(|it| std::ptr::eq(it.usage, own.usage()));
        if self.memory.iter().any(|own| own.access == Access::Write && is_given(&own.allocation)) {
            return Err(Error::invalid(
                "an argument is memory that the recorded work itself writes",
            ));
        }
        self.memory.iter().try_for_each(Kept::check_length)?;
        stream.check_arguments(memory)
    }

    #[inline]
    fn touches<'a>(&'a self, memory: &'a ArgList<'_>) -> impl Iterator<Item = Touch<'a>> + Clone {
        self.memory.iter().map(Kept::touch).chain(memory.touches().map(|touch| Touch { ..touch }))
    }

    /// An instance that has these values and no work on another stream, if the backend can make one.
    ///
    /// # Safety
    /// The driver may be called, and the steps could be queued with these values.
    unsafe fn instance(
        &self,
        timeline: &Timeline,
        slots: &[u64],
    ) -> Result<Option<(&dyn RawGraphs, Instance)>> {
        let driver = self.device.context();
        let is_wanted = !self.nodes.is_empty() && !self.is_refused.load(Relaxed);
        let Some(graphs) = driver.raw().graphs().filter(|_| is_wanted) else { return Ok(None) };
        if let Some(mut instance) = self.take_idle(timeline) {
            // SAFETY: the instance was made from these nodes, which are sound with these values.
            match driver.noted(unsafe { instance.rebind(graphs, &self.nodes, slots) }) {
                Ok(()) => return Ok(Some((graphs, instance))),
                // Drivers refuse some changes, such as to memory of another kind.
                Err(_) => driver.check()?,
            }
        }
        let has_foreign = || self.nodes.iter().any(|node| node.step.is_foreign());
        // SAFETY: `graphs` is this driver's, there is a node, and each is sound with these values.
        match driver.noted(unsafe { Instance::new(driver, graphs, &self.nodes, slots) }) {
            Err(error) if error.kind() == ErrorKind::Unsupported && !has_foreign() => {
                self.is_refused.store(true, Relaxed);
                Ok(None)
            }
            made => Ok(Some((graphs, made?))),
        }
    }

    fn take_idle(&self, timeline: &Timeline) -> Option<Instance> {
        let take = || {
            let is_free = |instance: &Instance, own| {
                instance.last.as_ref().is_some_and(|last| match own {
                    true => last.timeline.id == timeline.id,
                    false => last.is_complete(),
                })
            };
            let mut idle = self.idle.lock();
            let find = |own| idle.iter().position(|instance| is_free(instance, own));
            find(true).or_else(|| find(false)).map(|index| idle.swap_remove(index))
        };
        take().or_else(|| {
            let busy: Vec<_> = self.idle.lock().iter().filter_map(|it| it.last.clone()).collect();
            busy.iter().any(|last| last.poll_quietly()).then(take)?
        })
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Template({} steps on {})", self.nodes.len(), self.device.info())
    }
}
