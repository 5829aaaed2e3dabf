// What every kernel sees without including anything. It reads no header of the system's.
//
// Library functions are templates with a defaulted parameter. They are compiled only when used,
// and give way to a plain function of the same signature from the user or from <cmath>.
#pragma once
#pragma GCC system_header

#define __CUDACC__ 1
#define __STREAMEXEC_HOST__ 1

// These survive preprocessing, and the rewriter replaces them.
#define __global__ __global__
#define __device__ __device__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __forceinline__ __forceinline__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

#define __host__
#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))

#define __SE_FN template <class = void> inline

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#ifndef NULL
#define NULL __null
#endif

namespace __se {
typedef unsigned long long u64;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <bool, class T> struct When {};
template <class T> struct When<true, T> { typedef T Type; };
template <bool condition, class T> using If = typename When<condition, T>::Type;

template <class To, class From> inline To bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "a reinterpretation keeps the size");
    To to;
    __builtin_memcpy((void*)&to, (const void*)&from, sizeof to);
    return to;
}
}

#include "system.h"
#include <streamexec/vectors.h>
#include "runtime.h"
#include "entry.h"
#include "warp.h"
#include "atomics.h"
#include "intrinsics.h"
#include "vector_math.h"
#include "functions.h"
#ifdef _WIN32
#include "windows.h"
#endif
#include "undefined.h"
#include "../assert.h"
#include "implied.h"

#ifdef __SE_CHECK
// The compiler would expand these where no hook sees them.
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#endif
