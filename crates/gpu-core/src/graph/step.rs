//! One piece of work that is checked and kept, not queued.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::call::{self, Call};
use crate::contract::{RawDevice, RawWork};
use crate::driver::{Driver, Frees};
use crate::launch::{check, with_pointers};
use crate::memory::{Address, Allocation};
use crate::order::{Access, Points};
use crate::value::{NamedRange, Pattern, Place, RawGraph, RawLaunch, RawStream};
use crate::{
    ArgList, Args, Device, DevicePtr, Error, ErrorKind, Grid, Kernel, LaunchOptions, Param,
    ParamKind, Result,
};

/// A parameter whose value comes with each run of a [`Template`](super::Template): the run's value
/// for `slot`, plus `offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hole {
    /// Which of the run's values.
    pub slot: u64,
    /// What is added to it.
    pub offset: u64,
    /// For an address, the bytes that the work may use there. It is for whoever orders the steps.
    pub len: u64,
    /// Whether the work may write those bytes. It is for the same.
    pub is_written: bool,
}

/// A launch, a copy, a fill or a call. It keeps alive its kernel and the memory among its arguments.
#[derive(Clone)]
pub struct Step {
    pub(super) device: Device,
    op: Op,
    params: Vec<Param>,
    /// As in an [`ArgList`].
    words: Vec<u64>,
    /// Each with the index of its word.
    holes: Vec<(usize, Hole)>,
    named: Vec<NamedRange>,
    pub(super) memory: Vec<(Arc<Allocation>, Access)>,
}

#[derive(Clone)]
enum Op {
    Launch { kernel: Kernel, shape: check::Shape, options: LaunchOptions },
    Copy(usize),
    Fill(Pattern, usize),
    Foreign(Arc<Foreign>),
    Call(Arc<dyn Call>),
}

/// Another library's work, as the driver has captured it.
struct Foreign(Arc<Driver>, RawGraph);

impl Drop for Foreign {
    fn drop(&mut self) {
        let graph = self.1;
        // SAFETY: it is never instantiated itself, and a graph that has it as a node has a copy.
        self.0.release_after(Points::default(), Frees::Other, move |raw| unsafe {
            raw.graphs().map_or(Ok(()), |graphs| graphs.destroy_graph(graph))
        });
    }
}

