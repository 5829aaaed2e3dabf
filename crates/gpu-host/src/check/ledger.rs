//! A checking device's allocations, and which of their bytes have been written.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

use gpu_core::{DevicePtr, Error, ErrorKind, Result};

use super::abi::Region;
use crate::memory::{Fill, Transfer};
use crate::unpoisoned;

#[derive(Default)]
pub(crate) struct Ledger {
    entries: RwLock<BTreeMap<u64, Arc<Entry>>>,
}

/// One allocation.
pub(super) struct Entry {
    pub(super) start: u64,
    pub(super) len: u64,
    marks: Option<Marks>,
    /// Whether one copy or fill has written it all. The marks then cost neither time nor memory.
    is_complete: AtomicBool,
}

/// A byte for each of an allocation's, which is zero until that is written.
struct Marks(NonNull<u8>, Layout);

// SAFETY: a mark is touched only with the byte that it stands for, and so in that byte's order.
unsafe impl Send for Marks {}
// SAFETY: as for `Send`.
unsafe impl Sync for Marks {}

impl Ledger {
    pub(crate) fn add_unwritten(&self, address: DevicePtr, len: usize) -> Result<()> {
        let marks = Marks::new(len).ok_or_else(|| {
            let message = format!("cannot allocate {len} bytes: the checks need as much again");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        self.add(address.0, len as u64, Some(marks));
        Ok(())
    }

    pub(crate) fn add_written(&self, address: DevicePtr, len: usize) {
        self.add(address.0, len as u64, None);
    }

    fn add(&self, start: u64, len: u64, marks: Option<Marks>) {
        let entry = Entry { start, len, marks, is_complete: AtomicBool::new(false) };
        unpoisoned(self.entries.write()).insert(start, Arc::new(entry));
    }

    pub(crate) fn remove(&self, address: DevicePtr) {
        unpoisoned(self.entries.write()).remove(&address.0);
    }

    pub(super) fn around(&self, address: u64) -> Option<Arc<Entry>> {
        let entries = unpoisoned(self.entries.read());
        let (_, entry) = entries.range(..=address).next_back()?;
        (address - entry.start < entry.len).then(|| Arc::clone(entry))
    }

    /// # Safety
    /// The fill may run now.
    pub(crate) unsafe fn note_fill(&self, fill: &Fill) {
        let len = fill.count as u64 * u64::from(fill.pattern.parts().1);
        // SAFETY: the fill lies within that allocation, and no other work uses its bytes.
        self.around(fill.to.0).inspect(|entry| unsafe { entry.mark(fill.to.0, len) });
    }

    /// A copy of what was never written is no fault, but its result counts as never written too.
    ///
    /// # Safety
    /// The transfer may run now.
    pub(crate) unsafe fn note_transfer(&self, Transfer { to, from, rows }: &Transfer) {
        let (Some(target), source) = (self.around(to.0), self.around(from.0)) else { return };
        let len = rows.width as u64;
        for row in 0..rows.count {
            let (to, from) = (to.offset(row * rows.to_pitch), from.offset(row * rows.from_pitch));
            let copied = source.as_ref().and_then(|source| source.marks(from.0, len));
            // SAFETY: both are the marks of a row, which the transfer may now read or write.
            unsafe {
                match (copied, target.marks(to.0, len)) {
                    (Some(copied), Some(marks)) => ptr::copy(copied, marks, rows.width),
                    _ => target.mark(to.0, len),
                }
            }
        }
    }
}

impl Entry {
    /// A part of it. The region's marks last as long as the entry.
    pub(super) fn region(&self, start: u64, len: u64, is_writable: bool) -> Region {
        let written = self.marks(start, len).unwrap_or(ptr::null_mut());
        Region { written, ..Region::new(start, len, is_writable) }
    }

    /// The marks of a range, if it lies within and may have unwritten bytes.
    fn marks(&self, start: u64, len: u64) -> Option<*mut u8> {
        let marks = self.marks.as_ref().filter(|_| !self.is_complete.load(Relaxed))?;
        let is_within = Region::new(self.start, self.len, false).holds(start, len);
        is_within.then(|| marks.0.as_ptr().wrapping_add((start - self.start) as usize))
    }

    /// # Safety
    /// The caller may write the range now.
    unsafe fn mark(&self, start: u64, len: u64) {
        if (start, len) == (self.start, self.len) {
            self.is_complete.store(true, Relaxed);
        } else if let Some(marks) = self.marks(start, len) {
            // SAFETY: there are that many, and they are the caller's as their bytes are.
            unsafe { marks.write_bytes(1, len as usize) };
        }
    }
}

impl Marks {
    fn new(len: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(len.max(1)).ok()?;
        // SAFETY: the size is not zero.
        Some(Self(NonNull::new(unsafe { alloc_zeroed(layout) })?, layout))
    }
}

impl Drop for Marks {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.0.as_ptr(), self.1) };
    }
}
