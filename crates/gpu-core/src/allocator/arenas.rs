//! Grows the pool by mapping pages into reserved addresses.
//!
//! A request that fits no free range extends one, so that only the missing part is mapped. Once the
//! pool holds clearly more than was ever in use, those pages are *moved* there from other free
//! ranges, and are not created. Free memory in scattered pieces thus serves a request of any size.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Address;
use super::free_ranges::{Block, FreeRanges, Usable};
use super::mapping::{Mapper, Mapping, Reservation};
use super::pool::{Pool, Request, Taken};
use crate::Result;
use crate::order::{Context, Positions};
use crate::sync::modelled::Mutex;
use crate::value::DevicePtr;

const MIB: usize = 1 << 20;
/// The least that is reserved at a time. It is twice the device's memory if that is more, so that
/// free ranges seldom end at a reservation's end.
const LEAST_RESERVATION: usize = 1 << 30;

pub(super) struct Arenas {
    pub(super) mapper: Arc<Mapper>,
    /// Those for large blocks, then those for small ones.
    reservations: [Vec<Arc<Reservation>>; 2],
    /// By address.
    pub(super) mappings: BTreeMap<u64, Mapping>,
    /// How many bytes have been moved since the last trim.
    moved: usize,
}

/// Where a new block goes.
struct Placement {
    reservation: Arc<Reservation>,
    /// The gap that gets pages from its start on.
    gap: Block,
    /// How much of the gap needs them.
    missing: usize,
    /// The block starts here, in the free memory before the gap if there is any.
    run: Block,
}

impl Arenas {
    pub(super) fn new(mapper: Arc<Mapper>) -> Self {
        Self { mapper, reservations: Default::default(), mappings: BTreeMap::new(), moved: 0 }
    }

    /// Maps what the request lacks, and takes its block. If `is_short`, as many pages as possible
    /// are moved. If it fails, nothing has changed.
    pub(super) fn grow(
        &mut self,
        pool: &Mutex<Pool>,
        request: Request,
        usable: Usable<'_>,
        is_short: bool,
    ) -> Result<Taken> {
        let is_small = request.is_small();
        let (mut locked, placement) = loop {
            let mut locked = pool.lock();
            match self.place(locked.ranges(is_small), request, usable) {
                Some(placement) => break (locked, placement),
                None => drop(locked),
            }
            self.reserve(request)?;
        };
        let Placement { reservation, gap, missing, run } = placement;
        if missing == 0 {
            return Ok(locked.take_from(run, request));
        }
        let budget = if is_short { 0 } else { self.budget(&locked, request) };
        let needed = self.mapper.supply.reserved() + missing;
        let excess = needed.saturating_sub(budget);
        // The driver's cost is for each call, so a large pool grows a little ahead of its requests.
        let most = (gap.size - missing).min(budget.saturating_sub(needed));
        let ahead = (needed / 32).min(most).min(if is_small { 16 * MIB } else { usize::MAX });
        let ahead = ahead / self.mapper.page_size * self.mapper.page_size;

        // What the block needs of the free ranges leaves the pool while the driver is called.
        let (ranges, end) = (locked.ranges(is_small), run.start() + request.size as u64);
        let sides = [run.start()..gap.start(), gap.end()..end].into_iter();
        let sides = sides.filter(|side| !side.is_empty()).map(|side| run.at(side));
        let sides: Vec<Taken> = sides.map(|side| (side, ranges.remove(side.bytes()))).collect();
        let sources = self.take_movable(&mut locked, usable, excess.min(missing), gap.size);
        drop(locked);

        let moved: Vec<_> = sources.iter().map(|(old, _)| &self.mappings[&old.start()]).collect();
        let moved_bytes: usize = moved.iter().map(|mapping| mapping.len).sum();
        let new = (missing.saturating_sub(moved_bytes) + ahead, self.piece_size(request.size));
        // SAFETY: all of it fits the gap, and `&mut self` keeps other threads from mapping.
        let made = unsafe { self.mapper.map(&reservation, gap.start(), &moved, new) };

        let mut locked = pool.lock();
        let mut restore =
            |(block, pending): Taken| locked.ranges(block.is_small).insert(block, pending);
        sides.into_iter().for_each(&mut restore);
        let mut sources = sources.into_iter();
        let made = made.inspect_err(|_| sources.by_ref().for_each(restore))?;
        let ranges = locked.ranges(is_small);
        for mapping in made {
            let pending = sources.next().map_or_else(Positions::default, |(old, pending)| {
                self.release(old.start(), pending.clone());
                pending
            });
            ranges.insert(gap.at(mapping.bytes()), pending);
            self.mappings.insert(mapping.start, mapping);
        }
        self.moved += moved_bytes;
        Ok(locked.take_from(run, request))
    }

