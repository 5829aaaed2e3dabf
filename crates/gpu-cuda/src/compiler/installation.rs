//! One loaded NVRTC, with the builtins and headers that were installed beside it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cuda_driver_sys::nvrtc::{self, Nvrtc, nvrtcResult};
use gpu_backend_kit::{
    Form, Job, ResultCode, Rtc, Toolchain, Version, common_flags, compile_adapted, headers_for,
};
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dialect::{LIBRARY_HEADERS, NUMBER_HEADERS, SHARED_HEADERS};
use gpu_dylib::Library;

use super::headers;
use super::target::{Fit, Plan};
use crate::NAME;

/// Starts each kernel, so that it can be launched as a dependent one.
pub(super) const INITIAL_WAIT: &str = r#"asm volatile("griddepcontrol.wait;":::"memory");"#;

pub(super) struct Installation {
    table: Nvrtc,
    /// Held so that NVRTC's own request for it, by bare name, finds it loaded.
    builtins: Option<Library>,
    headers: Option<PathBuf>,
    pub version: Version,
    pub architectures: Vec<u32>,
    /// Why it can compile nothing, if so. Known only once a compile has failed, or someone has asked.
    defect: OnceLock<Option<String>>,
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
        Ok(Self { table, builtins, headers, version, architectures, defect: OnceLock::new() })
    }

    /// Why it can compile nothing, if that is known.
    pub fn defect(&self) -> Option<&str> {
        self.defect.get()?.as_deref()
    }

    /// Finds out by a trial compile whether it works, once.
    pub fn examine(&self) {
        self.defect.get_or_init(|| {
            let newest = self.architectures.iter().max().unwrap_or(&0);
            let plan = Plan { architecture: format!("sm_{newest}"), ptx: false, fit: Fit::Exact };
            let trial = self.attempt("", &plan, &CompileOptions::new());
            trial.err().map(|error| format!("in a trial, {}", error.message()))
        });
    }

    /// Compiles the source, or else its device view.
    pub fn compile(
        &self,
        source: &str,
        plan: &Plan,
        options: &CompileOptions,
        files: &mut Vec<PathBuf>,
    ) -> Result<Image> {
        files.extend(self.table.path().map(Path::to_owned));
        // PTX gets its waits when it is loaded.
        let number =
            plan.architecture.strip_prefix("sm_").map(|it| it.trim_end_matches(['a', 'f']));
        let can_wait = number.and_then(|it| it.parse::<u32>().ok()).is_some_and(|it| it >= 90);
        let toolchain = Toolchain::Nvidia { initial_wait: can_wait.then_some(INITIAL_WAIT) };
        let result = compile_adapted(source, options, toolchain, |form| {
            self.compile_form(form, plan, files)
        });
        result.map_err(|error| match missing_header(&error) {
            Some(_) => error.with_remedy(
                "add its folder to the include folders; NVIDIA's own headers come with the toolkit",
            ),
            None => error,
        })
    }

    /// Tries the built-in headers first, so that what compiles with them gives the same code whether
    /// or not a toolkit is installed. Only for libraries such as CUB do the toolkit's come first.
    fn compile_form(&self, form: Form<'_>, plan: &Plan, files: &mut Vec<PathBuf>) -> Result<Image> {
        let Form { source, options, .. } = form;
        let toolkit = with_all_folders(
            &self.headers.iter().fold(CompileOptions::new(), |it, folder| it.include_dir(folder)),
        );
        let places = |name: &str| {
            toolkit.include_dirs.iter().map(|folder| folder.join(name)).collect::<Vec<_>>()
        };
        let is_library = |name: &&str| LIBRARY_HEADERS.iter().any(|(known, _)| known == name);
        let libraries: Vec<_> =
            form.sources.other_headers().filter(is_library).flat_map(places).collect();

        let mut choices = vec![options.clone()];
        if self.headers.is_some() {
            let mut with_toolkit = options.clone();
            with_toolkit.include_dirs.extend_from_slice(&toolkit.include_dirs);
            choices.insert(usize::from(!libraries.iter().any(|file| file.is_file())), with_toolkit);
        }
        files.extend(libraries);
        // Sources for nvcc count on INFINITY or uint32_t, and those for NVRTC define such names.
        let with_implied = |options: CompileOptions| {
            let implied = options.clone().flag(NAME, format!("--pre-include={}", headers::IMPLIED));
            [options, implied].into_iter().take(if form.is_device_view { 1 } else { 2 })
        };
        let mut errors = Vec::new();
        for options in choices.into_iter().flat_map(with_implied) {
            let error = match self.attempt(source, plan, &options) {
                Ok(image) => {
                    files.extend(options.includes(source).files().map(Path::to_owned));
                    return Ok(image);
                }
                Err(error) => error,
            };
            if error.code().is_some() {
                self.examine();
            }
            if error.code().is_none()
                || error.kind() != ErrorKind::Compile
                || self.defect().is_some()
            {
                return Err(error);
            }
            errors.push(error);
        }
        // A missing header ends a compile, and so hides other errors. One that the toolkit has is
        // no cause at all.
        let badness = |error: &Error| {
            let is_in_toolkit = |name| places(name).iter().any(|file| file.is_file());
            (missing_header(error).map(is_in_toolkit), error.message().matches("error:").count())
        };
        errors.sort_by_cached_key(badness);
        Err(errors.swap_remove(0))
    }

    fn attempt(&self, source: &str, plan: &Plan, options: &CompileOptions) -> Result<Image> {
        let built_in = [headers::BUILT_IN, NUMBER_HEADERS, SHARED_HEADERS, LIBRARY_HEADERS];
        let mut job = Job::new(options.source_name(), source);
        job.headers = headers_for(options, built_in.into_iter().flatten());
        job.flags = flags(plan, options);
        job.instantiations = &options.instantiations;
        let table = &self.table;
        let rtc = Rtc {
            name: "NVRTC",
            explain,
            list: std::convert::identity,
            create: table.nvrtcCreateProgram,
            destroy: table.nvrtcDestroyProgram,
            compile: table.nvrtcCompileProgram,
            log: (table.nvrtcGetProgramLogSize, table.nvrtcGetProgramLog),
            code: match plan.ptx {
                true => (table.nvrtcGetPTXSize, table.nvrtcGetPTX),
                false => (table.nvrtcGetCUBINSize, table.nvrtcGetCUBIN),
            },
            add_name: table.nvrtcAddNameExpression().ok(),
            lowered_name: table.nvrtcGetLoweredName().ok(),
        };
        // SAFETY: the routines are those of one NVRTC, which `self` keeps loaded.
        let mut image = unsafe { job.run(&rtc) }?;
        image.bytes.pop_if(|last| plan.ptx && *last == 0);
        Ok(image)
    }
}

