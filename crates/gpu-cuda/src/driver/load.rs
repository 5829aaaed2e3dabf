//! Finds a driver that starts, or explains why there is none.

use std::path::Path;

use cuda_driver_sys::driver::{self as sys, CUresult};
use gpu_backend_kit::{Process, StartFailure, Version};
use gpu_core::Result;
use gpu_dylib::{Environment, Library, LoadError, Search};

use super::{Driver, NVIDIA, explain, hardware};

impl Driver {
    /// Loads `file`, or else the first driver on this machine that starts.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let environment = Environment::current();
        let search = match file {
            Some(file) => Search::only(NVIDIA.driver(), file),
            None => sys::search(&environment),
        };
        let has_gpu = || {
            !hardware::is_hidden(std::env::var_os("CUDA_VISIBLE_DEVICES").as_deref())
                && hardware::is_present(&environment)
        };
        NVIDIA.find_driver(&search, has_gpu, |candidate| start(candidate, file.is_some()))
    }
}

fn start(file: &Path, may_unload: bool) -> Result<Driver, (StartFailure, String)> {
    // SAFETY: a file with the driver's name in the system's or the user's own folders is trusted to
    // be the driver, as it is by every CUDA program.
    let table = unsafe { Library::open(file).and_then(|file| sys::Driver::from_library(file)) };
    let table = table.map_err(|error| match error {
        LoadError::Missing(_) => (StartFailure::TooOld, error.to_string()),
        _ => (StartFailure::Absent, error.to_string()),
    })?;

    let mut version = 0;
    // SAFETY: these take flags, and a place for one integer.
    let code = unsafe {
        match (table.cuInit)(0) {
            CUresult::CUDA_SUCCESS => (table.cuDriverGetVersion)(&mut version),
            code => code,
        }
    };
    let failure = match code {
        CUresult::CUDA_SUCCESS => {
            let version = version.unsigned_abs();
            let version = Version(version / 1000, version % 1000 / 10);
            return Ok(Driver { table, version, process: Process::current() });
        }
        CUresult::CUDA_ERROR_STUB_LIBRARY => StartFailure::Stub(explain(code)),
        CUresult::CUDA_ERROR_NO_DEVICE => StartFailure::NoDevice(explain(code)),
        _ => StartFailure::Failed(explain(code)),
    };
    let mut reason = explain(code).cause.to_owned();
    if let Some(loaded) = table.path().filter(|loaded| *loaded != file) {
        reason = format!("{reason} (it is {})", loaded.display());
    }
    if !may_unload && code != CUresult::CUDA_ERROR_STUB_LIBRARY {
        // A failed start can leave threads and exit handlers that point into the library.
        std::mem::forget(table);
    }
    Err((failure, reason))
}
