//! An open device.

mod info;

use std::sync::Arc;

pub use info::{Attribute, BankWidth, DeviceInfo, MemoryInfo, MemoryKind, PointerInfo};

use crate::backend::RawDevice;

/// An open GPU, or the CPU.
#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    raw: Box<dyn RawDevice>,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw.info().fmt(f)
    }
}

impl Device {
    /// Wraps a backend's device.
    pub fn from_raw(raw: impl RawDevice) -> Self {
        Self { shared: Arc::new(Shared { raw: Box::new(raw) }) }
    }

    /// The device's identity and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.shared.raw.info()
    }
}
