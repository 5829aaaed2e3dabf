//! Loaded code, which is unloaded once nothing has it and nothing runs it.

use crate::Device;
use crate::backend::RawModule;
use crate::driver::Frees;

pub(crate) struct Code {
    pub(super) device: Device,
    pub(super) raw: RawModule,
}

impl Drop for Code {
    fn drop(&mut self) {
        if self.device.driver().is_forked() {
            return;
        }
        // Waiting for all that the device has queued spares each launch from noting its module.
        let (pending, module) = (self.device.queued_work(), self.raw);
        // SAFETY: every launch borrowed a handle, so all are among the work that has ended.
        self.device
            .driver()
            .release_after(pending, Frees::Other, move |raw| unsafe { raw.unload_module(module) });
    }
}
