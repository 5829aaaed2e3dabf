//! Finds a runtime that starts, or explains why there is none.

use std::mem::ManuallyDrop;
use std::path::Path;

use gpu_backend_kit::{Process, StartFailure, Version};
use gpu_core::Result;
use gpu_dylib::{Environment, Library, LoadError, Search};
use hip_sys::runtime::{self, Runtime, hipError_t};

use super::{AMD, Driver, explain, hardware};

impl Driver {
    /// Loads `file`, or else the first runtime on this machine that starts.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let environment = Environment::current();
        let search = match file {
            Some(file) => Search::only(AMD.driver(), file),
            None => runtime::search(&environment),
        };
        let has_gpu = hardware::is_present(&environment);
        let judge = |failure| match failure {
            // Other programs bring an old runtime along to machines that have no use for it.
            StartFailure::TooOld if !search.is_explicit() && !has_gpu => StartFailure::Absent,
            other => other,
        };
        let start = |file: &Path| start(file).map_err(|(failure, why)| (judge(failure), why));
        AMD.find_driver(&search, || has_gpu && !hardware::is_masked(), start)
    }
}

fn start(file: &Path) -> Result<Driver, (StartFailure, String)> {
    // SAFETY: a file with the runtime's name in the system's or the user's own folders is trusted
    // to be the runtime, as it is by every HIP program.
    let table = unsafe { Library::open(file).and_then(|file| Runtime::from_library(file)) };
    let table = ManuallyDrop::new(table.map_err(|error| match &error {
        LoadError::Missing(symbols) if !symbols.contains(&"hipInit") => {
            (StartFailure::TooOld, format!("it is older than ROCm 6: {error}"))
        }
        _ => (StartFailure::Absent, error.to_string()),
    })?);

    let (mut version, mut count) = (0, 0);
    // SAFETY: these take flags, and places for one integer.
    let code = unsafe {
        let mut code = (table.hipInit)(0);
        if code == hipError_t::hipSuccess {
            code = (table.hipRuntimeGetVersion)(&mut version);
        }
        if code == hipError_t::hipSuccess {
            code = (table.hipGetDeviceCount)(&mut count);
        }
        code
    };
    let (failure, meaning): (fn(_) -> _, _) = match (code, usize::try_from(count)) {
        (hipError_t::hipSuccess, Ok(device_count @ 1..)) => {
            let version = version.unsigned_abs();
            let version = Version(version / 10_000_000, version / 100_000 % 100);
            let (reservations, process) = (Default::default(), Process::current());
            return Ok(Driver { table, version, device_count, reservations, process });
        }
        // Some releases call the device invalid where there is none.
        (
            hipError_t::hipSuccess
            | hipError_t::hipErrorNoDevice
            | hipError_t::hipErrorInvalidDevice,
            _,
        ) => (StartFailure::NoDevice, explain(hipError_t::hipErrorNoDevice)),
        _ => (StartFailure::Failed, explain(code)),
    };
    let loaded = table.path().filter(|loaded| *loaded != file);
    let loaded = loaded.map(|loaded| format!(" (it is {})", loaded.display())).unwrap_or_default();
    Err((failure(meaning), format!("{}{loaded}", meaning.cause)))
}
