//! The gate to a backend's device. It knows when the driver may be called, and remembers the first
//! fatal error.

pub(crate) mod process;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use process::Generation;

use crate::contract::{RawDevice, Stalls};
use crate::sync::Mutex;
use crate::value::DeviceInfo;
use crate::{Error, ErrorKind, Result};

/// The owner of another library's handle. Holding it keeps the handle valid.
pub(crate) type Keeper = Box<dyn Any + Send + Sync>;

pub(crate) fn keeper(owner: impl Send + 'static) -> Keeper {
    Box::new(Mutex::new(owner))
}

pub(crate) struct Driver {
    raw: Box<dyn RawDevice>,
    pub(crate) info: DeviceInfo,
    pub(crate) stalls: Stalls,
    opened_in: Generation,
    fault: OnceLock<Error>,
}

impl Driver {
    pub(crate) fn new(raw: Box<dyn RawDevice>) -> Self {
        let (info, stalls) = (raw.info().clone(), raw.stalls());
        process::install_hooks(&info.backend);
        Self { raw, info, stalls, opened_in: Generation::now(), fault: OnceLock::new() }
    }

    /// The backend, for code that has passed [`check`](Self::check) or runs in the background.
    #[inline]
    pub(crate) fn raw(&self) -> &dyn RawDevice {
        &*self.raw
    }

    #[inline]
    pub(crate) fn is_forked(&self) -> bool {
        self.opened_in.is_forked()
    }

    /// Whether the driver may be called from here. Every public entry asks before it locks anything.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_forked() || process::in_callback() || self.fault.get().is_some() {
            return Err(self.refusal());
        }
        Ok(())
    }

    /// Replaces the outcome of a wait with the device's fault, if it has one. The work may have
    /// ended only because [`Device::fail`](crate::Device::fail) cut it short.
    #[inline]
    pub(crate) fn unless_failed<T>(&self, outcome: Result<T>) -> Result<T> {
        self.fault.get().map_or(outcome, |fault| Err(fault.clone()))
    }

    #[cold]
    fn refusal(&self) -> Error {
        let error = if self.is_forked() {
            Error::new(ErrorKind::Forked, "a device cannot be used in the child of a fork")
                .with_remedy("open devices after the fork, or start the child as a new program")
        } else if let Some(fault) = self.fault.get() {
            fault.clone()
        } else {
            Error::new(ErrorKind::InCallback, "a device cannot be used inside a host callback")
                .with_remedy("send the work to another thread")
        };
        error.on_device(&self.info)
    }

    /// Calls the backend if that is allowed, and passes any error through [`note`](Self::note).
    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&dyn RawDevice) -> Result<T>) -> Result<T> {
        self.check()?;
        self.noted(call(self.raw()))
    }

    /// Runs another library's code with the device current, and catches its panic. The caller has
    /// passed [`check`](Self::check).
    pub(crate) fn run_foreign<T>(
        &self,
        call: impl FnOnce() -> Result<T>,
    ) -> std::thread::Result<Result<T>> {
        let (mut call, mut outcome) = (Some(call), None);
        let mut body = || outcome = call.take().map(|call| catch_unwind(AssertUnwindSafe(call)));
        // SAFETY: the caller has checked that the driver may be called, and the body catches panics.
        let bound = unsafe { self.raw().with_current(&mut body) };
        let unbound = || Ok(bound.and(Err(Error::unsupported("making the device current"))));
        outcome.unwrap_or_else(unbound).map(|outcome| self.noted(outcome))
    }

    /// Names the device in an error. A fatal one is kept, and the first stands for all later ones.
    #[inline]
    pub(crate) fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.note(error))
    }

    #[cold]
    pub(crate) fn note(&self, error: Error) -> Error {
        let error = error.on_device(&self.info);
        match error.kind() {
            ErrorKind::DeviceFault => self.fault.get_or_init(|| error).clone(),
            _ => error,
        }
    }

    /// Whether the two can share events and pinned memory.
    pub(crate) fn is_related(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (!other.is_forked() && self.raw().is_related(other.raw()))
    }
}
