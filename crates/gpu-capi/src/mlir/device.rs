//! Each thread's default device.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

use streamexec::{Device, Result, Stream};

use super::report;
use crate::lock;
use crate::values::invalid;

/// A device that stays open for the rest of the process.
pub(super) struct Slot {
    /// It stands for the null stream.
    pub(super) stream: Stream,
    /// Streams that were destroyed. Generated code makes one for each launch.
    pub(super) spare_streams: Mutex<Vec<Stream>>,
}

static SLOTS: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());
static DEFAULT: OnceLock<Result<&'static Slot>> = OnceLock::new();

thread_local! {
    static CHOSEN: Cell<Option<&'static Slot>> = const { Cell::new(None) };
}

impl Slot {
    #[inline]
    pub(super) fn current() -> Result<&'static Self> {
        CHOSEN.get().map_or_else(Self::default, Ok)
    }

    fn default() -> Result<&'static Self> {
        DEFAULT.get_or_init(|| Self::of(&streamexec::default_device()?)).clone()
    }

    pub(super) fn of(device: &Device) -> Result<&'static Self> {
        let mut slots = lock(&SLOTS);
        if let Some(slot) = slots.iter().find(|slot| slot.stream.device() == device) {
            return Ok(slot);
        }
        let slot = Self { stream: device.stream()?, spare_streams: Mutex::default() };
        let slot = &*Box::leak(Box::new(slot));
        slots.push(slot);
        Ok(slot)
    }
}

/// Makes that device of the default device's backend this thread's.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuSetDefaultDevice(ordinal: i32) {
    report("mgpuSetDefaultDevice", || {
        if ordinal < 0 {
            return Err(invalid(format!("there is no device {ordinal}")));
        }
        let backend = &Slot::default()?.stream.device().info().backend;
        CHOSEN.set(Some(Slot::of(&streamexec::device(&format!("{backend}:{ordinal}"))?)?));
        Ok(())
    });
}
