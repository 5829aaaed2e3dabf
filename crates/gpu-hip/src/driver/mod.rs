//! The initialised HIP runtime, which plays the part of CUDA's driver.

mod callbacks;
mod context;
mod error;
mod hardware;
mod load;
mod reservations;

use std::fmt;
use std::mem::ManuallyDrop;
use std::path::Path;

pub(crate) use callbacks::{Callbacks, FLAG_PAGE};
pub(crate) use context::Context;
pub(crate) use error::explain;
use gpu_backend_kit::{self as kit, Process, Vendor, Version};
use gpu_core::Result;
use gpu_dylib::MissingRoutine;
use hip_sys::runtime::{Runtime, hipDevice_t, hipError_t};
use reservations::Reservations;

use crate::NAME;

const AMD: Vendor = Vendor::new("AMD", "the HIP runtime")
    .if_wrong_file("give the path of ROCm's libamdhip64")
    .if_missing("install ROCm 6 or later, or name its libamdhip64 in STREAMEXEC_HIP_LIBRARY")
    .if_too_old("install ROCm 6 or later");

/// A runtime whose `hipInit` has succeeded, and which sees a GPU.
#[derive(Debug)]
pub(crate) struct Driver {
    /// It is never unloaded, because the runtime's threads cannot be stopped.
    pub table: ManuallyDrop<Runtime>,
    pub version: Version,
    pub device_count: usize,
    pub reservations: Reservations,
    process: Process,
}

impl Driver {
    pub fn check_process(&self) -> Result<()> {
        self.process.check(&AMD)
    }

    pub fn device(&self, ordinal: usize) -> Result<hipDevice_t> {
        kit::checked_ordinal(NAME, ordinal, self.device_count)
    }

    /// Turns the result of trying to do `what` into an error that names the runtime's file.
    pub fn check(&self, what: impl fmt::Display, code: hipError_t) -> Result<()> {
        match code {
            hipError_t::hipSuccess => Ok(()),
            _ => Err(explain(code).to_error(&format_args!("{what} with the runtime ({self})"))),
        }
    }

    /// An optional routine, or the error that `feature` is not supported.
    #[inline]
    pub fn optional<F>(
        &self,
        feature: &str,
        routine: fn(&Runtime) -> Result<F, MissingRoutine>,
    ) -> Result<F> {
        routine(&self.table).map_err(|missing| AMD.missing_routine(self, feature, missing))
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HIP {}, {}", self.version, self.table.path().unwrap_or(Path::new("")).display())
    }
}