    /// Finds the gap in which the request needs the fewest pages.
    fn place(
        &self,
        ranges: &FreeRanges,
        request: Request,
        usable: Usable<'_>,
    ) -> Option<Placement> {
        let is_small = request.is_small();
        let consider = |reservation: &Arc<Reservation>, gap: Range<u64>| {
            let gap = Block {
                address: Address::Device(DevicePtr(gap.start)),
                size: (gap.end - gap.start) as usize,
                region: reservation.bytes.start,
                is_small,
                requester: request.requester,
            };
            let run = ranges.widen(gap, usable);
            let lacking = request.size.saturating_sub((gap.start() - run.start()) as usize);
            let missing = lacking.next_multiple_of(self.mapper.page_size).min(gap.size);
            let reservation = Arc::clone(reservation);
            (run.size >= request.size).then_some(Placement { reservation, gap, missing, run })
        };
        let reservations = self.reservations[usize::from(is_small)].iter();
        let gaps = reservations.flat_map(|it| it.gaps().into_iter().map(move |gap| (it, gap)));
        gaps.filter_map(|(it, gap)| consider(it, gap)).min_by_key(|it| (it.missing, it.gap.size))
    }

    fn reserve(&mut self, request: Request) -> Result<()> {
        let context = &self.mapper.supply.context;
        let total = usize::try_from(context.info.total_memory.saturating_mul(2)).unwrap_or(0);
        let reserve =
            |len: usize| Reservation::new(context, len.next_multiple_of(self.mapper.page_size));
        let least = LEAST_RESERVATION.max(request.size);
        // A process can have few addresses, as under `ulimit -v`.
        let reservation = reserve(total.max(least)).or_else(|_| reserve(least))?;
        self.reservations[usize::from(request.is_small())].push(reservation);
        Ok(())
    }

    /// How much may be reserved before pages are moved. Moving costs driver calls, so a program that
    /// keeps causing it gets more room.
    fn budget(&self, pool: &Pool, request: Request) -> usize {
        let figures = &pool.figures;
        let peak = figures.peak_since_trim.max(figures.in_use() + request.size);
        let busy = pool.busy_bytes(request.requester);
        let slack = peak / 64 + 32 * MIB + (self.moved / 10).min((peak / 6).max(256 * MIB));
        let supply = &self.mapper.supply;
        (peak + busy + figures.parked + slack).min(supply.reserved() + supply.room())
    }

    /// The size of each physical allocation of a block. The driver's cost is for each allocation,
    /// and only a wholly free one can be moved.
    fn piece_size(&self, block_size: usize) -> usize {
        let size = (block_size / 8).next_power_of_two().clamp(32 * MIB, 128 * MIB);
        size.next_multiple_of(self.mapper.page_size)
    }

    /// Removes wholly free mappings from the pool: `wanted` bytes of them if it can, and at most
    /// `most`. Those in the shortest runs go first, since they are of the least use where they are.
    fn take_movable(
        &self,
        pool: &mut Pool,
        usable: Usable<'_>,
        wanted: usize,
        most: usize,
    ) -> Vec<Taken> {
        let (mut taken, mut bytes) = (Vec::new(), 0);
        let all = pool.free.iter().filter(|_| wanted > 0);
        for run in all.flat_map(|it| it.runs(self.mapper.page_size, usable)).collect::<Vec<_>>() {
            let ranges = pool.ranges(run.is_small);
            for (_, mapping) in self.mappings.range(run.bytes()) {
                if bytes < wanted && bytes + mapping.len <= most && mapping.bytes().end <= run.end()
                {
                    bytes += mapping.len;
                    taken.push((run.at(mapping.bytes()), ranges.remove(mapping.bytes())));
                }
            }
        }
        taken
    }

    /// Releases every mapping that is wholly free.
    pub(super) fn release_unused(&mut self, pool: &mut Pool) {
        for (block, pending) in self.take_movable(pool, &|_| true, usize::MAX, usize::MAX) {
            self.release(block.start(), pending);
        }
        self.moved = 0;
    }

    /// The mapping at `start` has left the pool, and so has no owner and cannot get one.
    fn release(&mut self, start: u64, pending: Positions) {
        if let Some(mapping) = self.mappings.remove(&start) {
            // SAFETY: it was free, so nothing but the work that was pending on it uses it.
            unsafe { self.mapper.release(mapping, pending) };
        }
    }

    /// Lets a device that can access this one reach all that is mapped.
    pub(super) fn allow_peer(&self, peer: &Context) -> Result<()> {
        // SAFETY: each range is one mapping, and the caller has checked the peer.
        self.mappings.values().try_for_each(|it| unsafe { self.mapper.allow(it.bytes(), peer) })
    }
}
