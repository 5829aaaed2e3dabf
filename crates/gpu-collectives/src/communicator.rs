//! One rank's handle, and the collectives that it offers.

use std::fmt;
use std::sync::Arc;

use gpu_core::{Device, Pod, Result, View};
use gpu_exec::Element;

use crate::engine::Engine;
use crate::group::{Entry, Few, Sides};
use crate::operation::Kind;
use crate::{Destination, Group, Reduction, Source, invalid};

/// One rank among several, on one device. [`Options`](crate::Options) makes it.
///
/// Each collective gives a [`Group`], which does nothing until it is queued or recorded. Reductions
/// take `i8`, `u8`, and integers and floats of 32 and 64 bits, and on GPUs `f16` and `bf16` too.
pub struct Communicator {
    pub(crate) engine: Arc<dyn Engine>,
    /// Every collective writes this, so the runtime keeps them in the order queued.
    pub(crate) turn: View<u8>,
    rank: usize,
    size: usize,
}

impl Communicator {
    pub(crate) fn new(
        device: &Device,
        engine: Arc<dyn Engine>,
        rank: usize,
        size: usize,
    ) -> Result<Self> {
        Ok(Self { engine, turn: device.stream()?.alloc(1)?.into(), rank, size })
    }

    /// This one's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The device that its buffers and streams belong to.
    pub fn device(&self) -> &Device {
        self.turn.device()
    }

    /// Waits for its collectives, and for the engine to deliver what they sent.
    ///
    /// Dropping it does that in the background, for which the process's exit waits at most ten
    /// seconds. Graphs and executables keep a communicator that was dropped, but fail with one that
    /// has left.
    pub fn leave(self) -> Result<()> {
        let stream = self.device().stream()?;
        stream.claim((self.turn.write(),))?;
        stream.synchronize()?;
        self.engine.leave()
    }

    /// An empty group.
    pub fn group(&self) -> Group<'_> {
        Group::new(self, Ok(Few::new()))
    }

    /// Gives every rank the combination of all ranks' elements. The lengths are equal.
    pub fn all_reduce<'a, T: Element>(
        &'a self,
        to: impl Destination<'a, T>,
        from: impl Source<'a, T>,
        by: Reduction,
    ) -> Group<'a> {
        self.between::<T>(Kind::AllReduce(T::TYPE, by), Sides::Both(to.written(), from.read()))
    }

    /// Like [`all_reduce`](Self::all_reduce), with the result in the place of this rank's elements.
    pub fn all_reduce_in_place<'a, T: Element>(
        &'a self,
        data: impl Destination<'a, T>,
        by: Reduction,
    ) -> Group<'a> {
        self.between::<T>(Kind::AllReduce(T::TYPE, by), Sides::InPlace(data.written()))
    }

    /// Gives `root` the combination of all ranks' elements. Other ranks' `to` is left as it is, and
    /// may be empty.
    pub fn reduce<'a, T: Element>(
        &'a self,
        to: impl Destination<'a, T>,
        from: impl Source<'a, T>,
        by: Reduction,
        root: usize,
    ) -> Group<'a> {
        let (to, from) = (to.written(), from.read());
        let sides = if root == self.rank { Sides::Both(to, from) } else { Sides::From(from) };
        self.between::<T>(Kind::Reduce(T::TYPE, by, root), sides)
    }

    /// Combines all ranks' elements, and gives each rank its share. `from` is `size` times as long
    /// as `to`.
    pub fn reduce_scatter<'a, T: Element>(
        &'a self,
        to: impl Destination<'a, T>,
        from: impl Source<'a, T>,
        by: Reduction,
    ) -> Group<'a> {
        self.between::<T>(Kind::ReduceScatter(T::TYPE, by), Sides::Both(to.written(), from.read()))
    }

    /// Gives every rank all ranks' elements, in their order. `to` is `size` times as long as `from`.
    pub fn all_gather<'a, T: Pod>(
        &'a self,
        to: impl Destination<'a, T>,
        from: impl Source<'a, T>,
    ) -> Group<'a> {
        self.between::<T>(Kind::AllGather, Sides::Both(to.written(), from.read()))
    }

    /// Gives every rank the elements of `root`.
    pub fn broadcast<'a, T: Pod>(
        &'a self,
        data: impl Destination<'a, T>,
        root: usize,
    ) -> Group<'a> {
        self.between::<T>(Kind::Broadcast(root), Sides::InPlace(data.written()))
    }

    /// Sends to `peer`, which receives as many elements. It may hold up the stream until then, so
    /// ranks that exchange put both directions in one group.
    pub fn send<'a, T: Pod>(&'a self, from: impl Source<'a, T>, peer: usize) -> Group<'a> {
        self.between::<T>(Kind::Send(peer), Sides::From(from.read()))
    }

    /// Receives what `peer` sends next.
    pub fn receive<'a, T: Pod>(&'a self, to: impl Destination<'a, T>, peer: usize) -> Group<'a> {
        self.between::<T>(Kind::Receive(peer), Sides::To(to.written()))
    }

    fn between<'a, T>(&'a self, kind: Kind, sides: Sides<'a>) -> Group<'a> {
        let entry = Entry { kind, sides };
        Group::new(self, self.check(&entry, size_of::<T>()).map(|()| Few::from_buf([entry])))
    }

    fn check(&self, Entry { kind, sides }: &Entry<'_>, element: usize) -> Result<()> {
        let (name, size) = (kind.name(), self.size);
        if let Some(rank) = kind.rank().filter(|&rank| rank >= size) {
            return Err(invalid(format!("`{name}` names rank {rank}, but there are {size} ranks")));
        }
        if let Sides::Both(to, from) = sides {
            let [to, from] = [to, from].map(|side| side.len() / element.max(1));
            let (fits, rule) = match kind {
                Kind::AllGather => (from.checked_mul(size) == Some(to), "one source for each"),
                Kind::ReduceScatter(..) => {
                    (to.checked_mul(size) == Some(from), "one share for each")
                }
                _ => (to == from, "equal lengths on all"),
            };
            if !fits {
                return Err(invalid(format!(
                    "`{name}` from {from} elements into {to}: it takes {rule} of {size} ranks"
                )));
            }
        }
        self.engine.admit(*kind, sides.lens().into_iter().max().unwrap_or(0))
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {} on {})", self.rank, self.size, self.device().info())
    }
}
