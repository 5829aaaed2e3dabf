//! Makes a device that is opened twice one [`Device`].

use std::collections::HashMap;
use std::sync::Weak;

use super::RawDevice;
use crate::device::Shared;
use crate::sync::Mutex;
use crate::{Device, Result};

/// The devices of one backend that are open now.
#[derive(Debug, Default)]
pub struct OpenDevices(Mutex<HashMap<usize, Weak<Shared>>>);

impl OpenDevices {
    /// Gives the open device of that ordinal, or else wraps what `open` returns.
    pub fn get_or_open<D: RawDevice>(
        &self,
        ordinal: usize,
        open: impl FnOnce() -> Result<D>,
    ) -> Result<Device> {
        let mut devices = self.0.lock();
        if let Some(shared) = devices.get(&ordinal).and_then(Weak::upgrade) {
            return Ok(Device { shared });
        }
        let device = Device::from_raw(open()?);
        devices.insert(ordinal, std::sync::Arc::downgrade(&device.shared));
        Ok(device)
    }
}
