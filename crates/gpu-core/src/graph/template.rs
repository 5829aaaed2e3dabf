//! Steps with an order among them, run with new values each time.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Step;
use super::instance::Instance;
use crate::contract::RawGraphs;
use crate::memory::Allocation;
use crate::order::{Access, Timeline, Touch};
use crate::sync::Mutex;
use crate::trace::{self, Work};
use crate::{ArgList, Args, Device, Error, ErrorKind, Result, Stream, Timing};

pub(super) struct Node {
    pub(super) step: Step,
    /// The indices of earlier nodes, each once.
    pub(super) after: Vec<usize>,
}

/// Steps that run as one graph of the backend's, or else one by one in the order given.
///
/// A [`Call`](super::Call) parts the graph in two, and runs between them.
///
/// Several threads can run one at once. Each busy stream gets an instance of the graph to itself,
/// and a run updates only the steps whose values differ from that instance's last run.
pub struct Template {
    device: Device,
    pub(super) nodes: Vec<Node>,
    slots: usize,
    /// Each allocation once, as written if any step writes it.
    pub(super) memory: Vec<(Arc<Allocation>, Access)>,
    idle: Mutex<Vec<Instance>>,
    /// Whether the backend has refused the graph.
    is_refused: AtomicBool,
    /// If there is a call among the steps, each call and each stretch between calls, in order.
    parts: Vec<Template>,
}

impl Template {
    /// Takes each step with the indices of earlier ones that it must come after, and the number of
    /// values that a run brings.
    pub fn new(
        device: &Device,
        steps: impl IntoIterator<Item = (Step, Vec<usize>)>,
        slots: usize,
    ) -> Result<Self> {
        let check = |(index, (step, mut after)): (usize, (Step, Vec<usize>))| {
            after.sort_unstable();
            after.dedup();
            let problem = if step.device != *device {
                "is for another device"
            } else if after.last().is_some_and(|&last| last >= index) {
                "comes after one that is not earlier"
            } else if step.holes().any(|hole| hole.slot >= slots as u64) {
                "has a hole beyond the slots"
            } else {
                return Ok(Node { step, after });
            };
            Err(Error::invalid(format!("step {index} (`{}`) {problem}", step.name())))
        };
        let nodes = steps.into_iter().enumerate().map(check).collect::<Result<_>>()?;
        Ok(Self::of(device, nodes, slots, Vec::new()))
    }

    /// `more` is memory to keep and to order by, beyond the steps' own.
    pub(super) fn of(
        device: &Device,
        nodes: Vec<Node>,
        slots: usize,
        more: Vec<(Arc<Allocation>, Access)>,
    ) -> Self {
        let mut distinct = HashMap::new();
        for (memory, access) in nodes.iter().flat_map(|node| &node.step.memory).chain(&more) {
            let entry = distinct.entry(Arc::as_ptr(memory));
            let (_, known) = entry.or_insert_with(|| (Arc::clone(memory), *access));
            *known = (*access).min(*known);
        }
        let (memory, (idle, is_refused)) = (distinct.into_values().collect(), Default::default());
        let has_call = nodes.iter().any(|node| node.step.is_call());
        let parts = if has_call { Self::split(device, &nodes, slots) } else { Vec::new() };
        Self { device: device.clone(), nodes, slots, memory, idle, is_refused, parts }
    }

