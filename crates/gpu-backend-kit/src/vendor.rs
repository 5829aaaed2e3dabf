//! Finds a vendor's driver, or explains why none can be used.

use std::fmt;
use std::path::Path;

use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::{Environment, MissingRoutine, Search};

use crate::ResultCode;

/// A major and a minor release number, ordered as releases are.
///
/// ```
/// use gpu_backend_kit::Version;
///
/// assert!(Version(12, 10) > Version(12, 9));
/// assert_eq!(Version(12, 4).to_string(), "12.4");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Why a library that [`Vendor::find_driver`] tried cannot serve as the driver.
///
/// It decides whether the machine has no GPU, so that the CPU may be used, or a GPU that is broken.
///
/// ```
/// use gpu_backend_kit::{ResultCode, StartFailure};
/// use gpu_core::ErrorKind;
///
/// fn failure_of_init(number: u32) -> StartFailure {
///     match number {
///         100 => StartFailure::NoDevice(ResultCode::new("ACME_NO_GPU", 100, ErrorKind::NoDevice)),
///         _ => StartFailure::Failed(ResultCode::new("ACME_ERROR", number, ErrorKind::Other)),
///     }
/// }
/// assert!(matches!(failure_of_init(100), StartFailure::NoDevice(_)));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum StartFailure {
    /// The file is missing or does not load.
    Absent,
    /// The file is a stub that is only for linking.
    Stub(ResultCode),
    /// The library lacks a required routine.
    TooOld,
    /// The driver starts, but finds no GPU.
    NoDevice(ResultCode),
    /// The driver fails to start.
    Failed(ResultCode),
}

impl StartFailure {
    /// When several libraries fail, the one with the highest rank explains the error.
    fn rank(self) -> u8 {
        match self {
            Self::Absent => 0,
            Self::Stub(_) => 1,
            Self::TooOld => 2,
            Self::NoDevice(_) => 3,
            Self::Failed(_) => 4,
        }
    }
}

/// A vendor's names and advice, for the errors about its driver.
///
/// ```
/// use gpu_backend_kit::{StartFailure, Vendor};
/// use gpu_dylib::Search;
///
/// const ACME: Vendor = Vendor::new("Acme", "the Acme driver")
///     .if_missing("install the Acme driver")
///     .if_wrong_file("give the path of libacme.so");
///
/// let search = Search::only(ACME.driver(), "/nowhere/libacme.so");
/// let load = |file: &std::path::Path| {
///     std::fs::read(file).map_err(|error| (StartFailure::Absent, error.to_string()))
/// };
/// let error = ACME.find_driver(&search, || false, load).unwrap_err();
/// assert!(error.message().contains("/nowhere/libacme.so"));
/// assert_eq!(error.remedy(), Some("give the path of libacme.so"));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Vendor {
    name: &'static str,
    driver: &'static str,
    wrong_file: &'static str,
    install: &'static str,
    upgrade: &'static str,
}

impl Vendor {
    /// Takes the vendor's name, and how a sentence refers to its driver.
    pub const fn new(name: &'static str, driver: &'static str) -> Self {
        let wrong_file = "give the path of the driver's library";
        Self {
            name,
            driver,
            wrong_file,
            install: "install the driver",
            upgrade: "update the driver",
        }
    }

    /// Sets the remedy for a machine that has a GPU but no driver.
    #[must_use]
    pub const fn if_missing(self, remedy: &'static str) -> Self {
        Self { install: remedy, ..self }
    }

    /// Sets the remedy for a driver that is too old to be used.
    #[must_use]
    pub const fn if_too_old(self, remedy: &'static str) -> Self {
        Self { upgrade: remedy, ..self }
    }

    /// Sets the remedy for a file that the user has named, and that does not load.
    #[must_use]
    pub const fn if_wrong_file(self, remedy: &'static str) -> Self {
        Self { wrong_file: remedy, ..self }
    }

