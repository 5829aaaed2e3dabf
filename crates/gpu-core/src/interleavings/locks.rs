//! loom's locks and counters, in the form of those that they stand in for.

use std::sync::atomic::Ordering;

pub(crate) use loom::sync::MutexGuard;

#[derive(Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap()
    }
}

#[derive(Default)]
pub(crate) struct AtomicU64 {
    value: loom::sync::atomic::AtomicU64,
    /// Changed by each use. loom tries no other order for a store that follows its own thread's load.
    uses: loom::sync::atomic::AtomicU64,
    /// What `get_mut` lends, which is only ever read.
    copy: u64,
}

impl AtomicU64 {
    pub(crate) fn new(value: u64) -> Self {
        Self { value: value.into(), uses: 0.into(), copy: value }
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.uses.fetch_add(1, Ordering::Relaxed);
        self.value.load(order)
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.uses.fetch_add(1, Ordering::Relaxed);
        self.value.store(value, order);
    }

    pub(crate) fn get_mut(&mut self) -> &u64 {
        self.copy = self.value.with_mut(|value| *value);
        &self.copy
    }
}