impl Step {
    /// Checks a launch as [`Stream::launch`](crate::Stream::launch) does. An empty grid is no step.
    pub fn launch<'a>(
        kernel: &Kernel,
        grid: Grid,
        options: &LaunchOptions,
        args: impl Args<'a>,
    ) -> Result<Option<Self>> {
        args.with_list(|args| {
            check::arguments(kernel, args.params())?;
            let step = |shape| {
                let op = Op::Launch { kernel: kernel.clone(), shape, options: options.clone() };
                Self::new(kernel.device(), op, args)
            };
            check::shape(kernel, &grid, options)?.map(step).transpose()
        })
    }

    /// A copy of `len` bytes, not zero. `ends` has two addresses, the destination first.
    pub fn copy<'a>(device: &Device, ends: impl Args<'a>, len: usize) -> Result<Self> {
        ends.with_list(|ends| Self::on_addresses(device, Op::Copy(len), ends, 2, len))
    }

    /// A fill of `count` repeats, not zero. `to` has one address.
    pub fn fill<'a>(
        device: &Device,
        to: impl Args<'a>,
        pattern: Pattern,
        count: usize,
    ) -> Result<Self> {
        to.with_list(|to| Self::on_addresses(device, Op::Fill(pattern, count), to, 1, count))
    }

    /// A call with these arguments.
    pub fn call<'a>(device: &Device, call: Arc<dyn Call>, args: impl Args<'a>) -> Result<Self> {
        args.with_list(|args| Self::new(device, Op::Call(call), args))
    }

    /// It owns the graph, even if it fails.
    pub(super) fn foreign(device: &Device, graph: RawGraph, memory: &ArgList<'_>) -> Result<Self> {
        let op = Op::Foreign(Arc::new(Foreign(Arc::clone(device.driver()), graph)));
        Self::new(device, op, memory)
    }

    fn on_addresses(
        device: &Device,
        op: Op,
        args: &ArgList<'_>,
        count: usize,
        len: usize,
    ) -> Result<Self> {
        let address = Param::new(8, ParamKind::Pointer);
        if len == 0 || args.params() != &[address; 2][..count] {
            return Err(Error::invalid(format!("the step takes {count} addresses and a length")));
        }
        Self::new(device, op, args)
    }

    fn new(device: &Device, op: Op, args: &ArgList<'_>) -> Result<Self> {
        let memory = args.memory.iter().map(|&(memory, access)| {
            Self::admit(device, memory).map(|()| (Arc::clone(memory), access))
        });
        Ok(Self {
            device: device.clone(),
            op,
            params: args.params().into(),
            words: args.words.to_vec(),
            holes: args.holes.clone(),
            named: args.named.to_vec(),
            memory: memory.collect::<Result<_>>()?,
        })
    }

    pub(super) fn admit(device: &Device, memory: &Allocation) -> Result<()> {
        // The host can borrow pinned memory at any time, which a later run would not know.
        if let Address::Pinned(_) = memory.address {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "recorded work cannot use pinned memory",
            )
            .with_remedy("copy between it and a buffer before or after the recorded work")
            .on_device(device.info()));
        }
        device.admit_argument(memory)
    }

    /// The holes among its arguments, in order.
    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.holes.iter().map(|(_, hole)| hole)
    }

    /// The same, to be changed.
    pub fn holes_mut(&mut self) -> impl Iterator<Item = &mut Hole> {
        self.holes.iter_mut().map(|(_, hole)| hole)
    }

    /// The real memory among its arguments: for each, a number that is equal within one allocation,
    /// and whether it is written.
    pub fn memory(&self) -> impl Iterator<Item = (usize, bool)> {
        let identity = |memory: &Allocation| std::ptr::from_ref(memory.usage()).addr();
        self.memory.iter().map(move |(memory, access)| (identity(memory), *access == Access::Write))
    }

    /// The kernel's or the call's name, or `copy`, `fill` or `foreign`.
    pub fn name(&self) -> &str {
        match &self.op {
            Op::Launch { kernel, .. } => kernel.name(),
            Op::Copy(_) => "copy",
            Op::Fill(..) => "fill",
            Op::Foreign(_) => "foreign",
            Op::Call(call) => call.name(),
        }
    }

    /// A hash of the work that is the same in every process: the kernel's code, the grid, the holes
    /// and all arguments but real addresses.
    pub fn digest(&self) -> [u8; 32] {
        let mut text = match &self.op {
            Op::Launch { kernel, shape, options } => {
                let settings: Vec<_> = options.extensions().collect();
                format!("{:?} {shape:?} {} {settings:?}", kernel.digest(), options.is_cooperative())
            }
            Op::Copy(len) => format!("copy {len}"),
            Op::Fill(pattern, count) => format!("fill {:?} {count}", pattern.parts()),
            Op::Foreign(_) => "foreign".into(),
            Op::Call(call) => format!("{call:?}"),
        };
        let mut words = self.words.iter();
        for param in &self.params {
            let value: Vec<_> = words.by_ref().take((param.size as usize).div_ceil(8)).collect();
            if param.kind != ParamKind::Pointer {
                text += &format!(" {value:?}");
            }
        }
        for (word, Hole { slot, offset, len, is_written }) in &self.holes {
            text += &format!(" {:?}", (word, slot, offset, len, is_written));
        }
        blake3::hash(text.as_bytes()).into()
    }

    /// Whether it is a copy, whose ends must not overlap.
    pub fn is_copy(&self) -> bool {
        matches!(self.op, Op::Copy(_))
    }

    pub(super) fn is_foreign(&self) -> bool {
        matches!(self.op, Op::Foreign(_))
    }

    pub(super) fn is_call(&self) -> bool {
        matches!(self.op, Op::Call(_))
    }

    /// A step with its holes filled for good.
    pub(super) fn filled(&self, slots: &[u64]) -> Self {
        let words = self.words(slots).to_vec();
        Self { named: self.named(&words).to_vec(), words, holes: Vec::new(), ..self.clone() }
    }

    /// The memory that it names, that of the holes in `words` included.
    #[inline]
    fn named(&self, words: &[u64]) -> SmallVec<[NamedRange; 32]> {
        let mut named = SmallVec::from_slice(&self.named);
        for &(word, Hole { len, is_written, .. }) in self.holes.iter().filter(|it| it.1.len > 0) {
            named.push(NamedRange { address: DevicePtr(words[word]), len, is_written });
        }
        named
    }

    #[inline]
    fn words(&self, slots: &[u64]) -> SmallVec<[u64; 32]> {
        let mut words = SmallVec::from_slice(&self.words);
        for (word, hole) in &self.holes {
            words[*word] = slots[hole.slot as usize].wrapping_add(hole.offset);
        }
        words
    }

    /// Lends the work, with a value from `slots` in each hole.
    #[inline]
    pub(super) fn with_work<R>(
        &self,
        slots: &[u64],
        call: impl FnOnce(&RawWork<'_>) -> Result<R>,
    ) -> Result<R> {
        let words = self.words(slots);
        let address = |index: usize| DevicePtr(words[index]);
        match &self.op {
            Op::Launch { kernel, shape, options } => with_pointers(&self.params, &words, |args| {
                let (kernel, (grid, block, shared_memory)) = (kernel.raw(), *shape);
                call(&RawWork::Launch(RawLaunch {
                    kernel,
                    grid,
                    block,
                    shared_memory,
                    args,
                    named: &self.named(&words),
                    options,
                }))
            }),
            &Op::Copy(len) => call(&RawWork::Copy { to: address(0), from: address(1), len }),
            &Op::Fill(pattern, count) => call(&RawWork::Fill { to: address(0), pattern, count }),
            Op::Foreign(foreign) => call(&RawWork::Graph(foreign.1)),
            Op::Call(_) => Err(Error::unsupported("a call as a node of a graph")),
        }
    }

    /// # Safety
    /// As for the backend's method that queues such work.
    pub(super) unsafe fn queue(
        &self,
        raw: &dyn RawDevice,
        on: RawStream,
        slots: &[u64],
    ) -> Result<()> {
        if let Op::Call(call) = &self.op {
            // SAFETY: the caller's promise.
            return unsafe { call::make(&**call, self.device.driver(), on, &self.words(slots)) };
        }
        // SAFETY: the caller's promise.
        self.with_work(slots, |work| unsafe {
            match *work {
                RawWork::Launch(ref launch) => raw.launch(on, launch),
                RawWork::Copy { to, from, len } => {
                    raw.copy(on, Place::Device(to), Place::Device(from), len)
                }
                RawWork::Fill { to, pattern, count } => raw.fill(on, to, pattern, count),
                RawWork::Graph(_) => Err(Error::unsupported("foreign work outside a graph")),
            }
        })
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Step({})", self.name())
    }
}
