//! Locks that a panic does not poison, so that no call or `Drop` panics for another thread's sake.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
pub(crate) use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, TryLockError};
use std::time::Duration;

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has a hook at exit"))]
    pub(crate) fn is_free(&self) -> bool {
        !matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock for a few nanoseconds of work that one thread nearly always has to itself. It costs one
/// atomic operation where a mutex costs two. Never hold it across a driver call.
#[derive(Default)]
#[cfg_attr(all(test, loom), allow(dead_code))]
pub(crate) struct SpinLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the flag gives one thread at a time access to the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

#[cfg_attr(all(test, loom), allow(dead_code))]
pub(crate) struct SpinGuard<'a, T>(&'a SpinLock<T>, PhantomData<&'a mut T>);

#[cfg_attr(all(test, loom), allow(dead_code))]
impl<T> SpinLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { is_locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub(crate) fn lock(&self) -> SpinGuard<'_, T> {
        while self.is_locked.swap(true, Ordering::Acquire) {
            spin_until(|| !self.is_locked.load(Ordering::Relaxed));
        }
        SpinGuard(self, PhantomData)
    }
}

impl<T> Deref for SpinGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for SpinGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock, and is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for SpinGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_locked.store(false, Ordering::Release);
    }
}

/// Waits for a condition that another thread is about to make true. It spins, then yields, and
/// then sleeps, so that a thread which has been preempted or blocked can get there.
#[cold]
pub(crate) fn spin_until(mut is_ready: impl FnMut() -> bool) {
    let mut tries = 0u64;
    while !is_ready() {
        match tries {
            0..64 => std::hint::spin_loop(),
            64..256 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros((tries - 255).min(1000))),
        }
        tries += 1;
    }
}

/// The primitives under dependency tracking and the allocator. The `interleavings` tests replace
/// them with loom's.
pub(crate) mod modelled {
    #[cfg(not(all(test, loom)))]
    pub(crate) use {
        super::{Mutex, MutexGuard, SpinLock, spin_until},
        cell::Guarded,
        std::sync::atomic::AtomicU64,
    };

    #[cfg(all(test, loom))]
    pub(crate) use crate::interleavings::locks::{
        AtomicU64, Guarded, Mutex, Mutex as SpinLock, MutexGuard, spin_until,
    };

    #[cfg(not(all(test, loom)))]
    mod cell {
        /// A value that a lock in some other object protects.
        #[derive(Default)]
        pub(crate) struct Guarded<T>(std::cell::UnsafeCell<T>);

        // SAFETY: callers of `with` hold a lock that gives one thread at a time access.
        unsafe impl<T: Send> Sync for Guarded<T> {}

        impl<T> Guarded<T> {
            /// # Safety
            /// The caller holds the lock that protects the value.
            #[inline]
            pub(crate) unsafe fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
                // SAFETY: the caller's lock excludes every other access.
                access(unsafe { &mut *self.0.get() })
            }
        }
    }
}
