//! Chooses among the NVRTCs on the machine, and compiles with the best that works.

mod headers;
mod installation;
mod target;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpu_backend_kit::{Setup, Version};
use gpu_core::backend::compile_cached;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dylib::{Environment, NotFound, Search};
use installation::Installation;
use target::Fit;
pub(crate) use target::Target;

/// Nothing is searched for or loaded before the first compile, nor loaded for one that is cached.
pub(crate) struct Compiler {
    search: OnceLock<Search>,
    setup: OnceLock<Setup>,
    loaded: Mutex<HashMap<PathBuf, Result<Arc<Installation>, String>>>,
}

impl Compiler {
    /// Uses `file`, or else searches.
    pub fn new(file: Option<&Path>) -> Self {
        let search = file.map_or_else(OnceLock::new, |file| Search::only("NVRTC", file).into());
        Self { search, setup: OnceLock::new(), loaded: Mutex::default() }
    }

    pub fn compile(
        &self,
        source: &str,
        target: &Target,
        options: &CompileOptions,
    ) -> Result<Image> {
        options.validate()?;
        let options = &installation::with_all_folders(options);
        let setup = self.setup.get_or_init(|| Setup::new(self.search(), headers::BUILT_IN));
        compile_cached(&(setup, target, installation::INITIAL_WAIT), source, options, |files| {
            self.run(source, target, options, files)
        })
    }

    /// Adds what it uses of an installation to `files`.
    fn run(
        &self,
        source: &str,
        target: &Target,
        options: &CompileOptions,
        files: &mut Vec<PathBuf>,
    ) -> Result<Image> {
        loop {
            let (nvrtc, plan) = self.choose(|nvrtc| {
                let plan = target.plan(nvrtc.version, &nvrtc.architectures)?;
                Ok((plan.fit, plan))
            })?;
            // The first compile is the trial. A broken installation is not chosen again.
            let mut image = match nvrtc.compile(source, &plan, options, files) {
                Err(_) if nvrtc.defect().is_some() => continue,
                result => result?,
            };
            if let (Fit::NewerMajor, Some(driver)) = (plan.fit, target.driver) {
                let version = nvrtc.version;
                image.log += &format!(
                    "warning: a driver for CUDA {driver} may refuse code from NVRTC {version}\n"
                );
            }
            return Ok(image);
        }
    }

    /// The version and files of the NVRTC that goes best with this driver.
    pub fn describe(&self, driver: Option<Version>) -> Result<String> {
        loop {
            let (nvrtc, ()) = self.choose(|nvrtc| {
                let newer = driver.is_some_and(|driver| nvrtc.version.0 > driver.0);
                Ok((if newer { Fit::NewerMajor } else { Fit::Exact }, ()))
            })?;
            nvrtc.examine();
            if nvrtc.defect().is_none() {
                return Ok(nvrtc.to_string());
            }
        }
    }

    /// The first installation that fits exactly, or else the one that fits best.
    fn choose<T>(
        &self,
        judge: impl Fn(&Installation) -> Result<(Fit, T)>,
    ) -> Result<(Arc<Installation>, T)> {
        let (mut lesser, mut unfit) = (Vec::new(), None);
        let exact = self.search().find(|file| {
            let nvrtc = self.load(file)?;
            match judge(&nvrtc) {
                Ok((Fit::Exact, verdict)) => return Ok((nvrtc, verdict)),
                Ok((fit, verdict)) => lesser.push((fit, nvrtc, verdict)),
                Err(error) => drop(unfit.get_or_insert(error)),
            }
            Err(String::new())
        });
        exact.or_else(|tried| match lesser.into_iter().min_by_key(|(fit, ..)| *fit) {
            Some((_, nvrtc, verdict)) => Ok((nvrtc, verdict)),
            None => Err(unfit.unwrap_or_else(|| missing(&tried))),
        })
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| cuda_driver_sys::nvrtc::search(&Environment::current()))
    }

    fn load(&self, file: &Path) -> Result<Arc<Installation>, String> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = loaded.entry(file.to_owned());
        let nvrtc = entry.or_insert_with(|| Installation::load(file).map(Arc::new)).clone()?;
        match nvrtc.defect() {
            Some(defect) => Err(defect.to_owned()),
            None => Ok(nvrtc),
        }
    }
}

fn missing(tried: &NotFound) -> Error {
    Error::new(ErrorKind::Unavailable, tried.to_string()).with_remedy(
        "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` (nvidia-cuda-nvrtc-cu12 for \
         a driver before 580), or name NVRTC's file in STREAMEXEC_NVRTC_LIBRARY",
    )
}
