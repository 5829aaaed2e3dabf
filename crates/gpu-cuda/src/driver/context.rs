//! A device's context, and making driver calls in it from any thread.

use std::any::Any;
use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_driver_sys::driver::{self as sys, CUcontext, CUdevice, CUresult, CUstreamCaptureMode};
use gpu_backend_kit::HostCopies;
use gpu_core::{Error, ErrorKind, Result};

use super::{Driver, explain};
use crate::NAME;

const SUCCESS: CUresult = CUresult::CUDA_SUCCESS;

/// One reference to a primary context, or the use of another library's context.
#[derive(Debug)]
pub(crate) struct Context {
    pub driver: Arc<Driver>,
    pub handle: CUcontext,
    pub device: CUdevice,
    pub ordinal: usize,
    pub host_copies: HostCopies,
    /// For an adopted context, the value that keeps the raw handle alive.
    owner: Option<Box<dyn Any + Send>>,
}

// SAFETY: the handle is never read here, and the driver accepts it on any thread.
unsafe impl Send for Context {}
// SAFETY: the driver's calls are thread-safe, and the owner is only ever dropped.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(driver: &Arc<Driver>, ordinal: usize) -> Result<Self> {
        let (device, mut handle) = (driver.device(ordinal)?, null_mut());
        // SAFETY: the device is the driver's own, and it writes one handle.
        let code = unsafe { (driver.table.cuDevicePrimaryCtxRetain)(&mut handle, device) };
        driver.check(format_args!("open {NAME}:{ordinal}"), code)?;
        Ok(Self {
            driver: driver.clone(),
            handle,
            device,
            ordinal,
            host_copies: HostCopies::default(),
            owner: None,
        })
    }

    /// # Safety
    /// The handle is a context of this driver, and stays valid until `owner` is dropped.
    pub unsafe fn adopt(
        driver: &Arc<Driver>,
        handle: CUcontext,
        owner: Box<dyn Any + Send>,
    ) -> Result<Self> {
        let (host_copies, owner, mut device) = (HostCopies::default(), Some(owner), 0);
        let mut context =
            Self { driver: driver.clone(), handle, device, ordinal: 0, host_copies, owner };
        let get = driver.optional("adopting a context", sys::Driver::cuCtxGetDevice)?;
        // SAFETY: it writes one handle.
        context.call("adopt a context", |_| unsafe { get(&mut device) })?;
        let is_it = |ordinal: &usize| driver.device(*ordinal).is_ok_and(|known| known == device);
        (context.device, context.ordinal) =
            (device, (0..driver.device_count()?).find(is_it).unwrap_or(0));
        Ok(context)
    }

    /// Makes a driver call in this context, as an attempt to do `what`.
    #[inline]
    pub fn call(
        &self,
        what: impl Display,
        call: impl FnOnce(&sys::Driver) -> CUresult,
    ) -> Result<()> {
        self.check(what, self.run(call))
    }

    /// Like [`call`](Self::call), in [relaxed capture mode](Self::relaxed).
    #[inline]
    pub fn call_relaxed(
        &self,
        what: impl Display,
        call: impl FnOnce(&sys::Driver) -> CUresult,
    ) -> Result<()> {
        self.check(what, self.relaxed(call))
    }

    /// Like [`run`](Self::run), with the thread in relaxed capture mode for the length of the call.
    ///
    /// In the default mode, allocating, freeing, querying or waiting invalidates a capture that
    /// another library has begun on any thread, though the call has nothing to do with it.
    #[inline]
    pub fn relaxed(&self, call: impl FnOnce(&sys::Driver) -> CUresult) -> CUresult {
        let Ok(exchange) = self.driver.table.cuThreadExchangeStreamCaptureMode() else {
            return self.run(call);
        };
        self.run(|table| {
            let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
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
    pub fn query(&self, what: &str, call: impl FnOnce(&sys::Driver) -> CUresult) -> Result<bool> {
        match self.relaxed(call) {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            code => self.check(what, code).map(|()| true),
        }
    }

    /// Makes a driver call in this context, and gives its code or that of the failure to bind.
    #[inline]
    pub fn run(&self, call: impl FnOnce(&sys::Driver) -> CUresult) -> CUresult {
        let table = &self.driver.table;
        let mut current = null_mut();
        // SAFETY: it writes one handle.
        let code = unsafe { (table.cuCtxGetCurrent)(&mut current) };
        let is_current = code == SUCCESS && current == self.handle;
        match if is_current { Ok(None) } else { self.bind(code, current) } {
            Ok(_pushed) => call(table),
            Err(code) => code,
        }
    }

    /// Makes this context current, given what `cuCtxGetCurrent` has answered.
    #[inline(never)]
    fn bind(&self, code: CUresult, current: CUcontext) -> Result<Option<Pushed<'_>>, CUresult> {
        let table = &self.driver.table;
        // On a thread with no context, the CUDA runtime would bind device 0's primary context, so
        // that one can stay bound. Any other would change the runtime's current device, and is popped.
        let stays_bound =
            code == SUCCESS && current.is_null() && self.ordinal == 0 && self.owner.is_none();
        let bind = if stays_bound { table.cuCtxSetCurrent } else { table.cuCtxPushCurrent_v2 };
        // If binding fails before a free, the memory leaks and no caller hears of it, so retry once.
        // SAFETY: `self` holds a reference to the context.
        let code =
            unsafe { if bind(self.handle) == SUCCESS { SUCCESS } else { bind(self.handle) } };
        if code == SUCCESS { Ok((!stays_bound).then(|| Pushed(table))) } else { Err(code) }
    }

    #[inline]
    pub fn check(&self, what: impl Display, code: CUresult) -> Result<()> {
        if code == SUCCESS { Ok(()) } else { Err(self.error(&what, code)) }
    }

    #[cold]
    #[inline(never)]
    pub fn error(&self, what: &dyn Display, code: CUresult) -> Error {
        let error = explain(code).to_error(what);
        if matches!(error.kind(), ErrorKind::DeviceFault | ErrorKind::ShuttingDown) {
            self.host_copies.stop();
        }
        self.on_device(error)
    }

    /// Names this device in an error.
    #[cold]
    pub fn on_device(&self, error: Error) -> Error {
        error.on_device(format_args!("{NAME}:{}", self.ordinal))
    }
}

/// A context on this thread's stack, which is popped when this is dropped.
struct Pushed<'a>(&'a sys::Driver);

impl Drop for Pushed<'_> {
    fn drop(&mut self) {
        // Its failure is not reported: the caller must learn whether its own call took effect.
        // SAFETY: it pops what `bind` has pushed, and writes one handle.
        unsafe { (self.0.cuCtxPopCurrent_v2)(&mut null_mut()) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.driver.is_forked() && self.owner.is_none() {
            // SAFETY: it gives up the one reference that `retain` took.
            unsafe { (self.driver.table.cuDevicePrimaryCtxRelease_v2)(self.device) };
        }
    }
}
