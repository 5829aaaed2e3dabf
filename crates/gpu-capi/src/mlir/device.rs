//! Each thread's default device.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

use streamexec::{Device, Result, Stream};

use super::report;
use crate::lock;
use crate::values::invalid;

/// A device that stays open for the rest of the process.
pub(super) struct DeviceState {
    /// The stream that a null handle stands for.
    pub(super) stream: Stream,
    /// Idle streams that C has destroyed. They are reused, because generated code creates a stream
    /// for each launch.
    pub(super) stream_pool: Mutex<Vec<Stream>>,
}

static DEVICES: Mutex<Vec<&'static DeviceState>> = Mutex::new(Vec::new());
static DEFAULT: OnceLock<Result<&'static DeviceState>> = OnceLock::new();

thread_local! {
    static CHOSEN: Cell<Option<&'static DeviceState>> = const { Cell::new(None) };
}

impl DeviceState {
    #[inline]
    pub(super) fn current() -> Result<&'static Self> {
        CHOSEN.get().map_or_else(Self::default, Ok)
    }

    fn default() -> Result<&'static Self> {
        DEFAULT.get_or_init(|| Self::of(&streamexec::default_device()?)).clone()
    }

    pub(super) fn of(device: &Device) -> Result<&'static Self> {
        let mut devices = lock(&DEVICES);
        if let Some(state) = devices.iter().find(|state| state.stream.device() == device) {
            return Ok(state);
        }
        let state = Self { stream: device.stream()?, stream_pool: Mutex::default() };
        let state = &*Box::leak(Box::new(state));
        devices.push(state);
        Ok(state)
    }
}

/// Sets the calling thread's device, by its ordinal in the default device's backend.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuSetDefaultDevice(ordinal: i32) {
    report("mgpuSetDefaultDevice", || {
        if ordinal < 0 {
            return Err(invalid(format!("there is no device {ordinal}")));
        }
        let backend = &DeviceState::default()?.stream.device().info().backend;
        CHOSEN.set(Some(DeviceState::of(&streamexec::device(&format!("{backend}:{ordinal}"))?)?));
        Ok(())
    });
}
