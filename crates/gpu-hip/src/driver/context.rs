//! Running calls on one device from any thread. HIP has no contexts, only a current device.

use std::fmt::Display;
use std::sync::Arc;

use gpu_backend_kit::HostCopies;
use gpu_core::{Error, ErrorKind, Result};
use hip_sys::runtime::{Runtime, hipDevice_t, hipError_t, hipStreamCaptureMode};

use super::{Callbacks, Driver, explain};
use crate::NAME;

const SUCCESS: hipError_t = hipError_t::hipSuccess;

/// A device of a runtime.
#[derive(Debug)]
pub(crate) struct Context {
    pub driver: Arc<Driver>,
    pub device: hipDevice_t,
    pub host_copies: HostCopies,
    pub callbacks: Callbacks,
}

impl Context {
    pub fn new(driver: &Arc<Driver>, ordinal: usize) -> Result<Self> {
        let (device, (host_copies, callbacks)) = (driver.device(ordinal)?, Default::default());
        Ok(Self { driver: driver.clone(), device, host_copies, callbacks })
    }

    /// Makes a call on this device, as an attempt to do `what`.
    #[inline]
    pub fn call(
        &self,
        what: impl Display,
        call: impl FnOnce(&Runtime) -> hipError_t,
    ) -> Result<()> {
        self.check(what, self.run(call))
    }

    /// Like [`call`](Self::call), in [relaxed capture mode](Self::relaxed).
    #[inline]
    pub fn call_relaxed(
        &self,
        what: impl Display,
        call: impl FnOnce(&Runtime) -> hipError_t,
    ) -> Result<()> {
        self.check(what, self.relaxed(call))
    }

    /// Like [`run`](Self::run), with the thread in relaxed capture mode for the length of the call.
    ///
    /// In the default mode, allocating, freeing, querying or waiting invalidates a capture that
    /// another library has begun on any thread, though the call has nothing to do with it.
    #[inline]
    pub fn relaxed(&self, call: impl FnOnce(&Runtime) -> hipError_t) -> hipError_t {
        let Ok(exchange) = self.driver.table.hipThreadExchangeStreamCaptureMode() else {
            return self.run(call);
        };
        self.run(|table| {
            let mut mode = hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
            // SAFETY: it swaps one value with the thread's own.
            let is_relaxed = unsafe { exchange(&mut mode) } == SUCCESS;
            let code = call(table);
            if is_relaxed {
                // SAFETY: it swaps one value with the thread's own.
                unsafe { exchange(&mut mode) };
            }
            code
        })
    }

    /// Makes a query, which answers "not ready" or success, in relaxed capture mode.
    #[inline]
    pub fn query(&self, what: &str, call: impl FnOnce(&Runtime) -> hipError_t) -> Result<bool> {
        match self.relaxed(call) {
            hipError_t::hipErrorNotReady => Ok(false),
            code => self.check(what, code).map(|()| true),
        }
    }

    /// Makes a call on this device, and gives its code or that of the failure to select the device.
    #[inline]
    pub fn run(&self, call: impl FnOnce(&Runtime) -> hipError_t) -> hipError_t {
        // The only device is always the current one.
        let code = match self.driver.device_count {
            1 => call(&self.driver.table),
            _ => self.select_and_run(call),
        };
        if code != SUCCESS && code != hipError_t::hipErrorNotReady {
            self.clear_last_error();
        }
        code
    }

    fn select_and_run(&self, call: impl FnOnce(&Runtime) -> hipError_t) -> hipError_t {
        let (table, mut current) = (&*self.driver.table, 0);
        // If selecting the device fails before a free, the memory leaks and no caller hears of it,
        // so retry each step once.
        let twice = |step: &mut dyn FnMut() -> hipError_t| match step() {
            SUCCESS => SUCCESS,
            _ => step(),
        };
        // SAFETY: it writes one integer.
        let mut code = twice(&mut || unsafe { (table.hipGetDevice)(&mut current) });
        let switches = code == SUCCESS && current != self.device;
        if switches {
            // SAFETY: it takes no pointer.
            code = twice(&mut || unsafe { (table.hipSetDevice)(self.device) });
        }
        if code != SUCCESS {
            return code;
        }
        let code = call(table);
        if switches {
            // Other libraries rely on the thread's device. A failure here is not reported: the
            // caller must learn whether the call took effect.
            // SAFETY: it takes no pointer.
            unsafe { (table.hipSetDevice)(current) };
        }
        code
    }

    /// HIP 7 remembers an error until it is read, and another library would take it for its own.
    #[cold]
    fn clear_last_error(&self) {
        if let Ok(take) = self.driver.table.hipGetLastError() {
            // SAFETY: it takes nothing.
            unsafe { take() };
        }
    }

    #[inline]
    pub fn check(&self, what: impl Display, code: hipError_t) -> Result<()> {
        if code == SUCCESS { Ok(()) } else { Err(self.error(&what, code)) }
    }

    #[cold]
    #[inline(never)]
    pub fn error(&self, what: &dyn Display, code: hipError_t) -> Error {
        self.on_device(explain(code).to_error(what))
    }

    /// Names this device in an error. Every error of its calls passes through here, so this is
    /// also where a fault stops host copies and fails pending callbacks.
    #[cold]
    pub fn on_device(&self, error: Error) -> Error {
        if matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::ShuttingDown) {
            self.host_copies.stop();
        }
        let error = error.on_device(format_args!("{NAME}:{}", self.device));
        if error.kind() == ErrorKind::DeviceFault {
            self.callbacks.fail_all(&error);
        }
        error
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.callbacks.has_retired_flag() {
            // SAFETY: it takes nothing.
            self.run(|hip| unsafe { (hip.hipDeviceSynchronize)() });
        }
        for page in self.callbacks.close() {
            let page = std::ptr::with_exposed_provenance_mut(page.0 as usize);
            // SAFETY: the device's streams have ended, and no callback reads a flag after `close`.
            self.relaxed(|hip| unsafe { (hip.hipHostFree)(page) });
        }
    }
}
