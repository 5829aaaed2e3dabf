// CUDA's math functions and overloads that HIP lacks, or computes otherwise.
#pragma once
#include <streamexec/integers.h>
#include <streamexec/rounding.h>
#include <streamexec/simd.h>

// HIP compares integers of two types as doubles, and does not promote small ones.
#define __SE_SMALL(name, _Tp) __SE_FUNCTION constexpr int name(_Tp __a, _Tp __b) { return name<>(+__a, +__b); }
#define __SE_ORDER(name)                                                                           \
    __SE_SMALL(name, char) __SE_SMALL(name, signed char) __SE_SMALL(name, unsigned char)           \
    __SE_SMALL(name, short) __SE_SMALL(name, unsigned short)                                       \
    template <class _Tp, class _Up, class = __streamexec::__if<__is_integral(_Tp) && __is_integral(_Up)>> \
    __SE_OVERRIDE constexpr auto name(_Tp __a, _Up __b) {                                          \
        typedef decltype(__a + __b) _Both;                                                         \
        return name<>((_Both)__a, (_Both)__b);                                                     \
    }
__SE_ORDER(min) __SE_ORDER(max)
#undef __SE_ORDER
#undef __SE_SMALL

namespace __streamexec {
// Upwards the recurrence is stable only as far as order |x|. Past that, ratios are found downwards.
__SE_FUNCTION double __bessel_j(int __n, double __x) {
    if (__n < 0) return __builtin_nan("");
    const int __stable = __n > fabs(__x) ? (int)fabs(__x) : __n;
    double __value = j0(__x), __next = j1(__x), __ratio = 0;
    for (int __k = 1; __k <= __stable; __k++) {
        const double __after = 2.0 * __k / __x * __next - __value;
        __value = __next, __next = __after;
    }
    if (__stable == __n) return __value;
    for (long __k = __n + 20L + (int)sqrt(40.0 * __n); __k > __stable; __k--) {
        __ratio = __x / (2.0 * __k - __x * __ratio);
        if (__k <= __n) __value *= __ratio;
    }
    return __value;
}

// With hypot the sum neither overflows early nor lets a NaN hide an infinity.
template <class _Tp> __SE_INLINE double __length(int __count, const _Tp* __values, double __scale = 1) {
    double __sum = 0;
    for (int __i = 0; __i < __count; __i++) __sum = hypot(__sum, __values[__i] * __scale);
    return __sum;
}
}

// HIP's differ in the sign of a zero, for NaN, where a result does not fit, or in accuracy.
#define __SE_MENDED(_Tp, f, bits)                                                                  \
    __SE_OVERRIDE _Tp sinpi##f(_Tp __x) {                                                          \
        const _Tp __y = __ocml_sinpi_f##bits(__x);                                                 \
        return __y == 0 ? copysign(__y, __x) : __y;                                                \
    }                                                                                              \
    __SE_OVERRIDE _Tp cospi##f(_Tp __x) { return __ocml_cospi_f##bits(__x) + 0; }                  \
    __SE_OVERRIDE void sincospi##f(_Tp __x, _Tp* __s, _Tp* __c) { *__s = sinpi##f(__x), *__c = cospi##f(__x); } \
    __SE_OVERRIDE _Tp normcdfinv##f(_Tp __x) { return __ocml_ncdfinv_f##bits(__x) + 0; }           \
    __SE_OVERRIDE _Tp jn##f(int __n, _Tp __x) { return __streamexec::__bessel_j(__n, __x); }       \
    __SE_OVERRIDE _Tp norm##f(int __n, const _Tp* __x) { return __streamexec::__length(__n, __x); } \
    __SE_OVERRIDE _Tp rnorm##f(int __n, const _Tp* __x) {                                          \
        const double __length = __streamexec::__length(__n, __x);                                  \
        return isinf(__length) ? 0x1p-32 / __streamexec::__length(__n, __x, 0x1p-32) : 1 / __length; \
    }                                                                                              \
    __SE_OVERRIDE _Tp cyl_bessel_i1##f(_Tp __x) { return copysign(__ocml_i1_f##bits(fabs(__x)), __x); } \
    __SE_IN_STD(_Tp, f, bits)
#define __SE_IN_STD(_Tp, f, bits)                                                                  \
    __SE_OVERRIDE _Tp expm1##f(_Tp __x) { return __x == 0 ? __x : __ocml_expm1_f##bits(__x); }     \
    __SE_OVERRIDE _Tp log1p##f(_Tp __x) { return fabs(__x) < 0x1p-60f ? __x : __ocml_log1p_f##bits(__x); } \
    __SE_OVERRIDE int ilogb##f(_Tp __x) { return __x != __x || __x == 0 ? 1 << 31 : __ocml_ilogb_f##bits(__x); } \
    __SE_WHOLE(long, l, _Tp, f) __SE_WHOLE(long long, ll, _Tp, f)
#define __SE_WHOLE(_To, l, _Tp, f)                                                                 \
    __SE_OVERRIDE _To l##rint##f(_Tp __x) { return __streamexec::__saturated<_To>(rint(__x)); }    \
    __SE_OVERRIDE _To l##round##f(_Tp __x) { return __streamexec::__saturated<_To>(round(__x)); }
__SE_MENDED(double, , 64) __SE_MENDED(float, f, 32) __SE_IN_STD(float, , 32)
#undef __SE_WHOLE
#undef __SE_IN_STD
#undef __SE_MENDED

// HIP has these names only for double, so a float would be computed slowly and come back wide.
#define __SE_FLOAT(name) \
    template <class _Tp> __SE_INLINE __streamexec::__if<__is_same(_Tp, float), float> name(_Tp __x) { return name##f(__x); }
__SE_FLOAT(rsqrt) __SE_FLOAT(rcbrt) __SE_FLOAT(exp10) __SE_FLOAT(sinpi) __SE_FLOAT(cospi)
__SE_FLOAT(erfinv) __SE_FLOAT(erfcinv) __SE_FLOAT(erfcx) __SE_FLOAT(normcdf) __SE_FLOAT(normcdfinv)
__SE_FLOAT(j0) __SE_FLOAT(j1) __SE_FLOAT(y0) __SE_FLOAT(y1) __SE_FLOAT(cyl_bessel_i0) __SE_FLOAT(cyl_bessel_i1)
#undef __SE_FLOAT
#define __SE_FLOAT(name) \
    template <class _Tp> __SE_INLINE __streamexec::__if<__is_same(_Tp, float), float> name(int __n, _Tp __x) { return name##f(__n, __x); }
__SE_FLOAT(jn) __SE_FLOAT(yn)
#undef __SE_FLOAT
__SE_FUNCTION void sincos(float __x, float* __s, float* __c) { sincosf(__x, __s, __c); }
__SE_FUNCTION void sincospi(float __x, float* __s, float* __c) { sincospif(__x, __s, __c); }

// HIP's takes a subnormal number for zero.
__SE_OVERRIDE float __log2f(float __x) { return __builtin_log2f(__x); }
__SE_FUNCTION float __tanhf(float __x) { return tanhf(__x); }
