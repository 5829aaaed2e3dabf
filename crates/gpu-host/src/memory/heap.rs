//! Hands out memory within a limit, and remembers each range.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use gpu_core::backend::ALIGNMENT;
use gpu_core::{DevicePtr, Error, ErrorKind, MemoryInfo, Result};

use super::{address_of, pointer_to};
use crate::unpoisoned;

pub(crate) struct Heap {
    limit: u64,
    /// Bytes on each side of an allocation that belong to no other.
    margin: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    used: u64,
    ranges: BTreeMap<DevicePtr, Entry>,
}

struct Entry {
    len: u64,
    /// `None` for memory that the caller owns, and for mapped pages.
    block: Option<Block>,
}

struct Block {
    start: DevicePtr,
    layout: Layout,
}

impl Heap {
    pub(crate) fn new(limit: u64, margin: usize) -> Self {
        Self { limit, margin, state: Mutex::default() }
    }

    pub(crate) fn alloc(&self, len: usize) -> Result<DevicePtr> {
        self.charge(len)?;
        let Some(block) = Block::new(len.saturating_add(2 * self.margin)) else {
            self.refund(len);
            return Err(refusal(len, "the system has too little memory"));
        };
        let address =
            DevicePtr(block.start.offset(self.margin).0.next_multiple_of(ALIGNMENT as u64));
        let entry = Entry { len: len as u64, block: Some(block) };
        unpoisoned(self.state.lock()).ranges.insert(address, entry);
        Ok(address)
    }

    /// Counts `len` bytes against the limit.
    pub(crate) fn charge(&self, len: usize) -> Result<()> {
        let mut state = unpoisoned(self.state.lock());
        let free = self.limit - state.used;
        if len as u64 > free {
            return Err(refusal(len, &format!("{free} of {} are free", self.limit)));
        }
        state.used += len as u64;
        Ok(())
    }

    pub(crate) fn refund(&self, len: usize) {
        unpoisoned(self.state.lock()).used -= len as u64;
    }

    pub(crate) fn register(&self, address: DevicePtr, len: usize) {
        let entry = Entry { len: len as u64, block: None };
        unpoisoned(self.state.lock()).ranges.entry(address).or_insert(entry);
    }

    /// Forgets the range that starts at `address`, and frees it if it was allocated here.
    pub(crate) fn release(&self, address: DevicePtr) {
        let mut state = unpoisoned(self.state.lock());
        if let Some(Entry { len, block: Some(_) }) = state.ranges.remove(&address) {
            state.used -= len;
        }
    }

    /// The range that has `address`. With `joins`, adjacent mappings count as one range.
    pub(crate) fn range_around(&self, address: DevicePtr, joins: bool) -> Option<Range<u64>> {
        let state = unpoisoned(self.state.lock());
        let mut before = state.ranges.range(..=address).rev();
        let (start, entry) = before.next()?;
        let mut range = Some(start.0..start.0 + entry.len).filter(|it| it.contains(&address.0))?;
        if joins && entry.block.is_none() {
            while let Some((start, _)) =
                before.next().filter(|(at, it)| at.0 + it.len == range.start)
            {
                range.start = start.0;
            }
            while let Some(next) = state.ranges.get(&DevicePtr(range.end)) {
                range.end += next.len;
            }
        }
        Some(range)
    }

    pub(crate) fn info(&self) -> MemoryInfo {
        MemoryInfo::new(self.limit - unpoisoned(self.state.lock()).used, self.limit)
    }
}

fn refusal(len: usize, cause: &str) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("cannot allocate {len} bytes: {cause}"))
}

impl Block {
    /// Asks for room to align in, not for alignment: only then are the zeros untouched pages.
    fn new(len: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(len.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) };
        (!start.is_null()).then(|| Self { start: address_of(start), layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(pointer_to(self.start), self.layout) };
    }
}
