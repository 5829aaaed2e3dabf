//! Reserved addresses, and the physical pages that are mapped into them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use super::Supply;
use super::supply::limit_reached;
use crate::contract::{RawDevice, RawVirtualMemory};
use crate::order::{Context, Frees, Positions, Release};
use crate::sync::Mutex;
use crate::value::{DevicePtr, RawPages};
use crate::{Error, ErrorKind, Result};

/// Before more than this is created at once, the driver is asked whether it has that much. A
/// request that cannot succeed then does not take all the device's memory on its way to failing.
const CHECKED_BYTES: usize = 256 << 20;

fn virtual_memory(raw: &dyn RawDevice) -> Result<&dyn RawVirtualMemory> {
    raw.virtual_memory().ok_or_else(|| Error::unsupported("virtual memory"))
}

/// A range of addresses. It is freed once nothing is mapped in it and nobody has it.
pub(super) struct Reservation {
    context: Arc<Context>,
    pub(super) bytes: Range<u64>,
    /// The end of each unmapped range, by its start.
    gaps: Mutex<BTreeMap<u64, u64>>,
}

impl Reservation {
    /// `len` is a multiple of the page size, and not zero.
    pub(super) fn new(context: &Arc<Context>, len: usize) -> Result<Arc<Self>> {
        // SAFETY: the caller has checked the length, and `call` checks the rest.
        let start = context.call(|raw| unsafe { virtual_memory(raw)?.reserve_addresses(len) })?.0;
        let (context, bytes) = (Arc::clone(context), start..start + len as u64);
        let reservation = Self { context, bytes: bytes.clone(), gaps: Mutex::default() };
        reservation.open_gap(bytes);
        Ok(Arc::new(reservation))
    }

    /// The ranges in which nothing is mapped. Only the caller can make them shorter.
    pub(super) fn gaps(&self) -> Vec<Range<u64>> {
        self.gaps.lock().iter().map(|(&start, &end)| start..end).collect()
    }

    fn fill_gap(&self, bytes: Range<u64>) {
        let mut gaps = self.gaps.lock();
        let Some((&start, &end)) = gaps.range(..=bytes.start).next_back() else { return };
        gaps.remove(&start);
        let rests = [(start, bytes.start), (bytes.end, end)];
        gaps.extend(rests.into_iter().filter(|(start, end)| start < end));
    }

    fn open_gap(&self, bytes: Range<u64>) {
        let mut gaps = self.gaps.lock();
        let end = gaps.remove(&bytes.end).unwrap_or(bytes.end);
        let before = gaps.range(..bytes.start).next_back().filter(|(_, end)| **end == bytes.start);
        let start = before.map_or(bytes.start, |(&start, _)| start);
        gaps.insert(start, end);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let (start, len) = (self.bytes.start, (self.bytes.end - self.bytes.start) as usize);
        // SAFETY: every mapping holds the reservation until it has been undone, if it can be.
        self.context.release_after(Positions::default(), Release::HANDLE, move |raw| unsafe {
            virtual_memory(raw)?.free_addresses(DevicePtr(start), len)
        });
    }
}

/// One physical allocation.
struct Pages {
    handle: RawPages,
    /// Held while one of its mappings is made and given access, or is undone. If those overlap on
    /// two threads, CUDA 13.0 refuses to map the allocation ever again.
    remapping: Mutex<()>,
}

/// A physical allocation at one address. Pages that move keep each old mapping until its work ends.
pub(super) struct Mapping {
    reservation: Arc<Reservation>,
    pages: Arc<Pages>,
    pub(super) start: u64,
    pub(super) len: usize,
}

impl Mapping {
    pub(super) fn bytes(&self) -> Range<u64> {
        self.start..self.start + self.len as u64
    }

    /// Unmaps it, and frees its pages unless they have moved elsewhere.
    ///
    /// # Safety
    /// No unfinished work uses its addresses, and the driver may be called.
    pub(super) unsafe fn undo(self, supply: &Supply) -> Result<()> {
        let memory = virtual_memory(supply.context.raw())?;
        // SAFETY: this is one whole mapping, which nothing uses.
        let unmap = || unsafe { memory.unmap(DevicePtr(self.start), self.len) };
        // A mapping that stays keeps its memory from everyone, which is worth a second try.
        let remapping = self.pages.remapping.lock();
        let unmapped = unmap().or_else(|_| unmap());
        drop(remapping);
        if unmapped.is_ok() {
            self.reservation.open_gap(self.bytes());
        }
        let Some(pages) = Arc::into_inner(self.pages) else { return unmapped };
        supply.count_free(self.len);
        // SAFETY: this was the last mapping of the pages, and it has been undone if it can be.
        unmapped.and(unsafe { memory.release_pages(pages.handle, self.len) })
    }
}

/// Maps device memory for one device and for its peers.
pub(crate) struct Mapper {
    pub(super) supply: Arc<Supply>,
    pub(super) page_size: usize,
    /// The other devices whose kernels reach this one's memory.
    pub(super) peers: Mutex<Vec<Weak<Context>>>,
}

