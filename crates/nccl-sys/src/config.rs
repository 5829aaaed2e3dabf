//! A communicator's settings.

use std::ffi::c_int;

use crate::{NCCL_VERSION_CODE, ncclConfig_t};

#[cfg(target_pointer_width = "64")]
static_assertions::assert_eq_size!(ncclConfig_t, [u8; 48]);
static_assertions::assert_eq_size!(crate::ncclUniqueId, [u8; 128]);

const UNSET: c_int = c_int::MIN;

impl ncclConfig_t {
    /// Leaves every setting to the library, as `NCCL_CONFIG_INITIALIZER` does.
    pub const INITIALIZER: Self = Self {
        size: size_of::<Self>(),
        magic: 0xcafe_beef,
        version: NCCL_VERSION_CODE,
        blocking: UNSET,
        cgaClusterSize: UNSET,
        minCTAs: UNSET,
        maxCTAs: UNSET,
        netName: std::ptr::null(),
        splitShare: UNSET,
    };
}