    /// The whole keeps and orders the memory, so the parts name none.
    fn split(device: &Device, nodes: &[Node], slots: usize) -> Vec<Self> {
        let mut first = 0;
        let part = |stretch: &[Node]| {
            let within = |Node { step, after }: &Node| Node {
                step: step.clone(),
                after: after.iter().filter_map(|index| index.checked_sub(first)).collect(),
            };
            let nodes = stretch.iter().map(within).collect();
            first += stretch.len();
            let is_refused = AtomicBool::new(stretch[0].step.is_call());
            let (device, (memory, idle, parts)) = (device.clone(), Default::default());
            Self { device, nodes, slots, memory, idle, is_refused, parts }
        };
        nodes.chunk_by(|a, b| !a.step.is_call() && !b.step.is_call()).map(part).collect()
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Each step, with the indices of those that it comes directly after.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = (&Step, &[usize])> {
        self.nodes.iter().map(|node| (&node.step, &*node.after))
    }

    /// Queues all steps, ordered with other streams by `memory` and by the steps' own.
    ///
    /// # Safety
    /// With these values in its holes, each step is sound as [`Stream::launch`] asks, and the order
    /// among the steps is enough for that. `memory` names what the values point to.
    pub unsafe fn run<'a>(
        &self,
        stream: &Stream,
        slots: &[u64],
        memory: impl Args<'a>,
    ) -> Result<()> {
        memory.with_list(|memory| {
            self.admit(stream, slots, memory)?;
            if let Some(recording) = stream.recording() {
                return recording.add_template(self, slots, memory);
            }
            let _span = trace::Span::on(stream, || Work::Replay { steps: self.nodes.len() });
            let (timeline, touches) = (stream.timeline()?, self.touches(memory));
            // SAFETY: the caller's promise, and `admit` has checked the rest.
            unsafe {
                if !self.parts.is_empty() {
                    return self.run_parts(timeline, slots, touches);
                }
                let Some((graphs, mut instance)) = self.instance(timeline, slots)? else {
                    return queue_each(timeline, &self.nodes, slots, touches);
                };
                let launch = |on| instance.raw.map_or(Ok(()), |raw| graphs.launch_graph(on, raw));
                let count = timeline.submit(touches, |_, on| launch(on))?;
                instance.last = Some(timeline.point(count));
                self.idle.lock().push(instance);
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`run`](Self::run), and the timeline's stream is open.
    unsafe fn run_parts<'a>(
        &self,
        timeline: &Arc<Timeline>,
        slots: &[u64],
        touches: impl Iterator<Item = Touch<'a>> + Clone,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let ready = self.parts.iter().map(|it| Ok((it, unsafe { it.instance(timeline, slots) }?)));
        let ready = ready.collect::<Result<Vec<_>>>()?;
        // A call's work can wait for anything, so earlier work gets its mark first.
        timeline.end().record()?;
        let mut outcome = Ok(());
        let count = timeline.submit(touches, |raw, on| {
            // SAFETY: the caller's promise.
            outcome = ready.iter().try_for_each(|(part, instance)| unsafe {
                match instance {
                    Some((graphs, it)) => it.raw.map_or(Ok(()), |it| graphs.launch_graph(on, it)),
                    None => part.nodes.iter().try_for_each(|node| node.step.queue(raw, on, slots)),
                }
            });
            Ok(())
        })?;
        for (part, instance) in ready {
            if let Some((_, mut instance)) = instance {
                instance.last = Some(timeline.point(count));
                part.idle.lock().push(instance);
            }
        }
        timeline.driver.noted(outcome)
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
            self.admit(stream, slots, memory)?;
            let timeline = stream.timeline()?;
            if !self.parts.is_empty() {
                timeline.end().record()?;
            }
            let mut timings = Ok(Vec::new());
            // All steps are one operation, or another thread could write between two of them.
            timeline.submit(self.touches(memory), |raw, on| {
                let time = |node: &Node| {
                    let timer = stream.timer()?;
                    // SAFETY: the caller's promise, and `admit` has checked the rest.
                    unsafe { node.step.queue(raw, on, slots) }?;
                    timer.stop()
                };
                timings = self.nodes.iter().map(time).collect();
                Ok(())
            })?;
            timeline.driver.noted(timings)
        })
    }

    #[inline]
    fn admit(&self, stream: &Stream, slots: &[u64], memory: &ArgList<'_>) -> Result<()> {
        self.device.driver().check()?;
        if *stream.device() != self.device {
            return Err(stream.device().wrong_device("recorded work", &self.device));
        }
        if slots.len() != self.slots {
            let (takes, given) = (self.slots, slots.len());
            return Err(Error::invalid(format!("the template takes {takes} values, not {given}")));
        }
        let is_given =
            |own: &Allocation| memory.touches().any(|it| std::ptr::eq(it.usage, own.usage()));
        if self.memory.iter().any(|(own, access)| *access == Access::Write && is_given(own)) {
            return Err(Error::invalid(
                "an argument is memory that the recorded work itself writes",
            ));
        }
        stream.admit_arguments(memory)
    }

    #[inline]
    fn touches<'a>(&'a self, memory: &'a ArgList<'_>) -> impl Iterator<Item = Touch<'a>> + Clone {
        let own = self.memory.iter();
        let own = own.map(|(memory, access)| Touch { usage: memory.usage(), access: *access });
        own.chain(memory.touches().map(|touch| Touch { usage: touch.usage, access: touch.access }))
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
        let driver = self.device.driver();
        let is_wanted = !self.nodes.is_empty() && !self.is_refused.load(Relaxed);
        let Some(graphs) = driver.raw().graphs().filter(|_| is_wanted) else { return Ok(None) };
        if let Some(mut instance) = self.take_idle(timeline) {
            // SAFETY: the caller's promise.
            match driver.noted(unsafe { instance.rebind(graphs, &self.nodes, slots) }) {
                Ok(()) => return Ok(Some((graphs, instance))),
                // Drivers refuse some changes, such as to memory of another kind.
                Err(_) => driver.check()?,
            }
        }
        let has_foreign = || self.nodes.iter().any(|node| node.step.is_foreign());
        // SAFETY: the caller's promise.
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
                    false => last.is_passed(),
                })
            };
            let mut idle = self.idle.lock();
            let find = |own| idle.iter().position(|instance| is_free(instance, own));
            find(true).or_else(|| find(false)).map(|index| idle.swap_remove(index))
        };
        take().or_else(|| {
            let busy: Vec<_> = self.idle.lock().iter().filter_map(|it| it.last.clone()).collect();
            busy.iter().any(|last| last.poll().unwrap_or(false)).then(take)?
        })
    }
}

/// # Safety
/// As for [`Template::run`], and the timeline's stream is open.
unsafe fn queue_each<'a>(
    timeline: &Arc<Timeline>,
    nodes: &[Node],
    slots: &[u64],
    touches: impl Iterator<Item = Touch<'a>> + Clone,
) -> Result<()> {
    let mut outcome = Ok(());
    // The steps before one that fails are queued, and so have to be counted.
    timeline.submit(touches, |raw, on| {
        // SAFETY: the caller's promise.
        outcome = nodes.iter().try_for_each(|node| unsafe { node.step.queue(raw, on, slots) });
        Ok(())
    })?;
    timeline.driver.noted(outcome)
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Template({} steps on {})", self.nodes.len(), self.device.info())
    }
}
