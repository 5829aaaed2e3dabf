//! A lock that a panic does not poison, so that no call or `Drop` panics for another thread's sake.

pub(crate) use std::sync::MutexGuard;
use std::sync::{PoisonError, TryLockError};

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

    pub(crate) fn is_free(&self) -> bool {
        !matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the order between streams and the allocator are built on. loom's take their place where
/// `interleavings` checks those.
pub(crate) mod modelled {
    #[cfg(not(all(test, loom)))]
    pub(crate) use {super::Mutex, super::MutexGuard, std::sync::atomic::AtomicU64};

    #[cfg(all(test, loom))]
    pub(crate) use crate::interleavings::locks::{AtomicU64, Mutex, MutexGuard};
}
