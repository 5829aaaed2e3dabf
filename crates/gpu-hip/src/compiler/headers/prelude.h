// What NVRTC declares and hipRTC does not.
#pragma once

// CUDA's vector types and half take the place of HIP's, unless the source needs those.
#ifndef __SE_HIP_TYPES
#include <streamexec/restore_names.h>
#include <streamexec/vectors.h>
#endif
#include <streamexec/functions.h>
#include <streamexec/intrinsics.h>
#include <streamexec/warp.h>
#ifndef __SE_HIP_TYPES
#include <streamexec/fp16.h>
#endif

// Code that asks for the width must be compiled again, for whole waves.
#ifdef __SE_HALF_WAVES
#define warpSize __se_width_asked
#elif defined(__SE_WARPS_OF_32)
#define warpSize 32
#endif

// `new` and `delete`, which some releases declare and do not define. They stand before the
// pragma below, under which they would clash with the host's.
#ifdef __SE_NEW
#include <stdlib.h>
#define __SE_ALLOCATION(suffix)                                                    \
    __device__ void* operator new suffix(size_t __size) { return malloc(__size); } \
    __device__ void operator delete suffix(void* __at) noexcept { free(__at); }    \
    __device__ void operator delete suffix(void* __at, size_t) noexcept { free(__at); }
__SE_ALLOCATION() __SE_ALLOCATION([])
#undef __SE_ALLOCATION
#endif

#include <streamexec/late_macros.h>

// Helpers are often written with no `__device__`, and here there is no host to run them on.
#pragma clang force_cuda_host_device begin

// A kernel template that is declared under that pragma cannot be instantiated explicitly. For a
// source that does so, the first `__global__` ends it, and then gets its own meaning back.
#ifdef __SE_EXPLICIT_KERNELS
#pragma push_macro("__global__")
#undef __global__
#define __global__ \
    _Pragma("pop_macro(\"__global__\")") _Pragma("clang force_cuda_host_device end") __attribute__((global))
#endif
