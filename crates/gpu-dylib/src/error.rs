//! Why a library or a routine is not there.

use std::fmt;
use std::path::PathBuf;

/// Why one file gave no table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The system's loader refused it, in these words.
    Open(String),
    /// It lacks all of these required symbols.
    Missing(Vec<&'static str>),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(words) => f.write_str(words),
            Self::Missing(symbols) => write!(f, "it does not export {}", symbols.join(", ")),
        }
    }
}

impl std::error::Error for LoadError {}

/// An optional routine that the loaded library lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingRoutine {
    /// The symbol that was looked for.
    pub symbol: &'static str,
}

impl fmt::Display for MissingRoutine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the library does not export {}", self.symbol)
    }
}

impl std::error::Error for MissingRoutine {}

/// A file or folder that a search tried in vain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// A file, a folder, or a bare name that was given to the system's loader.
    pub place: PathBuf,
    /// Why the file was refused, or `None` for a folder that holds no such library.
    pub reason: Option<String>,
}

/// A search that found nothing usable. It prints everything that was tried.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotFound {
    /// What was looked for, such as "the NVIDIA driver".
    pub what: &'static str,
    /// The variable that named the only file tried, if it was set.
    pub overridden_by: Option<&'static str>,
    /// Everything tried, in order.
    pub attempts: Vec<Attempt>,
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} could not be loaded", self.what)?;
        if let Some(variable) = self.overridden_by {
            write!(f, " from the file that {variable} names")?;
        }
        let mut folders = Vec::new();
        for Attempt { place, reason } in &self.attempts {
            match reason {
                Some(reason) => {
                    let reason = reason.trim_end().replace('\n', "\n    ");
                    write!(f, "\n  tried {}: {reason}", place.display())?;
                }
                None => folders.push(place.display().to_string()),
            }
        }
        if !folders.is_empty() {
            write!(f, "\n  not in: {}", folders.join(", "))?;
        }
        Ok(())
    }
}

// `main` and `unwrap` print this form.
impl fmt::Debug for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for NotFound {}
