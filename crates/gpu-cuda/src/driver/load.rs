//! Finds a driver that starts, or explains why there is none.

use std::path::Path;

use cuda_driver_sys::driver::{self as sys, CUresult};
use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::{Environment, Library, LoadError, NotFound, Search};

use super::error::{explain, with_code};
use super::{Driver, hardware};
use crate::version::Version;

/// Why a candidate was refused. A later one says more about the machine than an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    Absent,
    Stub,
    TooOld,
    SeesNoDevice,
    Failed(u32),
}

impl Driver {
    /// Loads `file`, or else the first driver on this machine that starts.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let environment = Environment::current();
        let search = match file {
            Some(file) => Search::only("the NVIDIA driver", file),
            None => sys::search(&environment),
        };
        let mut worst = Refusal::Absent;
        let found = search.find(|candidate| {
            start(candidate, file.is_some()).map_err(|(refusal, reason)| {
                worst = worst.max(refusal);
                reason
            })
        });
        found.map_err(|tried| {
            let hidden = hardware::is_hidden(std::env::var_os("CUDA_VISIBLE_DEVICES").as_deref());
            let has_gpu = !hidden && hardware::is_present(&environment);
            no_driver(&tried, worst, search.is_explicit(), has_gpu)
        })
    }
}

fn start(file: &Path, may_unload: bool) -> Result<Driver, (Refusal, String)> {
    // SAFETY: a file with the driver's name in the system's or the user's own folders is trusted to
    // be the driver, as it is by every CUDA program.
    let table = unsafe { Library::open(file).and_then(|file| sys::Driver::from_library(file)) };
    let table = table.map_err(|error| match error {
        LoadError::Missing(_) => (Refusal::TooOld, error.to_string()),
        _ => (Refusal::Absent, error.to_string()),
    })?;

    let mut version = 0;
    // SAFETY: these take flags, and a place for one integer.
    let code = unsafe {
        match (table.cuInit)(0) {
            CUresult::CUDA_SUCCESS => (table.cuDriverGetVersion)(&mut version),
            code => code,
        }
    };
    let refusal = match code {
        CUresult::CUDA_SUCCESS => {
            let version = version.unsigned_abs();
            let version = Version(version / 1000, version % 1000 / 10);
            return Ok(Driver { table, version, process: std::process::id() });
        }
        CUresult::CUDA_ERROR_STUB_LIBRARY => Refusal::Stub,
        CUresult::CUDA_ERROR_NO_DEVICE => Refusal::SeesNoDevice,
        _ => Refusal::Failed(code.0),
    };
    let mut reason = explain(code).cause.to_owned();
    if let Some(loaded) = table.path().filter(|loaded| *loaded != file) {
        reason = format!("{reason} (it is {})", loaded.display());
    }
    if !may_unload && refusal != Refusal::Stub {
        // A failed start can leave threads and exit handlers that point into the library.
        std::mem::forget(table);
    }
    Err((refusal, reason))
}

fn no_driver(tried: &NotFound, worst: Refusal, explicit: bool, has_gpu: bool) -> Error {
    let kind = match worst {
        Refusal::SeesNoDevice if !has_gpu => ErrorKind::NoDevice,
        Refusal::Absent | Refusal::Stub if !has_gpu && !explicit => ErrorKind::NoDevice,
        _ => ErrorKind::Unavailable,
    };
    let headline = match kind {
        ErrorKind::NoDevice => "no NVIDIA GPU was found: ",
        _ if has_gpu => "an NVIDIA GPU is present, but ",
        _ => "",
    };
    let error = Error::new(kind, format!("{headline}{tried}"));
    match worst {
        Refusal::Absent if explicit => error.with_remedy("give the path of the driver's libcuda"),
        Refusal::Absent if has_gpu => error.with_remedy(
            "install the NVIDIA driver, give the container access to the GPU, or name the \
             driver's file in STREAMEXEC_CUDA_LIBRARY",
        ),
        Refusal::Absent => error,
        Refusal::TooOld => error.with_remedy("install an NVIDIA driver for CUDA 11.8 or later"),
        Refusal::Stub => with_code(error, CUresult::CUDA_ERROR_STUB_LIBRARY),
        Refusal::SeesNoDevice => with_code(error, CUresult::CUDA_ERROR_NO_DEVICE),
        Refusal::Failed(code) => with_code(error, sys::cudaError_enum(code)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_machine_with_no_gpu_is_no_device() {
        use ErrorKind::{NoDevice, Unavailable};
        let tried = Search::only("it", "/x/libcuda.so.1").find(|_| Err::<(), _>("no")).unwrap_err();
        for (refusal, explicit, has_gpu, kind) in [
            (Refusal::Absent, false, false, NoDevice),
            (Refusal::Absent, false, true, Unavailable),
            (Refusal::Absent, true, false, Unavailable),
            (Refusal::Stub, false, false, NoDevice),
            (Refusal::Stub, false, true, Unavailable),
            (Refusal::Stub, true, false, Unavailable),
            (Refusal::SeesNoDevice, false, false, NoDevice),
            (Refusal::SeesNoDevice, false, true, Unavailable),
            (Refusal::TooOld, false, false, Unavailable),
            (Refusal::Failed(803), false, false, Unavailable),
        ] {
            let error = no_driver(&tried, refusal, explicit, has_gpu);
            assert_eq!(error.kind(), kind, "{refusal:?} {explicit} {has_gpu}");
            assert!(error.message().contains("/x/libcuda.so.1"));
        }
    }
}
