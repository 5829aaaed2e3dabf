//! The layouts that cross to the driver. A header that moves one fails the build.
#![cfg(target_pointer_width = "64")]

use std::mem::offset_of;

use static_assertions::{assert_eq_size, const_assert, const_assert_eq};

use super::*;

assert_eq_size!(CUresult, CUdevice, CUdevice_attribute, u32);
assert_eq_size!(CUdeviceptr, CUcontext, CUstream, CUevent, CUmodule, CUfunction, u64);

macro_rules! layouts {
    ($($name:ty: $size:literal $(, $field:ident at $offset:literal)*;)*) => {$(
        const_assert_eq!(size_of::<$name>(), $size);
        $(const_assert_eq!(offset_of!($name, $field), $offset);)*
    )*};
}

layouts! {
    CUDA_MEMCPY2D: 128, srcPitch at 48, dstMemoryType at 72, WidthInBytes at 112;
    CUDA_MEMCPY3D: 200, dstXInBytes at 88, WidthInBytes at 176;
    CUDA_MEMSET_NODE_PARAMS: 40, value at 16, width at 24;
    CUDA_KERNEL_NODE_PARAMS_v1: 56, sharedMemBytes at 32, kernelParams at 40;
    CUDA_HOST_NODE_PARAMS: 16, userData at 8;
    CUlaunchAttribute: 72, value at 8;
    CUlaunchConfig: 56, hStream at 32, attrs at 40, numAttrs at 48;
    CUmemAllocationProp: 32, location at 8, allocFlags at 24;
    CUmemAccessDesc: 12, flags at 8;
    CUmemPoolProps: 88, location at 8;
    CUtensorMap: 128;
    CUuuid: 16;
}

const_assert!(align_of::<CUtensorMap>() >= 64);
