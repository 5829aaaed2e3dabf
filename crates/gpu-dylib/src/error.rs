//! Why a library or a routine is not there.

use std::fmt;
use std::path::PathBuf;

/// Why one file gave no table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The system's loader refused it, in these words.
    #[error("{0}")]
    Open(String),
    /// It lacks all of these required symbols.
    #[error("it does not export {}", .0.join(", "))]
    Missing(Vec<&'static str>),
}

/// An optional routine that the loaded library lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the library does not export {symbol}")]
#[non_exhaustive]
pub struct MissingRoutine {
    /// The symbol that was looked for.
    pub symbol: &'static str,
}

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
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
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
