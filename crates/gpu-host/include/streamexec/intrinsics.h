// Loads and stores with cache hints, the clock, reinterpretations, and the intrinsics shared with AMD.
#pragma once
#include <streamexec/integers.h>
#include <streamexec/rounding.h>
#include <streamexec/simd.h>

#define __SE_LOAD(name) template <class T> inline T name(const T* at) { return *at; }
__SE_LOAD(__ldg) __SE_LOAD(__ldca) __SE_LOAD(__ldcg) __SE_LOAD(__ldcs) __SE_LOAD(__ldlu)
#undef __SE_LOAD
template <class T> inline T __ldcv(const T* at) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return *at;
}
#define __SE_STORE(name) template <class T> inline void name(T* at, __se::If<true, T> v) { *at = v; }
__SE_STORE(__stwb) __SE_STORE(__stcg) __SE_STORE(__stcs) __SE_STORE(__stwt)
#undef __SE_STORE

#ifndef __clang__
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
#endif

__SE_FN long long clock64() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    long long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}
typedef long clock_t;
__SE_FN clock_t clock() { return clock64(); }

// A kernel starts only once the one before it has ended, so a dependent launch has nothing to do.
__SE_FN void cudaGridDependencySynchronize() {}
__SE_FN void cudaTriggerProgrammaticLaunchCompletion() {}

__SE_FN int __float_as_int(float x) { return __se::bits<int>(x); }
__SE_FN unsigned __float_as_uint(float x) { return __se::bits<unsigned>(x); }
__SE_FN float __int_as_float(int x) { return __se::bits<float>(x); }
__SE_FN float __uint_as_float(unsigned x) { return __se::bits<float>(x); }
__SE_FN long long __double_as_longlong(double x) { return __se::bits<long long>(x); }
__SE_FN double __longlong_as_double(long long x) { return __se::bits<double>(x); }
__SE_FN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__SE_FN int __double2loint(double x) { return __double_as_longlong(x); }
__SE_FN double __hiloint2double(int high, int low) {
    return __se::bits<double>((__se::u64)high << 32 | (unsigned)low);
}
