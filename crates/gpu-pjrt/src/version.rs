//! The version of the C API, in a type that does not change with the bindings.

use std::fmt;

/// A version of PJRT's C API. It displays as `0.81`.
///
/// ```
/// use gpu_pjrt::{Plugin, Version};
///
/// assert!(Version { major: 0, minor: 81 } >= Plugin::OLDEST);
/// ```
#[doc(alias = "PJRT_Api_Version")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// It changes when the layouts do.
    pub major: i32,
    /// It changes when something is added.
    pub minor: i32,
}

impl Version {
    pub(crate) fn of(api: &pjrt_sys::Api) -> Self {
        let pjrt_sys::Version { major, minor } = api.version();
        Self { major, minor }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
