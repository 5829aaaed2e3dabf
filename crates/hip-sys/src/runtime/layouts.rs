//! The layouts that cross to the runtime, which are the same in releases 6 and 7. A header that
//! moves one fails the build.
#![cfg(target_pointer_width = "64")]

use std::mem::offset_of;

use static_assertions::{assert_eq_size, const_assert_eq};

use super::*;

assert_eq_size!(hipError_t, hipDevice_t, hipDeviceAttribute_t, hipMemoryType, u32);
assert_eq_size!(hipDeviceptr_t, hipStream_t, hipEvent_t, hipModule_t, hipFunction_t, u64);

// In release 5 these are 792 and 1.
const_assert_eq!(size_of::<hipDeviceProp_tR0600>(), 1472);
const_assert_eq!(hipMemoryType::hipMemoryTypeDevice.0, 2);

const_assert_eq!(offset_of!(hipDeviceProp_tR0600, totalGlobalMem), 288);
const_assert_eq!(offset_of!(hipDeviceProp_tR0600, warpSize), 308);
const_assert_eq!(offset_of!(hipDeviceProp_tR0600, gcnArchName), 1160);
const_assert_eq!(size_of::<hipPointerAttribute_t>(), 32);
const_assert_eq!(offset_of!(hipPointerAttribute_t, isManaged), 24);
const_assert_eq!(size_of::<hipKernelNodeParams>(), 64);
const_assert_eq!(offset_of!(hipKernelNodeParams, kernelParams), 48);
const_assert_eq!(size_of::<hipMemsetParams>(), 48);
const_assert_eq!(offset_of!(hipMemsetParams, value), 32);
const_assert_eq!(size_of::<hipHostNodeParams>(), 16);
const_assert_eq!(size_of::<hipMemPoolProps>(), 88);
const_assert_eq!(size_of::<hipMemAllocationProp>(), 32);
const_assert_eq!(offset_of!(hipMemAllocationProp, location), 8);
const_assert_eq!(size_of::<hipMemAccessDesc>(), 12);
