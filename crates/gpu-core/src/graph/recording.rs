//! What a capturing stream does with its work.
//!
//! The driver's own capture, with its restrictions, lasts only for a scope of foreign work.

use std::collections::HashSet;
use std::mem;
use std::panic::resume_unwind;
use std::sync::Arc;

use super::template::Node;
use super::{Step, Template};
use crate::contract::RawDevice;
use crate::memory::{Allocation, Span};
use crate::order::Access;
use crate::sync::Mutex;
use crate::value::RawStream;
use crate::{ArgList, Device, Error, ErrorKind, Result, Slice, Stream};

pub(crate) struct Recording {
    /// An ordinary stream, for allocations, snapshots and the driver's capture.
    real: Stream,
    /// It is `None` once the capture has ended.
    state: Mutex<Option<State>>,
}

#[derive(Default)]
struct State {
    nodes: Vec<Node>,
    /// The nodes that nothing comes after yet.
    ends: Vec<usize>,
    /// What the steps use of other memory.
    memory: Vec<(Arc<Allocation>, Access)>,
    /// What was allocated here, each with its length.
    pool: Vec<(Arc<Allocation>, usize)>,
}

pub(super) fn ended() -> Error {
    Error::invalid("the stream's capture has ended")
}

impl Recording {
    pub(crate) fn new(real: Stream) -> Self {
        Self { real, state: Mutex::new(Some(State::default())) }
    }

    fn device(&self) -> &Device {
        self.real.device()
    }

    /// The error for work that cannot be captured.
    #[cold]
    pub(crate) fn refusal(&self) -> Error {
        let message =
            "a capturing stream cannot wait, tell time or reach the host or other devices";
        Error::new(ErrorKind::Unsupported, message)
            .with_remedy("do that on an ordinary stream, before or after a replay")
            .on_device(self.device().info())
    }

    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.device().driver().check()?;
        change(self.state.lock().as_mut().ok_or_else(ended)?)
    }

    pub(crate) fn add(&self, step: Option<Step>) -> Result<()> {
        self.with_state(|state| {
            if let Some(step) = step {
                let after = mem::replace(&mut state.ends, vec![state.nodes.len()]);
                state.push(step, after);
            }
            Ok(())
        })
    }

    /// Keeps the memory, and orders every replay by it.
    pub(crate) fn claim(&self, memory: &ArgList<'_>) -> Result<()> {
        memory.memory.iter().try_for_each(|(memory, _)| Step::admit(self.device(), memory))?;
        self.with_state(|state| {
            memory.memory.iter().for_each(|&(memory, access)| state.keep(memory, access));
            Ok(())
        })
    }

    pub(super) fn add_template(
        &self,
        template: &Template,
        slots: &[u64],
        memory: &ArgList<'_>,
    ) -> Result<()> {
        self.claim(memory)?;
        self.with_state(|state| {
            let first = state.nodes.len();
            template.memory.iter().for_each(|(memory, access)| state.keep(memory, *access));
            for Node { step, after } in &template.nodes {
                let moved = after.iter().map(|index| first + index).collect();
                state.push(
                    step.filled(slots),
                    if after.is_empty() { state.ends.clone() } else { moved },
                );
            }
            let inner: HashSet<_> = template.nodes.iter().flat_map(|node| &node.after).collect();
            if !template.nodes.is_empty() {
                let ends = (0..template.nodes.len()).filter(|index| !inner.contains(index));
                state.ends = ends.map(|index| first + index).collect();
            }
            Ok(())
        })
    }

    /// Memory that only the capture still has, and is at most twice as long, or else new memory.
    /// Steps run in turn, so the earlier owner's are over before the next one's start.
    pub(crate) fn alloc(&self, len: usize) -> Result<Arc<Allocation>> {
        let reused = self.with_state(|state| {
            let fits = |(memory, size): &&(Arc<Allocation>, usize)| {
                (len..=len.saturating_mul(2)).contains(size) && Arc::strong_count(memory) == 1
            };
            Ok(state.pool.iter().filter(fits).min_by_key(|(_, size)| size).map(|it| it.0.clone()))
        })?;
        reused.map_or_else(
            || {
                let memory = self.real.alloc_bytes(len)?;
                self.with_state(|state| {
                    state.pool.push((Arc::clone(&memory), len));
                    Ok(memory.clone())
                })
            },
            Ok,
        )
    }

    /// The span is not empty, and is as long as the data.
    pub(crate) fn upload(&self, to: Span<'_>, data: &[u8]) -> Result<()> {
        self.copy(to, Slice::from(&self.real.upload(data)?).span())
    }

    /// The spans are apart and have one length, not zero.
    pub(crate) fn copy(&self, to: Span<'_>, from: Span<'_>) -> Result<()> {
        let ends = ArgList::of_spans([(to, Access::Write), (from, Access::Read)]);
        self.add(Some(Step::copy(self.device(), &ends, to.len)?))
    }

    /// # Safety
    /// As for [`Stream::foreign`].
    pub(crate) unsafe fn foreign<T>(
        &self,
        memory: &ArgList<'_>,
        queue: impl FnOnce(&dyn RawDevice, RawStream) -> Result<T>,
    ) -> Result<T> {
        self.claim(memory)?;
        // The closure may use this capture, so nothing is locked, and the stream is its alone.
        let (driver, own) = (self.device().driver(), self.device().stream()?);
        let (raw, on) = (driver.raw(), own.timeline()?.raw);
        let lacks = || Error::unsupported("capturing foreign work");
        let graphs = driver.noted(raw.graphs().ok_or_else(lacks))?;
        let quiet = driver.janitor.captures.begin();
        // SAFETY: the stream is live and private, and the capture is ended below on this thread.
        let (outcome, graph) = unsafe {
            driver.noted(graphs.begin_capture(on))?;
            (driver.run_foreign(|| queue(raw, on)), graphs.end_capture(on))
        };
        drop(quiet);
        let step =
            driver.noted(graph).and_then(|graph| Step::foreign(self.device(), graph, memory));
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        self.add(Some(step?)).map(|()| value)
    }

    pub(super) fn finish(&self) -> Result<Template> {
        let State { nodes, mut memory, pool, .. } = self.state.lock().take().ok_or_else(ended)?;
        memory.extend(pool.into_iter().map(|(memory, _)| (memory, Access::Write)));
        Ok(Template::of(self.device(), nodes, 0, memory))
    }
}

impl State {
    fn push(&mut self, mut step: Step, after: Vec<usize>) {
        mem::take(&mut step.memory).iter().for_each(|(memory, access)| self.keep(memory, *access));
        self.nodes.push(Node { step, after });
    }

    /// The pool's memory gets no second reference, so that its count tells when it is free.
    fn keep(&mut self, memory: &Arc<Allocation>, access: Access) {
        if !self.pool.iter().any(|(own, _)| Arc::ptr_eq(own, memory)) {
            self.memory.push((Arc::clone(memory), access));
        }
    }
}
