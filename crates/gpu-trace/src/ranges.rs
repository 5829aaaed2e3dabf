//! Ranges for the vendors' profilers.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{forget, transmute};

use gpu_core::trace::{Ending, Listener, Operation};
use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::{Environment, Library, Search};

type Push = unsafe extern "C" fn(*const c_char) -> c_int;
type Pop = unsafe extern "C" fn() -> c_int;

/// A listener that wraps each operation in an NVTX or ROCTX range, which Nsight Systems and rocprof
/// show.
///
/// ```
/// use std::sync::Arc;
///
/// use gpu_trace::Ranges;
///
/// // Operations are annotated until this is dropped, if either library is installed.
/// let ranges = Ranges::nvtx().or_else(|_| Ranges::roctx());
/// let _registration = ranges.map(|ranges| gpu_core::trace::listen(Arc::new(ranges)));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ranges(Push, Pop);

impl Ranges {
    /// Loads NVIDIA's NVTX library, from the usual places or from the file that
    /// `STREAMEXEC_NVTX_LIBRARY` names.
    ///
    /// # Errors
    /// `Unavailable`, with every place that was tried.
    #[doc(alias = "nvtxRangePushA")]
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

    /// Loads AMD's ROCTX library, from the usual places or from the file that
    /// `STREAMEXEC_ROCTX_LIBRARY` names.
    ///
    /// # Errors
    /// `Unavailable`, with every place that was tried.
    #[doc(alias = "roctxRangePushA")]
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
        // SAFETY: a library with this name is trusted to be the vendor's, whose two symbols have
        // these prototypes. It is never unloaded, so the pointers stay valid.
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
        found.map_err(|tried| {
            Error::new(ErrorKind::Unavailable, tried.to_string()).with_source(tried)
        })
    }
}

impl Listener for Ranges {
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
        let (Self(push, pop), name) = (*self, CString::new(operation.work.name()).ok()?);
        // SAFETY: `name` is a C string, and the routine keeps no pointer to it.
        unsafe { push(name.as_ptr()) };
        // SAFETY: the routine takes no arguments. It runs on this thread, so it ends the range
        // above.
        Some(Box::new(move || _ = unsafe { pop() }))
    }
}
