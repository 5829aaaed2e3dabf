//! What a search needs to know about the machine: its platform, file system and variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The operating system whose library names and folder layouts a search uses.
///
/// ```
/// use gpu_dylib::{Environment, Platform};
///
/// // Variable names ignore case on Windows, whichever system this runs on.
/// let windows = Environment::new(Platform::Windows, "/").with("Path", "tools");
/// assert!(windows.variable("PATH").is_some());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// Linux, WSL included, and other Unix systems.
    Linux,
    /// Windows.
    Windows,
}

/// The platform, file system and variables that a [`Search`](crate::Search) reads.
///
/// Programs use [`current`](Self::current). A test builds its own with [`new`](Self::new), and so
/// need not change the process's variables.
///
/// ```
/// use gpu_dylib::{Environment, Platform};
///
/// let environment = Environment::new(Platform::Linux, "/sandbox").with("CUDA_HOME", "/opt/cuda");
/// assert_eq!(environment.variable("CUDA_HOME").unwrap(), "/opt/cuda");
/// assert_eq!(environment.fixed("/usr/lib"), std::path::Path::new("/sandbox/usr/lib"));
/// ```
#[derive(Clone)]
pub struct Environment {
    platform: Platform,
    root: PathBuf,
    variables: BTreeMap<String, OsString>,
}

// Variables can hold secrets, so they are not printed.
impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut out = f.debug_struct("Environment");
        out.field("platform", &self.platform).field("root", &self.root).finish_non_exhaustive()
    }
}

impl Environment {
    /// The environment of this process.
    pub fn current() -> Self {
        let platform = if cfg!(windows) { Platform::Windows } else { Platform::Linux };
        let named =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        named.fold(Self::new(platform, "/"), |all, (name, value)| all.with(&name, value))
    }

    /// An environment with no variables, in which system paths such as `/usr/lib` lie under `root`.
    pub fn new(platform: Platform, root: impl Into<PathBuf>) -> Self {
        Self { platform, root: root.into(), variables: BTreeMap::new() }
    }

    /// Sets a variable. Paths in its value are used as they are, and are not put under the root.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(self.key(name), value.into());
        self
    }

    fn key(&self, name: &str) -> String {
        match self.platform {
            Platform::Linux => name.to_owned(),
            Platform::Windows => name.to_ascii_uppercase(),
        }
    }

    /// The platform.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    /// A variable's value. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&self.key(name)).map(OsString::as_os_str).filter(|v| !v.is_empty())
    }

    /// The folders in a `PATH`-style variable. Relative ones are left out, so that the working
    /// directory never decides what code is loaded.
    pub fn folders_in(&self, name: &str) -> Vec<PathBuf> {
        let folders = self.variable(name).into_iter().flat_map(std::env::split_paths);
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    /// Resolves a well-known path, such as `/opt/cuda`, under the root.
    pub fn fixed(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    /// The entries of `parent` whose names start with `prefix`, from the highest version down.
    pub fn versions_in(&self, parent: &Path, prefix: &str) -> Vec<PathBuf> {
        names_in(parent, |name| name.starts_with(prefix)).iter().map(|n| parent.join(n)).collect()
    }

    /// The folder in which WSL mounts the Windows host's GPU libraries, if this is WSL.
    pub fn wsl_folder(&self) -> Option<PathBuf> {
        let folder = self.fixed("/usr/lib/wsl/lib");
        (self.platform == Platform::Linux && folder.is_dir()).then_some(folder)
    }

    /// The folders of `LD_LIBRARY_PATH`, or on Windows of `PATH`.
    pub fn loader_folders(&self) -> Vec<PathBuf> {
        match self.platform {
            Platform::Linux => self.folders_in("LD_LIBRARY_PATH"),
            Platform::Windows => self.folders_in("PATH"),
        }
    }

    /// The system's library folders, including those of NixOS. The loader itself misses some of
    /// them when it has no cache.
    pub fn system_folders(&self) -> Vec<PathBuf> {
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let linux = [
            "/run/opengl-driver/lib",
            "/run/current-system/sw/lib",
            &multiarch,
            "/usr/lib64",
            "/usr/lib",
            "/usr/local/lib",
        ];
        match self.platform {
            Platform::Linux => linux.map(|folder| self.fixed(folder)).into(),
            Platform::Windows => self.under("SystemRoot", "System32"),
        }
    }

    /// The library folder of the active conda environment.
    pub fn conda_folders(&self) -> Vec<PathBuf> {
        match self.platform {
            Platform::Linux => self.under("CONDA_PREFIX", "lib"),
            Platform::Windows => ["Library/bin/x64", "Library/bin", "bin"]
                .iter()
                .flat_map(|folder| self.under("CONDA_PREFIX", folder))
                .collect(),
        }
    }

    /// Joins `relative` to each folder that the variable lists.
    pub fn under(&self, variable: &str, relative: &str) -> Vec<PathBuf> {
        let join = |base: PathBuf| relative.split('/').fold(base, |path, part| path.join(part));
        self.folders_in(variable).into_iter().map(join).collect()
    }
}

/// The names in a folder that `keep` accepts, the highest version first.
pub(super) fn names_in(folder: &Path, keep: impl Fn(&str) -> bool) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| keep(name)).collect();
    names.sort_by_cached_key(|name| (std::cmp::Reverse(numbers(name)), name.clone()));
    names
}

fn numbers(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
