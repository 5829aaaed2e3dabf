//! One loaded NVRTC, with the builtins and headers that were installed beside it.

use std::ffi::CString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cuda_driver_sys::nvrtc::{self, Nvrtc, nvrtcResult};
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dylib::Library;

use super::headers;
use super::program::{Job, c_text};
use super::target::{Fit, Plan};
use crate::NAME;
use crate::version::Version;

pub(super) struct Installation {
    table: Nvrtc,
    /// Held so that NVRTC's own request for it, by bare name, finds it loaded.
    builtins: Option<Library>,
    headers: Option<PathBuf>,
    pub version: Version,
    pub architectures: Vec<u32>,
    /// Known only once a compile has failed, or someone has asked.
    health: OnceLock<Health>,
}

#[derive(PartialEq)]
enum Health {
    Sound,
    /// NVIDIA's headers are there, but this NVRTC cannot compile them.
    BadHeaders,
    /// It cannot compile anything, for this reason.
    Broken(String),
}

impl Installation {
    pub fn load(file: &Path) -> Result<Self, String> {
        // SAFETY: a file with NVRTC's name in the system's or the user's own folders is trusted to
        // be NVRTC, as it is by every CUDA program.
        let table = unsafe { Library::open(file).and_then(|file| Nvrtc::from_library(file)) };
        let table = table.map_err(|error| error.to_string())?;
        let check = |code: nvrtcResult| match code {
            nvrtcResult::NVRTC_SUCCESS => Ok(()),
            _ => Err(format!("it does not tell its version and targets (code {})", code.0)),
        };

        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each writes the integers that it is given.
        unsafe {
            check((table.nvrtcVersion)(&mut major, &mut minor))?;
            check((table.nvrtcGetNumSupportedArchs)(&mut count))?;
        }
        let mut architectures = vec![0u32; count.try_into().unwrap_or(0)];
        // SAFETY: it writes as many integers as it said.
        check(unsafe { (table.nvrtcGetSupportedArchs)(architectures.as_mut_ptr().cast()) })?;
        let version = Version(major.unsigned_abs(), minor.unsigned_abs());

        let path = table.path().unwrap_or(file);
        let builtins = nvrtc::builtins_beside(path, (version.0, version.1))
            // SAFETY: it is part of the installation that is trusted above.
            .and_then(|builtins| unsafe { Library::open(&builtins) }.ok());
        let headers = nvrtc::headers_beside(path);
        Ok(Self { table, builtins, headers, version, architectures, health: OnceLock::new() })
    }

    /// Why it can compile nothing, if that is known.
    pub fn defect(&self) -> Option<&str> {
        match self.health.get()? {
            Health::Broken(reason) => Some(reason),
            _ => None,
        }
    }

    /// Finds out by trial compiles what works, once.
    pub fn examine(&self) {
        self.health.get_or_init(|| {
            let newest = self.architectures.iter().max().unwrap_or(&0);
            let plan = Plan { architecture: format!("sm_{newest}"), ptx: false, fit: Fit::Exact };
            let trial =
                |source, headers| self.attempt(source, &plan, &CompileOptions::new(), headers);
            let halves = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n";
            if self.headers.is_some() && trial(halves, self.headers.as_deref()).is_ok() {
                return Health::Sound;
            }
            match trial("", None) {
                Ok(_) if self.headers.is_some() => Health::BadHeaders,
                Ok(_) => Health::Sound,
                Err(error) => Health::Broken(format!("in a trial, {}", error.message())),
            }
        });
    }

    fn usable_headers(&self) -> Option<&Path> {
        self.headers.as_deref().filter(|_| self.health.get() != Some(&Health::BadHeaders))
    }

    pub fn compile(&self, source: &str, plan: &Plan, options: &CompileOptions) -> Result<Image> {
        let headers = self.usable_headers();
        let mut error = match self.attempt(source, plan, options, headers) {
            Err(error) if error.code().is_some() => error,
            result => return result,
        };
        self.examine();
        if self.usable_headers() != headers {
            return self.compile(source, plan, options);
        }
        if error.kind() == ErrorKind::Compile && self.defect().is_none() {
            // nvcc includes this header unasked, and sources rely on it for INFINITY or uint32_t.
            // It comes second, as sources written for NVRTC define such names themselves.
            let implied = options.clone().flag(NAME, "--pre-include=cuda_runtime.h");
            let errors = |error: &Error| error.message().matches("error:").count();
            match self.attempt(source, plan, &implied, headers) {
                Ok(image) => return Ok(image),
                Err(second) if errors(&second) < errors(&error) => error = second,
                Err(_) => {}
            }
        }
        Err(error)
    }

    fn attempt(
        &self,
        source: &str,
        plan: &Plan,
        options: &CompileOptions,
        vendor_headers: Option<&Path>,
    ) -> Result<Image> {
        let job = Job {
            source,
            name: options.source_name(),
            headers: headers::for_compile(options, vendor_headers.is_some()),
            flags: flags(plan, options, vendor_headers)?,
            instantiations: &options.instantiations,
            ptx: plan.ptx,
        };
        job.run(&self.table)
    }
}

fn flags(
    plan: &Plan,
    options: &CompileOptions,
    vendor_headers: Option<&Path>,
) -> Result<Vec<CString>> {
    let mut flags = vec![format!("--gpu-architecture={}", plan.architecture)];
    let given = |names: [&str; 2]| {
        options.flags_for(NAME).any(|flag| names.iter().any(|name| flag.starts_with(name)))
    };
    if !given(["--std", "-std"]) {
        flags.push("--std=c++17".into());
    }
    // Helpers are often written with no `__device__`, and here there is no host to run them on.
    if !given(["--device-as-default", "-default-device"]) {
        flags.push("--device-as-default-execution-space".into());
    }
    flags.extend(options.fast_math.then(|| "--use_fast_math".into()));
    flags.extend(options.line_info.then(|| "--generate-line-info".into()));
    flags.extend(options.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
    let include = |folder: &Path| [b"-I", folder.as_os_str().as_encoded_bytes()].concat();

    let mut flags: Vec<Vec<u8>> = flags.into_iter().map(Into::into).collect();
    flags.extend(options.include_dirs.iter().map(|folder| match folder.as_os_str().is_empty() {
        true => include(Path::new(".")),
        false => include(folder),
    }));
    flags.extend(options.flags_for(NAME).map(Into::into));
    if let Some(folder) = vendor_headers {
        // CUDA 13 keeps libcu++ and CUB one level down.
        flags.extend([include(folder), include(&folder.join("cccl"))]);
    }
    flags.into_iter().map(|flag| c_text("a compiler option", flag)).collect()
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "NVRTC {}, {}",
            self.version,
            self.table.path().unwrap_or(Path::new("")).display()
        )?;
        if let Some(builtins) = &self.builtins {
            write!(f, ", with {}", builtins.path().display())?;
        }
        match self.usable_headers() {
            Some(headers) => write!(f, ", headers in {}", headers.display()),
            None => f.write_str(", built-in headers only"),
        }
    }
}
