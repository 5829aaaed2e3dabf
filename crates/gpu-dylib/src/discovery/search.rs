//! An ordered list of the files that may be a library.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Environment;
use super::environment::names_in;
use crate::{Attempt, NotFound};

/// An ordered list of the places to look for one library. Building it reads no folder and loads
/// nothing.
///
/// ```
/// use gpu_dylib::{Environment, Platform, Search};
///
/// let search = |environment: &Environment| {
///     Search::new(environment, "zlib", "ZLIB_LIBRARY", &["libz.so.1"]).loader().candidates()
/// };
/// let plain = Environment::new(Platform::Linux, "/");
/// assert_eq!(search(&plain), [std::path::Path::new("libz.so.1")]);
/// // The variable overrides every other place.
/// assert_eq!(search(&plain.with("ZLIB_LIBRARY", "/opt/z.so")), [std::path::Path::new("/opt/z.so")]);
/// ```
#[derive(Clone, Debug)]
pub struct Search {
    what: &'static str,
    overridden_by: Option<&'static str>,
    names: &'static [&'static str],
    versioned: Option<(&'static str, &'static str)>,
    /// Whether the user named one file. No other place is added then.
    is_explicit: bool,
    places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    File(PathBuf),
    Folder(PathBuf),
}

/// One step of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Try(PathBuf),
    EmptyFolder(PathBuf),
}

impl Search {
    /// Starts a search for `what`, whose usual file names are `names`, the best first.
    ///
    /// If `variable` is set, the file that it names is the only one tried.
    pub fn new(
        environment: &Environment,
        what: &'static str,
        variable: &'static str,
        names: &'static [&'static str],
    ) -> Self {
        match environment.variable(variable) {
            Some(file) => Self { overridden_by: Some(variable), ..Self::only(what, file) },
            None => Self::named(what, names),
        }
    }

    /// Starts a search that no variable overrides.
    pub fn named(what: &'static str, names: &'static [&'static str]) -> Self {
        Self { names, is_explicit: false, places: Vec::new(), ..Self::only(what, "") }
    }

    /// A search that tries one file and nothing else.
    pub fn only(what: &'static str, file: impl Into<PathBuf>) -> Self {
        let places = vec![Place::File(file.into())];
        Self { what, overridden_by: None, names: &[], versioned: None, is_explicit: true, places }
    }

    /// Also accepts, in each folder, any file whose name is `prefix`, a version number and
    /// `suffix`, from the highest version down. This finds releases that are newer than the
    /// program.
    #[must_use]
    pub fn versioned(mut self, prefix: &'static str, suffix: &'static str) -> Self {
        self.versioned = Some((prefix, suffix));
        self
    }

    /// Adds the system loader's own search, for each of the usual names, as the next place.
    #[must_use]
    pub fn loader(self) -> Self {
        let names = self.names;
        self.then(names.iter().map(|name| Place::File(name.into())))
    }

    /// Adds these folders as the next places.
    #[must_use]
    pub fn folders(self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        self.then(folders.into_iter().map(Place::Folder))
    }

    fn then(mut self, places: impl Iterator<Item = Place>) -> Self {
        for place in places {
            if !self.is_explicit && !self.places.contains(&place) {
                self.places.push(place);
            }
        }
        self
    }

    /// Whether one file was named, by the variable or through [`only`](Self::only).
    pub fn is_explicit(&self) -> bool {
        self.is_explicit
    }

    /// The files, bare names and folders that it looks at, in order. It reads no folder.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        self.places.iter().map(|(Place::File(path) | Place::Folder(path))| path.as_path())
    }

    /// The files and bare names to try, in order. A file with several names is listed once.
    pub fn candidates(&self) -> Vec<PathBuf> {
        let file = |step| if let Step::Try(file) = step { Some(file) } else { None };
        self.steps().filter_map(file).collect()
    }

    /// Calls `load` on each candidate in turn, and returns its first success. Later folders are not
    /// read.
    ///
    /// # Errors
    /// [`NotFound`], with every place that was tried and the error that `load` gave for it.
    pub fn find<T, E: Display>(
        &self,
        mut load: impl FnMut(&Path) -> Result<T, E>,
    ) -> Result<T, NotFound> {
        let mut attempts = Vec::new();
        for step in self.steps() {
            attempts.push(match step {
                Step::EmptyFolder(place) => Attempt { place, reason: None },
                Step::Try(place) => match load(&place) {
                    Ok(found) => return Ok(found),
                    Err(reason) => Attempt { place, reason: Some(reason.to_string()) },
                },
            });
        }
        Err(NotFound { what: self.what, overridden_by: self.overridden_by, attempts })
    }

    fn steps(&self) -> impl Iterator<Item = Step> {
        let mut seen = HashSet::new();
        self.places.iter().flat_map(move |place| match place {
            Place::File(file) => vec![Step::Try(file.clone())],
            Place::Folder(folder) => match self.files_in(folder) {
                files if files.is_empty() => vec![Step::EmptyFolder(folder.clone())],
                files => files
                    .into_iter()
                    .filter(|file| {
                        seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone()))
                    })
                    .map(Step::Try)
                    .collect(),
            },
        })
    }

    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let versioned = self.versioned.map_or_else(Vec::new, |(prefix, suffix)| {
            names_in(folder, |name| {
                let version = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
                version.is_some_and(is_version)
            })
        });
        let names = self.names.iter().copied().chain(versioned.iter().map(String::as_str));
        // A dangling link is kept, so that the report shows it.
        names.map(|name| folder.join(name)).filter(|file| file.symlink_metadata().is_ok()).collect()
    }
}

fn is_version(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || c == '.' || c == '_')
}
