//! The initialised driver, and the calls that need no context.

mod context;
mod error;
mod hardware;
mod load;

use std::fmt;
use std::path::Path;

pub(crate) use context::Context;
use cuda_driver_sys::driver::{self as sys, CUdevice, CUdevice_attribute, CUresult};
pub(crate) use error::explain;
use gpu_backend_kit::{self as kit, Process, Vendor, Version};
use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::MissingRoutine;

use crate::NAME;

const NVIDIA: Vendor = Vendor::new("NVIDIA", "the NVIDIA driver")
    .if_wrong_file("give the path of the driver's libcuda")
    .if_missing(
        "install the NVIDIA driver, give the container access to the GPU, or name the driver's \
         file in STREAMEXEC_CUDA_LIBRARY",
    )
    .if_too_old("install an NVIDIA driver for CUDA 11.8 or later");

/// A driver whose `cuInit` has succeeded.
#[derive(Debug)]
pub(crate) struct Driver {
    pub table: sys::Driver,
    /// The newest CUDA release that it supports.
    pub version: Version,
    process: Process,
}

impl Driver {
    pub fn is_forked(&self) -> bool {
        self.process.is_forked()
    }

    pub fn check_process(&self) -> Result<()> {
        self.process.check(&NVIDIA)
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
        let ordinal = kit::checked_ordinal(NAME, ordinal, self.device_count()?)?;
        let mut device = 0;
        // SAFETY: it writes one integer.
        let code = unsafe { (self.table.cuDeviceGet)(&mut device, ordinal) };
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
            _ => Err(explain(code).to_error(&format_args!("{what} with the driver ({self})"))),
        }
    }

    /// An optional routine, or the error that `feature` is not supported.
    #[inline]
    pub fn optional<F>(
        &self,
        feature: &str,
        routine: fn(&sys::Driver) -> Result<F, MissingRoutine>,
    ) -> Result<F> {
        routine(&self.table).map_err(|missing| NVIDIA.missing_routine(self, feature, missing))
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}, {}", self.version, self.table.path().unwrap_or(Path::new("")).display())
    }
}
