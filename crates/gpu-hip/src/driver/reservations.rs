//! The address ranges that are reserved for virtual memory.
//!
//! The runtime's pointer query gives the range of one mapping, though a buffer can span several.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_core::DevicePtr;

/// The end of each reservation, by its start.
#[derive(Debug, Default)]
pub(crate) struct Reservations(Mutex<BTreeMap<u64, u64>>);

impl Reservations {
    pub fn insert(&self, start: DevicePtr, len: usize) {
        self.lock().insert(start.0, start.offset(len).0);
    }

    pub fn remove(&self, start: DevicePtr) {
        self.lock().remove(&start.0);
    }

    pub fn around(&self, address: DevicePtr) -> Option<Range<u64>> {
        let before = self.lock().range(..=address.0).next_back().map(|(&start, &end)| start..end);
        before.filter(|range| range.contains(&address.0))
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