impl Mapper {
    /// Gives `None` for a device with no virtual memory.
    pub(super) fn new(supply: &Arc<Supply>) -> Option<Arc<Self>> {
        let page_size = supply.context.raw().virtual_memory()?.granularity();
        Some(Arc::new(Self { supply: Arc::clone(supply), page_size, peers: Mutex::default() }))
    }

    /// Maps, from `start` on, the pages of each of `moved` and then `new_bytes` of new pages, in
    /// physical allocations of at most `piece` bytes. If it fails, nothing has changed.
    ///
    /// # Safety
    /// Those addresses are within one gap of the reservation, and no other thread maps into it. The
    /// lengths are multiples of the page size, and `piece` is not zero.
    pub(super) unsafe fn map(
        &self,
        reservation: &Arc<Reservation>,
        start: u64,
        moved: &[&Mapping],
        (new_bytes, piece): (usize, usize),
    ) -> Result<Vec<Mapping>> {
        self.check_room(new_bytes)?;
        let (context, mut made) = (&self.supply.context, Vec::<Mapping>::new());
        let memory = virtual_memory(context.raw())?;
        let piece = if memory.maps_single_pages() { self.page_size } else { piece };
        let mut end = start;
        let mut add = |pages: Arc<Pages>, len: usize| {
            // SAFETY: the next `len` addresses are in the caller's gap, and the pages are as long.
            let mapped = context.call(|_| unsafe { memory.map(DevicePtr(end), len, pages.handle) });
            if let Err(error) = mapped {
                if let Some(pages) = Arc::into_inner(pages) {
                    self.supply.count_free(len);
                    // SAFETY: these pages were never mapped.
                    let _ = unsafe { memory.release_pages(pages.handle, len) };
                }
                return Err(error);
            }
            let mapping = Mapping { reservation: Arc::clone(reservation), pages, start: end, len };
            reservation.fill_gap(mapping.bytes());
            end = mapping.bytes().end;
            made.push(mapping);
            Ok(())
        };
        let remapping: Vec<_> = moved.iter().map(|old| old.pages.remapping.lock()).collect();
        let mut outcome = moved.iter().try_for_each(|old| add(Arc::clone(&old.pages), old.len));
        for len in (0..new_bytes).step_by(piece).map(|done| piece.min(new_bytes - done)) {
            // SAFETY: the length is a multiple of the page size, and not zero.
            let create = |_: &dyn RawDevice| unsafe { memory.create_pages(len) };
            outcome = outcome.and_then(|()| self.supply.count_allocation(len, create)).and_then(
                |handle| add(Arc::new(Pages { handle, remapping: Mutex::default() }), len),
            );
        }
        let peers: Vec<_> = self.peers.lock().iter().filter_map(Weak::upgrade).collect();
        for device in std::iter::once(context).chain(&peers) {
            // SAFETY: the range is the mappings just made, and each device is this one or its peer.
            outcome = outcome.and_then(|()| unsafe { self.allow(start..end, device) });
        }
        drop(remapping);
        if let Err(error) = outcome {
            // SAFETY: nobody has seen the new addresses, and the driver was called for each.
            made.into_iter().for_each(|mapping| drop(unsafe { mapping.undo(&self.supply) }));
            return Err(error);
        }
        Ok(made)
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes > self.supply.room() {
            return Err(limit_reached());
        }
        // SAFETY: `call` checks all that the method asks.
        let free = || self.supply.context.call(|raw| unsafe { raw.memory_info() });
        if bytes > CHECKED_BYTES && bytes as u64 > free()?.free {
            return Err(Error::new(ErrorKind::OutOfMemory, "the device has too little memory"));
        }
        Ok(())
    }

    /// Lets `device` read and write `bytes`.
    ///
    /// # Safety
    /// The range consists of whole mappings, and `device` is this one or can access it.
    pub(super) unsafe fn allow(&self, bytes: Range<u64>, device: &Context) -> Result<()> {
        let (start, len) = (DevicePtr(bytes.start), (bytes.end - bytes.start) as usize);
        // SAFETY: the caller has checked the range and the device, and `call` checks the rest.
        self.supply
            .context
            .call(|raw| unsafe { virtual_memory(raw)?.allow(start, len, device.raw()) })
    }

    /// The kind of job that unmaps memory, and so frees that many bytes.
    pub(super) fn unmapping(&self, bytes: usize) -> Release {
        match self.supply.context.stalls.on_unmap {
            true => Release::stalling(Frees::DeviceMemory, bytes),
            false => Release::prompt(Frees::DeviceMemory),
        }
    }

    /// Undoes a mapping in the background once `pending` has ended.
    ///
    /// # Safety
    /// Nothing but `pending` uses its addresses.
    pub(super) unsafe fn release(&self, mapping: Mapping, pending: Positions) {
        let supply = Arc::clone(&self.supply);
        let has_moved = Arc::strong_count(&mapping.pages) > 1;
        let kind = self.unmapping(if has_moved { 0 } else { mapping.len });
        self.supply.context.release_after(pending, kind, move |_| {
            // SAFETY: only `pending` used it, and that has ended. The reclaimer may call the driver.
            let undone = unsafe { mapping.undo(&supply) };
            supply.releases.fetch_add(1, SeqCst);
            undone
        });
    }
}
