// What nvcc and hipcc give every source, beyond what hipRTC declares itself.
#pragma once
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

// `new` and `delete`, which some releases declare and do not define.
#ifdef __SE_NEW
#define __SE_ALLOCATION(suffix)                                                    \
    __device__ void* operator new suffix(size_t __size) { return malloc(__size); } \
    __device__ void operator delete suffix(void* __at) noexcept { free(__at); }    \
    __device__ void operator delete suffix(void* __at, size_t) noexcept { free(__at); }
__SE_ALLOCATION() __SE_ALLOCATION([])
#undef __SE_ALLOCATION
#endif
