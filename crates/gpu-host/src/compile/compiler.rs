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

/// The program that was asked for, and `CXX`.
type Choice = (Option<PathBuf>, Option<OsString>);

/// Finding a compiler runs it twice.
static FOUND: Mutex<Vec<(Choice, Arc<Compiler>)>> = Mutex::new(Vec::new());

impl Compiler {
    /// Takes `program`, or else `CXX`, or else the first of the usual names that runs.
    pub(crate) fn find(program: Option<&Path>) -> Result<Arc<Self>> {
        let from_variable = env::var_os("CXX").filter(|value| !value.is_empty());
        let choice = (program.map(Path::to_owned), from_variable);
        let mut found = unpoisoned(FOUND.lock());
        if let Some((_, compiler)) = found.iter().find(|(known, _)| *known == choice) {
            return Ok(Arc::clone(compiler));
        }
        let compiler = match &choice {
            (None, None) => Self::probe(Some(Path::new("c++"))).or_else(|first| {
                let mut others = ["g++", "clang++"].into_iter().map(Path::new);
                others.find_map(|name| Self::probe(Some(name)).ok()).ok_or(first)
            }),
            _ => Self::probe(program),
        };
        let compiler = Arc::new(compiler.map_err(|cause| unavailable(&cause))?);
        found.push((choice, Arc::clone(&compiler)));
        Ok(compiler)
    }

    /// What decides which compiler is found and what it reads, without running any.
    pub(super) fn settings(program: Option<&Path>) -> impl std::hash::Hash {
        (program, ["CXX", "CXXFLAGS", "PATH", "CPATH", "CPLUS_INCLUDE_PATH"].map(env::var_os))
    }

    /// Where it is or may come to be.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let name = self.tool.path();
        folders.into_iter().map(move |folder| folder.join(name)).chain([name.to_owned()])
    }

    fn probe(program: Option<&Path>) -> Result<Self, String> {
        let triple = format!("{}-unknown-linux-gnu", env::consts::ARCH);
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
    Error::new(ErrorKind::Unavailable, format!("no C++ compiler for the host's kernels: {cause}"))
        .with_remedy("install g++ or clang++, or name one in the variable CXX")
}
