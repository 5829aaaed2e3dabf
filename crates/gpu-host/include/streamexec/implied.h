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
