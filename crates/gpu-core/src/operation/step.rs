//! An operation that is checked and kept for a graph, not enqueued.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Call, CapturedGraph, Node, Op, Repeat, Values};
use crate::allocator::Address;
use crate::contract::{RawGraphs, RawWork};
use crate::launch::{Hole, check};
use crate::memory::{Kept, Span};
use crate::order::Access;
use crate::value::{NamedRange, Pattern, RawStream};
use crate::{
    ArgList, Args, Device, DevicePtr, Error, ErrorKind, Grid, Kernel, LaunchOptions, Param,
    ParamKind, Result,
};

/// A launch, a copy, a fill, a call or a loop. It keeps alive its kernel and the memory among its arguments.
#[derive(Clone)]
pub struct Step {
    pub(crate) device: Device,
    op: Op<'static>,
    params: Vec<Param>,
    /// The value of each parameter, starting at a whole word.
    words: Vec<u64>,
    /// The placeholders, each with the index of its word.
    holes: Vec<(usize, Hole)>,
    /// What the backend is told that it may touch, which for a growable buffer is up to its capacity.
    named: Vec<NamedRange>,
    pub(crate) memory: Vec<Kept>,
    /// The addresses of that memory, which stay known when a capture takes it over.
    pub(crate) ranges: Vec<NamedRange>,
    /// Whether what it writes must not overlap its other arguments.
    pub forbids_overlap: bool,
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
                let options = Cow::Borrowed(options);
                let op = Op::Launch { kernel: Cow::Borrowed(kernel), shape, options };
                Self::new(kernel.device(), &op, args)
            };
            check::shape(kernel, &grid, options)?.map(step).transpose()
        })
    }

    /// A copy of `len` bytes, not zero. `ends` has two addresses, the destination first.
    pub fn copy<'a>(device: &Device, ends: impl Args<'a>, len: usize) -> Result<Self> {
        ends.with_list(|ends| Self::on_addresses(device, &Op::copy(len, [false; 2]), ends, 2, len))
    }

    /// A fill of `count` repeats, not zero. `to` has one address.
    pub fn fill<'a>(
        device: &Device,
        to: impl Args<'a>,
        pattern: Pattern,
        count: usize,
    ) -> Result<Self> {
        to.with_list(|to| Self::on_addresses(device, &Op::Fill { pattern, count }, to, 1, count))
    }

    /// A call with these arguments.
    pub fn call<'a>(device: &Device, call: Arc<dyn Call>, args: impl Args<'a>) -> Result<Self> {
        args.with_list(|args| Self::new(device, &Op::Call(call), args))
    }

    /// A loop that runs `body` while the `u32` at the first address is not zero, or with
    /// `is_negated` while it is, and at most `most` times. The device may count the turns in a `u32`
    /// at the second address. The body is given as a template's steps are.
    pub fn repeat<'a>(
        device: &Device,
        addresses: impl Args<'a>,
        (most, is_negated): (u32, bool),
        body: impl IntoIterator<Item = (Step, Vec<usize>)>,
    ) -> Result<Self> {
        let body = Node::checked(device, body)?;
        let inner = Kept::merge_all(body.iter().flat_map(|node| &node.step.memory));
        let op = Op::Repeat(Arc::new(Repeat { body, most, is_negated }));
        let mut step = addresses.with_list(|it| Self::on_addresses(device, &op, it, 2, 4))?;
        step.memory.extend(inner);
        Ok(step)
    }

    fn on_addresses(
        device: &Device,
        op: &Op<'_>,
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

    /// A step that anyone may run at any time, and which therefore cannot use pinned memory.
    #[inline(never)]
    pub(crate) fn new(device: &Device, op: &Op<'_>, args: &ArgList<'_>) -> Result<Self> {
        Self::refuse_pinned(device, args).and_then(|()| Self::captured(device, op, args))
    }

    /// A step of a capture. Whoever ends that vouches for the host's use of its pinned memory.
    #[inline(never)]
    pub(crate) fn captured(device: &Device, op: &Op<'_>, args: &ArgList<'_>) -> Result<Self> {
        let range = |&(span, access): &(Span<'_>, Access)| NamedRange {
            address: span.address().on_device(),
            len: span.len as u64,
            is_written: access == Access::Write,
        };
        let memory = Self::keep(device, args)?;
        let widest =
            |(range, kept): (&NamedRange, &Kept)| NamedRange { len: kept.max_len(), ..*range };
        Ok(Self {
            device: device.clone(),
            op: op.to_owned(),
            params: args.params().into(),
            words: args.words.to_vec(),
            holes: args.holes.clone(),
            named: args.named.iter().zip(&memory).map(widest).collect(),
            memory,
            ranges: args.memory.iter().map(range).collect(),
            forbids_overlap: false,
        })
    }

    /// The host can borrow pinned memory at any time, which a later run would not know.
    pub(crate) fn refuse_pinned(device: &Device, args: &ArgList<'_>) -> Result<()> {
        if !args.memory.iter().any(|(span, _)| matches!(span.address(), Address::Pinned(_))) {
            return Ok(());
        }
        let message = "of recorded work, only the runtime's own captures can use pinned memory";
        let remedy = "copy between it and a buffer before or after the recorded work";
        Err(Error::new(ErrorKind::Unsupported, message)
            .with_remedy(remedy)
            .on_device(device.info()))
    }

    /// The memory among `args`, if `device` reaches it.
    pub(crate) fn keep(device: &Device, args: &ArgList<'_>) -> Result<Vec<Kept>> {
        let keep = |&(span, access): &(Span<'_>, Access)| {
            span.allocation.check_reached_by(device).map(|()| Kept::new(span, access))
        };
        args.memory.iter().map(keep).collect()
    }

    /// The placeholders among its arguments, in order.
    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.holes.iter().map(|(_, hole)| hole)
    }

    /// The placeholders, to be changed.
    pub fn holes_mut(&mut self) -> impl Iterator<Item = &mut Hole> {
        self.holes.iter_mut().map(|(_, hole)| hole)
    }

    /// The real memory among its arguments: for each, a number that is equal within one allocation,
    /// the range of bytes, and whether they are written.
    pub fn memory(&self) -> impl Iterator<Item = (usize, Range<u64>, bool)> {
        self.memory.iter().map(|kept| {
            let identity = std::ptr::from_ref(kept.allocation.usage()).addr();
            (identity, kept.start..kept.end, kept.access == Access::Write)
        })
    }

    /// The kernel's or the call's name, or `copy`, `fill`, `foreign`, `if` or `while`.
    pub fn name(&self) -> &str {
        self.op.name()
    }

    /// A hash of the work that is the same in every process: the kernel's code, the grid, the
    /// placeholders and all arguments but real addresses.
    pub fn digest(&self) -> [u8; 32] {
        let mut text = self.op.fingerprint();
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
        matches!(self.op, Op::Copy { .. })
    }

    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.op, Op::Foreign(_))
    }

    /// Whether its work can wait for anything, as a collective can.
    pub(crate) fn may_block(&self) -> bool {
        match &self.op {
            Op::Call(call) => !call.is_capturable(),
            other => matches!(other, Op::Repeat(_)),
        }
    }

    pub(crate) fn can_be_node(&self, graphs: &dyn RawGraphs) -> bool {
        self.op.can_be_node(graphs)
    }

    pub(crate) fn as_repeat(&self) -> Option<&Repeat> {
        match &self.op {
            Op::Repeat(repeat) => Some(repeat),
            _ => None,
        }
    }

    /// Whether `test` holds for one of its placeholders, or for one within its body.
    pub(crate) fn has_hole(&self, test: &dyn Fn(&Hole) -> bool) -> bool {
        let is_within = |it: &Repeat| it.body.iter().any(|node| node.step.has_hole(test));
        self.holes().any(test) || self.as_repeat().is_some_and(is_within)
    }

    /// The same step with its placeholders replaced for good.
    pub(crate) fn filled(&self, slots: &[u64]) -> Self {
        let (words, named) = self.with_values(slots, |it| (it.words.to_vec(), it.named.to_vec()));
        let ranges = [&self.ranges, &named[self.named.len()..]].concat();
        let mut step = Self { words, named, ranges, holes: Vec::new(), ..self.clone() };
        if let Some(Repeat { body, most, is_negated }) = self.as_repeat() {
            // The loop's own step has all of the body's memory.
            let fill = |Node { step, after }: &Node| Node {
                step: Self { memory: Vec::new(), ..step.filled(slots) },
                after: after.clone(),
            };
            let body = body.iter().map(fill).collect();
            step.op = Op::Repeat(Arc::new(Repeat { body, most: *most, is_negated: *is_negated }));
        }
        step
    }

    /// Lends its arguments, with a value from `slots` for each placeholder.
    #[inline]
    pub(crate) fn with_values<R>(&self, slots: &[u64], call: impl FnOnce(Values<'_>) -> R) -> R {
        let mut words = SmallVec::<[u64; 32]>::from_slice(&self.words);
        let mut named = SmallVec::<[NamedRange; 32]>::from_slice(&self.named);
        for &(word, Hole { slot, offset, len, is_written }) in &self.holes {
            words[word] = slots[slot as usize].wrapping_add(offset);
            if len > 0 {
                named.push(NamedRange { address: DevicePtr(words[word]), len, is_written });
            }
        }
        call(Values { params: &self.params, words: &words, named: &named, slots, pointers: None })
    }

    /// Lends it as a node of the backend's graph, with a value from `slots` for each placeholder.
    ///
    /// # Safety
    /// The driver may be called, and the work could be enqueued with these values.
    #[inline]
    pub(crate) unsafe fn with_node<R>(
        &self,
        slots: &[u64],
        call: impl FnOnce(&RawWork<'_>) -> Result<R>,
    ) -> Result<R> {
        self.with_values(slots, |values| match &self.op {
            Op::Call(library) => {
                // SAFETY: the work could be enqueued, and the caller may call the driver.
                let captured = unsafe {
                    CapturedGraph::of_call(self.device.context(), &**library, values.words)
                }?;
                call(&RawWork::Graph(captured.graph))
            }
            op => op.with_node(values, call),
        })
    }

    /// # Safety
    /// As for [`Op::submit`], on a stream of the step's device.
    pub(crate) unsafe fn submit(&self, on: RawStream, slots: &[u64]) -> Result<()> {
        // SAFETY: the caller vouches for the work with these values.
        self.with_values(slots, |values| unsafe {
            self.op.submit(self.device.context(), on, values)
        })
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Step({})", self.name())
    }
}
