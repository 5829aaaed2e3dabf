//! The initialised driver, and the calls that need no context.

mod context;
mod error;
mod hardware;
mod load;

use std::ffi::c_int;
use std::fmt;
use std::path::Path;

pub(crate) use context::Context;
use cuda_driver_sys::driver::{self as sys, CUdevice, CUdevice_attribute, CUresult};
pub(crate) use error::{failure, failure_of_kind};
use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::MissingRoutine;

use crate::version::Version;

/// A driver whose `cuInit` has succeeded.
#[derive(Debug)]
pub(crate) struct Driver {
    pub table: sys::Driver,
    /// The newest CUDA release that it supports.
    pub version: Version,
    /// The process that initialised it.
    process: u32,
}

impl Driver {
    pub fn is_forked(&self) -> bool {
        std::process::id() != self.process
    }

    /// Refuses a forked child, in which the driver's threads and mappings are gone.
    pub fn check_process(&self) -> Result<()> {
        if !self.is_forked() {
            return Ok(());
        }
        let message = "the NVIDIA driver was initialised before a fork, so the child cannot use it";
        Err(Error::new(ErrorKind::Forked, message)
            .with_remedy("fork before the first GPU call, or start the child with exec"))
    }

    pub fn device_count(&self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: it writes one integer.
        self.check("count the devices", unsafe { (self.table.cuDeviceGetCount)(&mut count) })?;
        match usize::try_from(count) {
            Ok(count @ 1..) => Ok(count),
            _ => Err(Error::new(ErrorKind::NoDevice, format!("the driver ({self}) sees no GPU"))),
        }
    }

    pub fn device(&self, ordinal: usize) -> Result<CUdevice> {
        let count = self.device_count()?;
        if ordinal >= count {
            let message = format!("there is no cuda:{ordinal}: the last is cuda:{}", count - 1);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut device = 0;
        // SAFETY: it writes one integer.
        let code = unsafe { (self.table.cuDeviceGet)(&mut device, ordinal as c_int) };
        self.check("find a device", code).map(|()| device)
    }

    pub fn attribute(&self, device: CUdevice, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        let code = unsafe { (self.table.cuDeviceGetAttribute)(&mut value, attribute, device) };
        self.check(format_args!("read device attribute {}", attribute.0), code)?;
        Ok(value.try_into().unwrap_or(0))
    }

    /// Turns the result of trying to do `what` into an error that names the driver's file.
    pub fn check(&self, what: impl fmt::Display, code: CUresult) -> Result<()> {
        match code {
            CUresult::CUDA_SUCCESS => Ok(()),
            _ => Err(failure(&format_args!("{what} with the driver ({self})"), code)),
        }
    }

    /// An optional routine, or the error that `feature` is not supported.
    #[inline]
    pub fn optional<F>(
        &self,
        feature: &str,
        routine: fn(&sys::Driver) -> Result<F, MissingRoutine>,
    ) -> Result<F> {
        routine(&self.table).map_err(|missing| self.lacks(feature, missing))
    }

    #[cold]
    fn lacks(&self, feature: &str, missing: MissingRoutine) -> Error {
        let symbol = missing.symbol;
        let message = format!("{feature} is not supported: the driver ({self}) has no {symbol}");
        Error::new(ErrorKind::Unsupported, message).with_remedy("update the NVIDIA driver")
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}, {}", self.version, self.table.path().unwrap_or(Path::new("")).display())
    }
}
