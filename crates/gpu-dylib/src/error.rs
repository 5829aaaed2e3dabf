//! Why a library or one of its routines could not be loaded.

use std::fmt;
use std::path::PathBuf;

/// Why one file could not be loaded as the library.
///
/// ```
/// use gpu_dylib::{Library, LoadError};
///
/// // SAFETY: the file does not exist, so no code runs.
/// let error = unsafe { Library::open("/no/such/libcuda.so.1".as_ref()) }.unwrap_err();
/// assert!(matches!(error, LoadError::Open(_)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The system's loader refused the file, with this message.
    #[error("{0}")]
    Open(String),
    /// The library loaded, but lacks these required symbols.
    #[error("it does not export {}", .0.join(", "))]
    Missing(Vec<&'static str>),
}

/// An optional routine that the loaded library lacks.
///
/// ```
/// mod prototypes {
///     pub type NewRoutine = unsafe extern "C" fn();
/// }
/// gpu_dylib::routines! {
///     struct Table from prototypes;
///     required {}
///     optional { NewRoutine, }
/// }
///
/// // SAFETY: the lookup returns no address.
/// let table = unsafe { Table::from_lookup(|_| std::ptr::null()) }?;
/// assert_eq!(table.NewRoutine().unwrap_err().symbol, "NewRoutine");
/// # Ok::<(), gpu_dylib::LoadError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the library does not export {symbol}")]
#[non_exhaustive]
pub struct MissingRoutine {
    /// The symbol that was looked for.
    pub symbol: &'static str,
}

/// A file or folder that a [`Search`](crate::Search) tried without success.
///
/// ```
/// let search = gpu_dylib::Search::only("the driver", "/opt/libcuda.so.1");
/// let failure = search.find(|_| Err::<(), _>("it is too old")).unwrap_err();
/// assert_eq!(failure.attempts[0].reason.as_deref(), Some("it is too old"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// A file, a folder, or a bare name that was given to the system's loader.
    pub place: PathBuf,
    /// Why the file was refused, or `None` for a folder that holds no such library.
    pub reason: Option<String>,
}

/// The error of a [`Search`](crate::Search) that found nothing usable. It displays every attempt.
///
/// ```
/// let search = gpu_dylib::Search::only("the driver", "/opt/libcuda.so.1");
/// let failure = search.find(|_| Err::<(), _>("it is too old")).unwrap_err();
/// assert_eq!(
///     failure.to_string(),
///     "the driver could not be loaded\n  tried /opt/libcuda.so.1: it is too old"
/// );
/// ```
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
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

// `main` and `unwrap` print an error with `Debug`, so that gives the readable text too.
impl fmt::Debug for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
