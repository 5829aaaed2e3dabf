//! Finds a driver that starts, or explains why there is none.

use std::fmt;
use std::path::Path;

use gpu_dylib::{Environment, MissingRoutine, Search};

use crate::Meaning;
use gpu_core::{Error, ErrorKind, Result};

/// A major and a minor release number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Why a candidate for the driver was refused.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    /// It does not load.
    Absent,
    /// It is a stub for linking.
    Stub(Meaning),
    /// It lacks required routines.
    TooOld,
    /// It starts, and finds no GPU.
    SeesNoDevice(Meaning),
    /// It fails to start.
    Failed(Meaning),
}

impl Refusal {
    /// How much it says about the machine.
    fn weight(self) -> u8 {
        match self {
            Self::Absent => 0,
            Self::Stub(_) => 1,
            Self::TooOld => 2,
            Self::SeesNoDevice(_) => 3,
            Self::Failed(_) => 4,
        }
    }
}

/// A vendor's words in the errors about its driver.
#[derive(Debug)]
pub struct Vendor {
    /// It follows "an", as in "an Acme GPU".
    pub name: &'static str,
    /// Such as "the Acme driver".
    pub driver: &'static str,
    /// The remedy for a named file that does not load.
    pub wrong_file: &'static str,
    /// The remedy for a GPU with no driver.
    pub install: &'static str,
    /// The remedy for a driver that is too old to be used.
    pub upgrade: &'static str,
}

impl Vendor {
    /// What `start` makes of the first candidate that it accepts. `has_gpu` tells whether anything
    /// but the driver shows a GPU that the user has not hidden.
    pub fn start<T>(
        &self,
        search: &Search,
        has_gpu: impl FnOnce() -> bool,
        mut start: impl FnMut(&Path) -> Result<T, (Refusal, String)>,
    ) -> Result<T> {
        let mut worst = Refusal::Absent;
        let found = search.find(|candidate| {
            start(candidate).map_err(|(refusal, reason)| {
                worst = std::cmp::max_by_key(worst, refusal, |refusal| refusal.weight());
                reason
            })
        });
        found.map_err(|tried| self.no_driver(&tried, worst, search.is_explicit(), has_gpu()))
    }

    fn no_driver(
        &self,
        tried: &dyn fmt::Display,
        worst: Refusal,
        explicit: bool,
        has_gpu: bool,
    ) -> Error {
        let kind = match worst {
            Refusal::SeesNoDevice(_) if !has_gpu => ErrorKind::NoDevice,
            Refusal::Absent | Refusal::Stub(_) if !has_gpu && !explicit => ErrorKind::NoDevice,
            _ => ErrorKind::Unavailable,
        };
        let message = match kind {
            ErrorKind::NoDevice => format!("no {} GPU was found: {tried}", self.name),
            _ if has_gpu => format!("an {} GPU is present, but {tried}", self.name),
            _ => tried.to_string(),
        };
        let error = Error::new(kind, message);
        match worst {
            Refusal::Absent if explicit => error.with_remedy(self.wrong_file),
            Refusal::Absent if has_gpu => error.with_remedy(self.install),
            Refusal::Absent => error,
            Refusal::TooOld => error.with_remedy(self.upgrade),
            Refusal::Stub(code) | Refusal::SeesNoDevice(code) | Refusal::Failed(code) => {
                code.annotate(error)
            }
        }
    }

    /// The error that `feature` is not supported, because `driver` lacks a routine.
    #[cold]
    pub fn lacks(
        &self,
        driver: &dyn fmt::Display,
        feature: &str,
        missing: MissingRoutine,
    ) -> Error {
        let (name, symbol) = (self.driver, missing.symbol);
        let message = format!("{feature} is not supported: {name} ({driver}) has no {symbol}");
        Error::new(ErrorKind::Unsupported, message).with_remedy(format!("update {name}"))
    }
}

/// The process that started a driver.
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    /// The calling process.
    pub fn current() -> Self {
        Self(std::process::id())
    }

    /// Whether the caller is a child of it.
    pub fn is_forked(self) -> bool {
        std::process::id() != self.0
    }

    /// Refuses a forked child, in which the driver's threads and mappings are gone.
    pub fn check(self, Vendor { driver, .. }: &Vendor) -> Result<()> {
        if !self.is_forked() {
            return Ok(());
        }
        let message = format!("{driver} was initialised before a fork, so the child cannot use it");
        Err(Error::new(ErrorKind::Forked, message)
            .with_remedy("fork before the first GPU call, or start the child with exec"))
    }
}

/// Whether Linux lists a PCI device with this vendor and this start of a class, both as `0x..`.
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
        let vendor = Vendor { name: "Acme", driver: "", wrong_file: "", install: "", upgrade: "" };
        let code = Meaning { name: "", number: 1, kind: ErrorKind::Other, cause: "", remedy: "" };
        for (refusal, explicit, has_gpu, kind) in [
            (Refusal::Absent, false, false, NoDevice),
            (Refusal::Absent, false, true, Unavailable),
            (Refusal::Absent, true, false, Unavailable),
            (Refusal::Stub(code), false, false, NoDevice),
            (Refusal::Stub(code), false, true, Unavailable),
            (Refusal::Stub(code), true, false, Unavailable),
            (Refusal::SeesNoDevice(code), false, false, NoDevice),
            (Refusal::SeesNoDevice(code), false, true, Unavailable),
            (Refusal::TooOld, false, false, Unavailable),
            (Refusal::Failed(code), false, false, Unavailable),
        ] {
            let error = vendor.no_driver(&"/x/libacme.so", refusal, explicit, has_gpu);
            assert_eq!(error.kind(), kind, "{refusal:?} {explicit} {has_gpu}");
            assert!(error.message().contains("/x/libacme.so"));
        }
    }
}
