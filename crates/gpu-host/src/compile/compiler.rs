//! Finds the system's C++ compiler.

use std::env;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use gpu_core::{Error, ErrorKind, Result};

use crate::unpoisoned;

pub(crate) struct Compiler {
    tool: cc::Tool,
    version: String,
}

/// The program that was asked for, and the variables that bear on the compiler.
type Choice = (Option<PathBuf>, Vec<(OsString, OsString)>);

/// The names that are tried, in order.
const USUAL_NAMES: [&str; 3] = ["c++", "g++", "clang++"];

/// Finding a compiler runs it twice.
static FOUND: Mutex<Vec<(Choice, Arc<Compiler>)>> = Mutex::new(Vec::new());

impl Compiler {
    /// Takes `program`, or else `CXX`, or else the first of the usual names that runs.
    pub(crate) fn find(program: Option<&Path>) -> Result<Arc<Self>> {
        let from_variable = env::var_os("CXX").filter(|value| !value.is_empty());
        let choice = Self::settings(program);
        let mut found = unpoisoned(FOUND.lock());
        if let Some((_, compiler)) = found.iter().find(|(known, _)| *known == choice) {
            return Ok(Arc::clone(compiler));
        }
        let compiler = match (program, from_variable) {
            (None, None) => Self::probe(Some(Path::new(USUAL_NAMES[0]))).or_else(|first| {
                let mut others = USUAL_NAMES[1..].iter().map(Path::new);
                others.find_map(|name| Self::probe(Some(name)).ok()).ok_or(first)
            }),
            _ => Self::probe(program),
        };
        let compiler = Arc::new(compiler.map_err(|cause| unavailable(&cause))?);
        found.push((choice, Arc::clone(&compiler)));
        Ok(compiler)
    }

    /// What decides which compiler is found and what it reads, without running any.
    pub(super) fn settings(program: Option<&Path>) -> Choice {
        const OTHERS: [&str; 5] =
            ["PATH", "CPATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"];
        // The `cc` crate reads `CXX` and `CXXFLAGS` under several names, such as `HOST_CXXFLAGS`.
        let matters = |name: &str| name.contains("CXX") || OTHERS.contains(&name);
        // Windows ignores case, and usually spells one of them `Path`.
        let matches =
            |name: &str| matters(name) || cfg!(windows) && matters(&name.to_ascii_uppercase());
        let mut variables: Vec<_> =
            env::vars_os().filter(|(name, _)| name.to_str().is_some_and(matches)).collect();
        variables.sort();
        (program.map(Path::to_owned), variables)
    }

    /// Where it is, and where it or a compiler that would be preferred may come to be.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let own = self.tool.path();
        let rank = USUAL_NAMES.iter().position(|name| Path::new(name) == own).unwrap_or(0);
        let names = USUAL_NAMES[..rank].iter().map(Path::new).chain([own]);
        let with_suffix = |name: &Path| match name.extension() {
            None => name.with_extension(env::consts::EXE_EXTENSION),
            Some(_) => name.to_owned(),
        };
        let places = names
            .map(with_suffix)
            .flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
        places.chain([own.to_owned()]).collect()
    }

    fn probe(program: Option<&Path>) -> Result<Self, String> {
        let system = if cfg!(windows) { "pc-windows" } else { "unknown-linux" };
        let triple = format!("{}-{system}-gnu", env::consts::ARCH);
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let mut build = cc::Build::new();
        build.cpp(true).target(&triple).host(&triple).opt_level(2).debug(false);
        build.out_dir(scratch.path()).no_default_flags(true).warnings(false);
        build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
        if let Some(program) = program {
            build.compiler(program);
        }
        let tool = build.try_get_compiler().map_err(|error| error.to_string())?;
        let name = tool.path().display();
        if tool.is_like_msvc() {
            return Err(format!("`{name}` takes Microsoft's options, and not GCC's"));
        }
        let output = tool.to_command().arg("--version").stdin(Stdio::null()).output();
        let output = output.map_err(|error| format!("cannot run `{name}`: {error}"))?;
        let text = String::from_utf8_lossy(&output.stdout);
        match text.lines().next().filter(|_| output.status.success()) {
            Some(version) => Ok(Self { version: version.to_owned(), tool }),
            None => Err(format!("`{name} --version` gives no version ({})", output.status)),
        }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = self.tool.to_command();
        // Messages stay in English and in ASCII, as those of the GPU compilers are.
        command.stdin(Stdio::null()).env("LC_ALL", "C");
        // Kernels are found by their GNU symbols, and Clang may follow Microsoft by default.
        command
            .args((cfg!(windows) && self.is_clang()).then_some("--target=x86_64-w64-windows-gnu"));
        command
    }

    pub(super) fn is_clang(&self) -> bool {
        self.tool.is_like_clang()
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.version, self.tool.path().display())
    }
}

pub(super) fn unavailable(cause: &str) -> Error {
    let remedy = match cfg!(windows) {
        true => "install MinGW-w64's g++ and put it on PATH, or name it in the variable CXX",
        false => "install g++ or clang++, or name one in the variable CXX",
    };
    Error::new(ErrorKind::Unavailable, format!("no C++ compiler for the host's kernels: {cause}"))
        .with_remedy(remedy)
}