    /// How a sentence refers to the driver.
    pub const fn driver(&self) -> &'static str {
        self.driver
    }

    /// Calls `start` with each file of the search, and returns its first success.
    ///
    /// `start` loads and initialises the library, or returns the kind of failure and a description.
    /// `has_gpu` is called only if all fail. It tells whether the system shows one of the vendor's
    /// GPUs that the user has not hidden, as [`has_pci_device`] can.
    ///
    /// # Errors
    /// [`NoDevice`](ErrorKind::NoDevice) if the machine simply has no such GPU, and otherwise
    /// [`Unavailable`](ErrorKind::Unavailable). The message lists each file with its failure.
    #[doc(alias = "cuInit", alias = "hipInit")]
    pub fn find_driver<T>(
        &self,
        search: &Search,
        has_gpu: impl FnOnce() -> bool,
        mut start: impl FnMut(&Path) -> Result<T, (StartFailure, String)>,
    ) -> Result<T> {
        let mut worst = StartFailure::Absent;
        let found = search.find(|candidate| {
            start(candidate).map_err(|(failure, reason)| {
                worst = std::cmp::max_by_key(worst, failure, |failure| failure.rank());
                reason
            })
        });
        found.map_err(|tried| {
            self.no_driver(&tried, worst, search.is_explicit(), has_gpu()).with_source(tried)
        })
    }

    fn no_driver(
        &self,
        tried: &dyn fmt::Display,
        worst: StartFailure,
        explicit: bool,
        has_gpu: bool,
    ) -> Error {
        let kind = match worst {
            StartFailure::NoDevice(_) if !has_gpu => ErrorKind::NoDevice,
            StartFailure::Absent | StartFailure::Stub(_) if !has_gpu && !explicit => {
                ErrorKind::NoDevice
            }
            _ => ErrorKind::Unavailable,
        };
        let message = match kind {
            ErrorKind::NoDevice => format!("no {} GPU was found: {tried}", self.name),
            _ if has_gpu => format!("a GPU from {} is present, but {tried}", self.name),
            _ => tried.to_string(),
        };
        let error = Error::new(kind, message);
        match worst {
            StartFailure::Absent if explicit => error.with_remedy(self.wrong_file),
            StartFailure::Absent if has_gpu => error.with_remedy(self.install),
            StartFailure::Absent => error,
            StartFailure::TooOld => error.with_remedy(self.upgrade),
            StartFailure::Stub(code)
            | StartFailure::NoDevice(code)
            | StartFailure::Failed(code) => code.annotate(error),
        }
    }

    /// Makes the error that `feature`, such as "peer access", is not supported because an optional
    /// routine is missing. `driver` describes the loaded library, by its version and file.
    #[cold]
    pub fn missing_routine(
        &self,
        driver: &dyn fmt::Display,
        feature: &str,
        missing: MissingRoutine,
    ) -> Error {
        let (name, symbol) = (self.driver, missing.symbol);
        let message = format!("{feature} is not supported: {name} ({driver}) has no {symbol}");
        Error::new(ErrorKind::Unsupported, message)
            .with_remedy(format!("update {name}"))
            .with_source(missing)
    }
}

/// Whether Linux lists a PCI device with this vendor ID, whose class code starts with `class`.
/// Both are written as in sysfs: `0x` and lower-case digits. It is false on other systems.
///
/// ```
/// let environment = gpu_dylib::Environment::current();
/// let has_nvidia_gpu = gpu_backend_kit::has_pci_device(&environment, "0x10de", "0x03");
/// ```
pub fn has_pci_device(environment: &Environment, vendor: &str, class: &str) -> bool {
    let says = |device: &Path, file, start| {
        std::fs::read_to_string(device.join(file)).is_ok_and(|text| text.starts_with(start))
    };
    let devices = environment.versions_in(&environment.fixed("/sys/bus/pci/devices"), "");
    devices.iter().any(|device| says(device, "vendor", vendor) && says(device, "class", class))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_machine_with_no_gpu_is_no_device() {
        use ErrorKind::{NoDevice, Unavailable};
        let vendor = Vendor::new("Acme", "the Acme driver");
        let code = ResultCode::new("", 1, ErrorKind::Other);
        for (failure, explicit, has_gpu, kind) in [
            (StartFailure::Absent, false, false, NoDevice),
            (StartFailure::Absent, false, true, Unavailable),
            (StartFailure::Absent, true, false, Unavailable),
            (StartFailure::Stub(code), false, false, NoDevice),
            (StartFailure::Stub(code), false, true, Unavailable),
            (StartFailure::Stub(code), true, false, Unavailable),
            (StartFailure::NoDevice(code), false, false, NoDevice),
            (StartFailure::NoDevice(code), false, true, Unavailable),
            (StartFailure::TooOld, false, false, Unavailable),
            (StartFailure::Failed(code), false, false, Unavailable),
        ] {
            let error = vendor.no_driver(&"/x/libacme.so", failure, explicit, has_gpu);
            assert_eq!(error.kind(), kind, "{failure:?} {explicit} {has_gpu}");
            assert!(error.message().contains("/x/libacme.so"));
        }
    }
}
