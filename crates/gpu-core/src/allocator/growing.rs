//! A reservation of its own whose start is mapped, for a buffer that grows in place.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::mapping::{Mapper, Mapping, Reservation};
use crate::Result;
use crate::order::{Context, Positions};
use crate::sync::Mutex;
use crate::value::DevicePtr;

/// The largest physical allocation. Shrinking gives memory back in whole ones.
const PIECE: usize = 64 << 20;

pub(crate) struct GrowingRange {
    mapper: Arc<Mapper>,
    reservation: Arc<Reservation>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Adjacent, from the reservation's start on.
    mappings: Vec<Mapping>,
    /// How many of them the current length needs.
    needed: usize,
    /// Counts the changes of `needed`. A release that was scheduled before a change does nothing.
    version: u64,
}

impl GrowingRange {
    /// `capacity` is not zero.
    pub(super) fn new(mapper: &Arc<Mapper>, capacity: usize) -> Result<Arc<Self>> {
        let len = capacity.next_multiple_of(mapper.page_size);
        let reservation = Reservation::new(&mapper.supply.context, len)?;
        Ok(Arc::new(Self { mapper: Arc::clone(mapper), reservation, state: Mutex::default() }))
    }

    pub(crate) fn address(&self) -> DevicePtr {
        DevicePtr(self.reservation.bytes.start)
    }

    /// Makes the first `len` bytes usable, and tells how many bytes of pages that takes. Pages past
    /// them are released once the work that `uses` gives has ended. `len` is within the capacity.
    ///
    /// # Safety
    /// Nothing but that work uses the bytes past `len`, until a later call makes them usable again.
    pub(super) unsafe fn resize(
        self: &Arc<Self>,
        len: usize,
        uses: impl FnOnce() -> Positions,
    ) -> Result<usize> {
        let (mut state, start) = (self.state.lock(), self.reservation.bytes.start);
        let end = start + len.next_multiple_of(self.mapper.page_size) as u64;
        let mapped = state.mappings.last().map_or(start, |last| last.bytes().end);
        if mapped < end {
            let new = ((end - mapped) as usize, PIECE.next_multiple_of(self.mapper.page_size));
            // SAFETY: the rest of the reservation is one gap, and the lock keeps others from mapping.
            state.mappings.extend(unsafe { self.mapper.map(&self.reservation, mapped, &[], new) }?);
        }
        let needed = state.mappings.partition_point(|mapping| mapping.start < end);
        if std::mem::replace(&mut state.needed, needed) != needed {
            state.version += 1;
            if needed < state.mappings.len() {
                let (range, version) = (Arc::clone(self), state.version);
                let kind =
                    self.mapper.unmapping(state.mappings[needed..].iter().map(|it| it.len).sum());
                // SAFETY: only the work in `uses` used those pages, and the job runs after it.
                let job = move |_: &_| unsafe { range.unmap_unneeded(version) };
                self.mapper.supply.context.release_after(uses(), kind, job);
            }
        }
        Ok(state.mappings[..needed].last().map_or(0, |last| (last.bytes().end - start) as usize))
    }

    /// # Safety
    /// No work uses the pages that were unneeded at `version`, and the driver may be called.
    unsafe fn unmap_unneeded(&self, version: u64) -> Result<()> {
        let (mut state, supply) = (self.state.lock(), &self.mapper.supply);
        let first = if state.version == version { state.needed } else { state.mappings.len() };
        // SAFETY: the length has not changed since, so nothing uses these mappings.
        let undone = state.mappings.drain(first..).map(|mapping| unsafe { mapping.undo(supply) });
        let outcome = undone.fold(Ok(()), Result::and);
        supply.releases.fetch_add(1, SeqCst);
        outcome
    }

    /// Lets a device that can access this one reach all that is mapped.
    pub(super) fn allow_peer(&self, peer: &Context) -> Result<()> {
        let state = self.state.lock();
        // SAFETY: each range is one mapping, and the caller has checked the peer.
        state.mappings.iter().try_for_each(|it| unsafe { self.mapper.allow(it.bytes(), peer) })
    }
}
