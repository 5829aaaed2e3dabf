//! Finds a hipRTC that works, and compiles with it.

mod headers;
mod installation;
mod program;
mod target;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpu_backend_kit::{Setup, ambient_headers};
use gpu_core::backend::compile_cached;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dylib::{Environment, Search};
use installation::Installation;
pub(crate) use target::Target;

/// Nothing is searched for or loaded before the first compile. Then the hipRTC that lies beside
/// `runtime`, the file of the HIP runtime, is preferred.
pub(crate) struct Compiler {
    file: Option<PathBuf>,
    search: OnceLock<(Search, Setup)>,
    found: OnceLock<Result<Installation>>,
}

impl Compiler {
    /// Uses `file`, or else searches.
    pub fn new(file: Option<&Path>) -> Self {
        Self { file: file.map(Path::to_owned), search: OnceLock::new(), found: OnceLock::new() }
    }

    pub fn compile(
        &self,
        source: &str,
        target: &Target,
        options: &CompileOptions,
        runtime: Option<&Path>,
    ) -> Result<Image> {
        options.validate()?;
        let variables =
            ["CPATH", "CPLUS_INCLUDE_PATH", "HIPRTC_COMPILE_OPTIONS_APPEND"].map(std::env::var_os);
        let setup = (self.search(runtime).1, target.to_string(), variables);
        compile_cached(&setup, source, options, |files| {
            let hiprtc = self.installation(runtime)?;
            files.extend(hiprtc.files().chain(ambient_headers(source, options)));
            program::compile(hiprtc, source, target, options)
        })
    }

    /// The release and files of the hipRTC in use.
    pub fn describe(&self, runtime: Option<&Path>) -> Result<String> {
        self.installation(runtime).map(ToString::to_string)
    }

    fn search(&self, runtime: Option<&Path>) -> &(Search, Setup) {
        self.search.get_or_init(|| {
            let search = match &self.file {
                Some(file) => Search::only("hipRTC", file),
                None => hip_sys::hiprtc::search(&Environment::current(), runtime),
            };
            let setup = Setup::new(&search, headers::BUILT_IN);
            (search, setup)
        })
    }

    fn installation(&self, runtime: Option<&Path>) -> Result<&Installation> {
        let find = || {
            let (environment, (search, _)) = (Environment::current(), self.search(runtime));
            search.find(|file| Installation::load(&environment, file)).map_err(|tried| {
                Error::new(ErrorKind::Unavailable, tried.to_string()).with_remedy(
                    "install ROCm 6 or later, or name hipRTC's file in STREAMEXEC_HIPRTC_LIBRARY",
                )
            })
        };
        self.found.get_or_init(find).as_ref().map_err(Clone::clone)
    }
}
