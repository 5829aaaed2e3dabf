//! A share in an allocation. The last one to go offers the allocation for reuse as it stands.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::Allocation;

#[derive(Clone)]
pub(crate) struct Owner(ManuallyDrop<Arc<Allocation>>);

impl From<Arc<Allocation>> for Owner {
    #[inline]
    fn from(allocation: Arc<Allocation>) -> Self {
        Self(ManuallyDrop::new(allocation))
    }
}

impl Deref for Owner {
    type Target = Arc<Allocation>;

    #[inline]
    fn deref(&self) -> &Arc<Allocation> {
        &self.0
    }
}

impl DerefMut for Owner {
    #[inline]
    fn deref_mut(&mut self) -> &mut Arc<Allocation> {
        &mut self.0
    }
}

impl Drop for Owner {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let allocation = unsafe { ManuallyDrop::take(&mut self.0) };
        // No weak reference to an allocation is ever made, so a count of one cannot rise.
        if Arc::strong_count(&allocation) == 1 {
            fence(Ordering::Acquire);
            allocation.retire();
        }
    }
}
