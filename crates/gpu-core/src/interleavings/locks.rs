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

/// loom checks that some lock orders all accesses to the value.
#[derive(Default)]
pub(crate) struct Guarded<T>(loom::cell::UnsafeCell<T>);

// SAFETY: callers of `with` hold a lock, and loom fails the test if they do not.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    /// # Safety
    /// The caller holds the lock that protects the value.
    pub(crate) unsafe fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the caller's lock excludes every other access.
        self.0.with_mut(|value| access(unsafe { &mut *value }))
    }
}

pub(crate) fn spin_until(mut is_ready: impl FnMut() -> bool) {
    while !is_ready() {
        loom::thread::yield_now();
    }
}

#[derive(Default)]
pub(crate) struct AtomicU64 {
    value: loom::sync::atomic::AtomicU64,
    /// Changed by each use. loom tries no other order for a store that follows its own thread's load.
    uses: loom::sync::atomic::AtomicU64,
}

impl AtomicU64 {
    pub(crate) fn new(value: u64) -> Self {
        Self { value: value.into(), uses: 0.into() }
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.uses.fetch_add(1, Ordering::Relaxed);
        self.value.load(order)
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.uses.fetch_add(1, Ordering::Relaxed);
        self.value.store(value, order);
    }
}
