//! Ranges for the vendors' profilers.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{forget, transmute};

use gpu_core::trace::{Ending, Listener, Operation};
use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::{Environment, Library, Search};

type Push = unsafe extern "C" fn(*const c_char) -> c_int;
type Pop = unsafe extern "C" fn() -> c_int;

/// Makes each operation a range of NVTX or ROCTX, which Nsight Systems and rocprof show.
#[derive(Clone, Copy, Debug)]
pub struct Ranges(Push, Pop);

impl Ranges {
    /// Finds NVIDIA's library, unless `STREAMEXEC_NVTX_LIBRARY` names its file.
    pub fn nvtx() -> Result<Self> {
        let (environment, names) =
            (Environment::current(), &["libnvtx3interop.so.1", "libnvToolsExt.so.1"]);
        let sites = environment.site_packages();
        let wheels =
            sites.iter().flat_map(|site| environment.versions_in(&site.join("nvidia"), ""));
        let search = Search::new(&environment, "NVTX", "STREAMEXEC_NVTX_LIBRARY", names)
            .folders(environment.under("CUDA_HOME", "lib64"))
            .loader()
            .folders(environment.conda_folders())
            .folders([environment.fixed("/usr/local/cuda/lib64")])
            .folders(wheels.map(|wheel| wheel.join("lib")));
        Self::load(&search, c"nvtxRangePushA", c"nvtxRangePop")
    }

    /// Finds AMD's library, unless `STREAMEXEC_ROCTX_LIBRARY` names its file.
    pub fn roctx() -> Result<Self> {
        let (environment, names) = (
            Environment::current(),
            &["librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"],
        );
        let search = Search::new(&environment, "ROCTX", "STREAMEXEC_ROCTX_LIBRARY", names)
            .folders(environment.under("ROCM_PATH", "lib"))
            .loader()
            .folders([environment.fixed("/opt/rocm/lib")]);
        Self::load(&search, c"roctxRangePushA", c"roctxRangePop")
    }

    fn load(search: &Search, push: &CStr, pop: &CStr) -> Result<Self> {
        // SAFETY: whatever has the library's name is trusted to be it, and it is never unloaded.
        let found = search.find(|file| unsafe {
            let library = Library::open(file).map_err(|error| error.to_string())?;
            let addresses = [push, pop].map(|symbol| library.address(symbol));
            if addresses.contains(&std::ptr::null()) {
                return Err(format!("it lacks {push:?} or {pop:?}"));
            }
            forget(library);
            let [push, pop] = addresses;
            Ok(Self(transmute::<*const c_void, Push>(push), transmute::<*const c_void, Pop>(pop)))
        });
        found.map_err(|tried| Error::new(ErrorKind::Unavailable, tried.to_string()))
    }
}

impl Listener for Ranges {
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
        let (Self(push, pop), name) = (*self, CString::new(operation.work.name()).ok()?);
        // SAFETY: it copies a C string.
        unsafe { push(name.as_ptr()) };
        // SAFETY: it ends that range, on the same thread.
        Some(Box::new(move || _ = unsafe { pop() }))
    }
}