fn explain(code: nvrtcResult) -> Option<ResultCode> {
    let kind = match code {
        nvrtcResult::NVRTC_SUCCESS => return None,
        nvrtcResult::NVRTC_ERROR_INVALID_OPTION => ErrorKind::InvalidArgument,
        nvrtcResult::NVRTC_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Compile,
    };
    let name = code.name().unwrap_or("an unknown NVRTC error");
    Some(ResultCode::new(name, code.0, kind))
}

/// The header that NVRTC "cannot" or "could not" open.
fn missing_header(error: &Error) -> Option<&str> {
    error.message().split_once("open source file \"")?.1.split('"').next()
}

/// The same options, with every folder that NVRTC will search among the include folders.
pub(super) fn with_all_folders(options: &CompileOptions) -> CompileOptions {
    let mut all = options.clone();
    let by_flag = options.flags_for(NAME).filter_map(|flag| {
        let folder = flag.strip_prefix("-I").or_else(|| flag.strip_prefix("--include-path="))?;
        Some(PathBuf::from(folder.trim_start_matches(['=', ' ']))).filter(|folder| folder.is_dir())
    });
    all.include_dirs.extend(by_flag);
    // CUDA 13 keeps libcu++ and CUB one level down.
    let nested: Vec<_> = all.include_dirs.iter().map(|folder| folder.join("cccl")).collect();
    all.include_dirs.extend(nested.into_iter().filter(|folder| folder.is_dir()));
    all
}

fn flags(plan: &Plan, options: &CompileOptions) -> Vec<Vec<u8>> {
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
    common_flags(flags, options, NAME)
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
        match &self.headers {
            Some(headers) => write!(f, ", headers in {}", headers.display()),
            None => f.write_str(", built-in headers only"),
        }
    }
}
