//! Collectives that start together.

use std::fmt;
use std::sync::Arc;

use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::graph::Call;
use gpu_core::{ArgList, Error, ErrorKind, Result, Stream};
use gpu_exec::Recorder;
use smallvec::SmallVec;

use crate::engine::Engine;
use crate::operand::Operand;
use crate::operation::{Kind, Operation, check_apart};
use crate::{Communicator, invalid};

/// Collectives of one communicator that start together, so that none waits for another. None may
/// write memory that another uses.
///
/// ```
/// # use gpu_core::{Buffer, Result, Stream};
/// # use gpu_collectives::Communicator;
/// fn rotate(ring: &Communicator, on: &Stream, to: &mut Buffer<f32>, from: &Buffer<f32>) -> Result<()> {
///     let (rank, size) = (ring.rank(), ring.size());
///     ring.send(from, (rank + 1) % size).and(ring.receive(to, (rank + size - 1) % size)).queue(on)
/// }
/// ```
#[derive(Debug)]
#[must_use = "a collective does nothing until it is queued or recorded"]
pub struct Group<'a> {
    communicator: &'a Communicator,
    entries: Result<Few<Entry<'a>>>,
}

/// Most groups have one collective, which then needs no heap.
pub(crate) type Few<T> = SmallVec<[T; 1]>;

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) kind: Kind,
    pub(crate) sides: Sides<'a>,
}

#[derive(Debug)]
pub(crate) enum Sides<'a> {
    /// The destination first.
    Both(Operand<'a>, Operand<'a>),
    InPlace(Operand<'a>),
    To(Operand<'a>),
    From(Operand<'a>),
}

impl Sides<'_> {
    /// The bytes of the destination and of the source.
    pub(crate) fn lens(&self) -> [usize; 2] {
        match self {
            Self::Both(to, from) => [to.len(), from.len()],
            Self::InPlace(data) => [data.len(); 2],
            Self::To(to) => [to.len(), 0],
            Self::From(from) => [0, from.len()],
        }
    }
}

impl<'a> Group<'a> {
    pub(crate) fn new(communicator: &'a Communicator, entries: Result<Few<Entry<'a>>>) -> Self {
        Self { communicator, entries }
    }

    /// Adds another group's collectives.
    pub fn and(self, other: Self) -> Self {
        let entries = self.entries.and_then(|mut entries| {
            if !std::ptr::eq(self.communicator, other.communicator) {
                return Err(invalid("a group has collectives of two communicators"));
            }
            entries.extend(other.entries?);
            Ok(entries)
        });
        Self { entries, ..self }
    }

    /// Queues them, or captures them if the stream is a capture's. If one has wrong lengths or
    /// ranks, none is queued.
    pub fn queue(self, stream: &Stream) -> Result<()> {
        let own = self.communicator.device();
        if stream.device() != own {
            let (own, other) = (own.info(), stream.device().info());
            let message = format!("a communicator on {own} was given a stream of another, {other}");
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        let (engine, runs_now) = (&self.communicator.engine, !stream.is_capturing());
        let mut args = ArgList::new();
        let call = self.into_call(&mut args, runs_now)?;
        let watched = call.plan.first().map(|&(kind, _)| kind).filter(|_| runs_now);
        // SAFETY: it keeps to its arguments, since all ranks agree as was promised on joining.
        unsafe { stream.call(call, &args) }?;
        watched.map_or(Ok(()), |kind| engine.watch(stream, kind))
    }

    /// Records them into an executable, on its values or on real buffers.
    pub fn record(self, recorder: &mut Recorder) -> Result<()> {
        let mut args = ArgList::new();
        let call = self.into_call(&mut args, false)?;
        // SAFETY: as in `queue`, whatever the arrays hold.
        unsafe { recorder.call(call, &args) }
    }

    fn into_call(self, args: &mut ArgList<'a>, is_watched: bool) -> Result<Collectives> {
        let mut plan = Few::new();
        for Entry { kind, sides } in
            self.entries?.into_iter().filter(|it| it.sides.lens() != [0; 2])
        {
            let (lens, first) = (sides.lens(), args.params().len());
            match sides {
                Sides::Both(to, from) => [to, from].into_iter().for_each(|it| it.push_to(args)),
                Sides::InPlace(one) | Sides::To(one) | Sides::From(one) => one.push_to(args),
            }
            plan.push((kind, [(first, lens[0]), (args.params().len() - 1, lens[1])]));
        }
        args.writes(self.communicator.turn.write());
        Ok(Collectives { engine: Arc::clone(&self.communicator.engine), plan, is_watched })
    }
}

struct Collectives {
    engine: Arc<dyn Engine>,
    /// For each destination and source, which argument it is and its bytes.
    plan: Few<(Kind, [(usize, usize); 2])>,
    /// Whether whoever queues it starts its timeout. A graph or an executable does not.
    is_watched: bool,
}

impl Call for Collectives {
    fn name(&self) -> &str {
        if let [(kind, _)] = self.plan[..] { kind.name() } else { "group" }
    }

    unsafe fn queue(&self, device: &dyn RawDevice, stream: RawStream, args: &[u64]) -> Result<()> {
        let operation = |&(kind, sides): &(Kind, [(usize, usize); 2])| {
            let [to, from] = sides.map(|(index, len)| args[index]..args[index] + len as u64);
            Operation { kind, to, from }
        };
        let group: Few<_> = self.plan.iter().map(operation).collect();
        check_apart(&group)?;
        let Some(first) = group.first() else { return Ok(()) };
        // SAFETY: the caller keeps the stream and the memory valid. The communicator's turn is among
        // the arguments, so this is its device, and its groups come one at a time.
        unsafe {
            self.engine.queue(device, stream, &group)?;
            if self.is_watched { Ok(()) } else { self.engine.watch_raw(device, stream, first.kind) }
        }
    }
}

impl fmt::Debug for Collectives {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Collectives").field(&self.plan).finish()
    }
}
