//! Optional abilities, and how a backend's tests state the ones that it must keep.

use std::cell::Cell;

use gpu_core::{Attribute, ErrorKind, Result};

/// Something that a backend may refuse as [`Unsupported`](ErrorKind::Unsupported).
///
/// By default, a case for such an ability passes if the ability works or is refused properly. That
/// would hide a regression, so a backend names the abilities that it has, with the `requires`
/// setting of [`suite!`] or with [`requiring`]. A refusal of one of those fails the case.
///
/// ```
/// use gpu_conformance::Ability;
///
/// # fn open() -> gpu_core::Result<gpu_core::Device> { unimplemented!() }
/// gpu_conformance::suite! {
///     device = open(),
///     requires = |ability| matches!(ability, Ability::Occupancy | Ability::Attribute(_)),
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ability {
    /// Reading this attribute with `Device::attribute`.
    Attribute(Attribute),
    /// Reading and setting the width of shared-memory banks.
    BankWidth,
    /// `Kernel::set_cache_preference`.
    CachePreference,
    /// Cooperative launches.
    CooperativeLaunch,
    /// Capturing another library's work in a `Stream::foreign` scope.
    ForeignCapture,
    /// Page-locking a `Vec` with `Device::register`.
    HostRegistration,
    /// `Kernel::occupancy` and `Kernel::suggested_block_threads`.
    Occupancy,
    /// Access from the first device's kernels to the second device's memory.
    PeerAccess,
    /// `Device::pointer_info`.
    PointerInfo,
    /// Mapping pages into reserved addresses, under the allocator and growable buffers.
    VirtualMemory,
}

thread_local! {
    static IS_REQUIRED: Cell<fn(Ability) -> bool> = const { Cell::new(|_| false) };
}

/// Calls `run`. A case that it runs on this thread fails if its device refuses an ability for which
/// `is_required` returns true.
///
/// This is the `requires` setting of [`suite!`], for a runner that calls [`Case`](crate::Case)s itself.
pub fn requiring<T>(is_required: fn(Ability) -> bool, run: impl FnOnce() -> T) -> T {
    struct Restore(fn(Ability) -> bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_REQUIRED.set(self.0);
        }
    }
    let _restore = Restore(IS_REQUIRED.replace(is_required));
    run()
}

impl Ability {
    /// Unwraps the result of a call that needs this ability, or returns `None` if the device may
    /// lack it and refused with an `Unsupported` error that names the device.
    #[track_caller]
    pub(crate) fn unless_unsupported<T>(self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
            assert!(error.device().is_some(), "no device is named in: {error}");
            self.assert_optional();
        }
        result.ok()
    }

    /// Fails the case if the backend is required to have this ability, which its device lacks.
    #[track_caller]
    pub(crate) fn assert_optional(self) {
        assert!(!IS_REQUIRED.get()(self), "the backend has lost a required ability: {self:?}");
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn lacking_an_ability_fails_only_while_it_is_required() {
        let lack = |ability: Ability| {
            catch_unwind(|| requiring(|it| it == Ability::Occupancy, || ability.assert_optional()))
        };
        assert!(lack(Ability::PointerInfo).is_ok());
        assert!(lack(Ability::Occupancy).is_err());
        Ability::Occupancy.assert_optional();
    }
}
