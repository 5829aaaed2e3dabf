//! State that higher layers keep for each device, without the device knowing their types.

use std::any::Any;
use std::sync::OnceLock;

use crate::Device;

#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Modules,
    Staging,
}

pub(crate) trait Attachment: Any + Send + Sync {
    /// Each implementing type has a slot of its own.
    const SLOT: Slot;

    fn new(device: &Device) -> Self;
}

#[derive(Default)]
pub(super) struct Attachments([OnceLock<Box<dyn Any + Send + Sync>>; 2]);

impl Device {
    /// The device's value of that type, which is made on first use and lasts as long as it does.
    #[inline]
    pub(crate) fn attachment<T: Attachment>(&self) -> &T {
        let slot = &self.shared.attachments.0[T::SLOT as usize];
        let value = slot.get_or_init(|| Box::new(T::new(self))).downcast_ref();
        value.unwrap_or_else(|| unreachable!("each slot has one type"))
    }
}
