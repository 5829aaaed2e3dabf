//! Makes a device that is opened twice one [`Device`].

use std::collections::HashMap;
use std::sync::Weak;

use super::RawDevice;
use crate::device::Shared;
use crate::sync::Mutex;
use crate::{Device, Result};

/// The devices of one backend that are open now. With it, opening a GPU twice gives the same
/// [`Device`].
///
/// ```
/// use gpu_core::backend::{OpenDevices, RawDevice};
/// use gpu_core::{Device, Result};
///
/// /// The body of a backend's `Backend::open`.
/// fn open<D: RawDevice>(open: &OpenDevices, new: fn(usize) -> Result<D>) -> Result<Device> {
///     open.get_or_open(0, || new(0))
/// }
/// ```
#[derive(Debug, Default)]
pub struct OpenDevices(Mutex<HashMap<usize, Weak<Shared>>>);

impl OpenDevices {
    /// Returns the open device with that ordinal, or else wraps the one that `open` returns.
    ///
    /// # Errors
    /// The error of `open`.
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
