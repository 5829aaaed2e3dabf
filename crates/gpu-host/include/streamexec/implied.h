// What a source gets on a second attempt, once its errors show that it counts on it.
#pragma once

// The 64-bit types are `long long`, as under NVRTC and hipRTC. The system's are `long`.
#ifdef __SE_LONG_LONG
#define int64_t __libc_int64_t
#define uint64_t __libc_uint64_t
#include <stdint.h>
#undef int64_t
#undef uint64_t
typedef long long int64_t;
typedef unsigned long long uint64_t;
#endif

// What nvcc gives every source unasked.
#ifdef __SE_IMPLIED
#include "constants.h"
#include <limits.h>
#include <stdint.h>
#endif

// `new` and `delete`, which a GPU serves from the heap of `malloc`. No C++ library is linked.
#ifdef __SE_NEW
#include <new>
#define __SE_ALLOCATION(suffix)                                                    \
    inline void* operator new suffix(size_t size) { return malloc(size); }         \
    inline void operator delete suffix(void* at) noexcept { free(at); }            \
    inline void operator delete suffix(void* at, size_t) noexcept { free(at); }
__SE_ALLOCATION() __SE_ALLOCATION([])
#undef __SE_ALLOCATION
extern "C" __attribute__((used)) inline void __cxa_pure_virtual() { __trap(); }
#endif
