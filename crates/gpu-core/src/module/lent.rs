//! Lets a device own handles that point back at it, without a reference cycle.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;

use crate::Device;

/// A handle with a [`Device`] in it.
pub(crate) trait OnDevice {
    /// Drops the handle's other fields, and returns its device.
    fn into_device(self) -> Device;

    fn device_field(&self) -> &Device;
}

/// A handle that does not keep its device open. It can be cloned into one that does.
pub(crate) struct Lent<T: OnDevice>(ManuallyDrop<T>);

impl<T: OnDevice> Lent<T> {
    /// # Safety
    /// The caller has another handle of the device, and the result is read only by those who do.
    pub(crate) unsafe fn new(handle: T) -> Self {
        // SAFETY: this gives up the handle's count, which is not the last, and `drop` below does
        // not give it up again.
        drop(unsafe { std::ptr::read(handle.device_field()) });
        Self(ManuallyDrop::new(handle))
    }
}

impl<T: OnDevice> Deref for Lent<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: OnDevice> Drop for Lent<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        mem::forget(unsafe { ManuallyDrop::take(&mut self.0) }.into_device());
    }
}
