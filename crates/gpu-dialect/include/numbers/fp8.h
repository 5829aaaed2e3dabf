// The 8-bit float formats, as storage with conversions: e4m3, e5m2, and the bare exponent e8m0.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <streamexec/narrow.h>
#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

__SE_FUNCTION __nv_fp8_storage_t
__nv_cvt_float_to_fp8(float __x, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {
    const bool __e4m3 = __format == __NV_E4M3;
#if __SE_PTX_ARCH >= 900
    if (__saturation == __NV_SATFINITE) {
        unsigned short __pair;
        if (__e4m3) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(__pair) : "f"(__x));
        else asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(__pair) : "f"(__x));
        return (__nv_fp8_storage_t)__pair;
    }
#endif
    if (__x != __x) return 0x7f;
    const unsigned __digits = __e4m3 ? 3 : 2, __bias = __e4m3 ? 7 : 15, __cut = 23 - __digits;
    const unsigned __sign = __float_as_uint(__x) >> 31, __size = __float_as_uint(__x) & 0x7fffffff;
    const unsigned __code =
        __size >> 23 <= 127 - __bias
            ? __float2uint_rn(__uint_as_float(__size) * (1 << (__bias - 1 + __digits)))
            : ((__size + (1 << (__cut - 1)) - 1 + (__size >> __cut & 1)) >> __cut) - ((127 - __bias) << __digits);
    // The code after the largest number is infinity, or NaN in the format that has none.
    const unsigned __limit = (__e4m3 ? 0x7e : 0x7b) + (__saturation == __NV_NOSAT);
    return __sign << 7 | (__code < __limit ? __code : __limit);
}

// Gives a power of two near the magnitude. The roundings are cudaRoundZero and cudaRoundPosInf.
__SE_FUNCTION __nv_fp8_storage_t __nv_cvt_float_to_e8m0(float __x, __nv_saturation_t __saturation, cudaRoundMode __mode) {
    if (__x != __x) return 0xff;
    const unsigned __size = __float_as_uint(__x) & 0x7fffffff, __limit = 0xfe + (__saturation == __NV_NOSAT);
    // Code 0 is 2^-127, which as a float is subnormal.
    const unsigned __code = (__size + (__mode == cudaRoundPosInf && __size > 0x400000 ? 0x7fffff : 0)) >> 23;
    return __code < __limit ? __code : __limit;
}

__SE_FUNCTION __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __x, __nv_fp8_interpretation_t __format) {
    if (__format == __NV_E5M2) return __ushort_as_half(__x << 8);
    if ((__x & 0x7f) == 0x7f) return __ushort_as_half(0x7fff);
    // The same fields as a half's, whose exponent's bias is greater by 8.
    return __hmul(__ushort_as_half((__x & 0x80) << 8 | (__x & 0x7f) << 7), __float2half(256.0f));
}
__SE_FUNCTION __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __x, __nv_fp8_interpretation_t __format) {
    return __halves2half2(__nv_cvt_fp8_to_halfraw(__x & 0xff, __format), __nv_cvt_fp8_to_halfraw(__x >> 8, __format));
}
__SE_FUNCTION __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t __x) {
    return __ushort_as_bfloat16(__x == 0 ? 0x40 : __x == 0xff ? 0x7fff : __x << 7);
}
__SE_FUNCTION __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(__nv_fp8x2_storage_t __x) {
    return __nv_bfloat162(__nv_cvt_e8m0_to_bf16raw(__x & 0xff), __nv_cvt_e8m0_to_bf16raw(__x >> 8));
}

namespace __streamexec {
__SE_FUNCTION float __narrow(const __half& __x) { return __half2float(__x); }
__SE_FUNCTION float __narrow(const __nv_bfloat16& __x) { return __bfloat162float(__x); }
}

// Every other conversion goes through a float. `_Via` is the type that computes with a raw `_From`.
#define __SE_FROM_ONE(name, _From, _Via, to, _How)                                                  \
    __SE_FUNCTION __nv_fp8_storage_t name(_From __x, __nv_saturation_t __saturation, _How __how) {  \
        return __nv_cvt_float_to_##to(__streamexec::__narrow(_Via(__x)), __saturation, __how);      \
    }
#define __SE_FROM_TWO(name, _From, _Via, to, _How)                                                  \
    __SE_FUNCTION __nv_fp8x2_storage_t name(_From __x, __nv_saturation_t __saturation, _How __how) { \
        const _Via __pair = __x;                                                                    \
        return __nv_cvt_float_to_##to(__streamexec::__narrow(__pair.x), __saturation, __how) |      \
               __nv_cvt_float_to_##to(__streamexec::__narrow(__pair.y), __saturation, __how) << 8;  \
    }
#define __SE_FROM_ALL(to, _How)                                                                     \
    __SE_FROM_ONE(__nv_cvt_double_to_##to, double, double, to, _How)                                \
    __SE_FROM_ONE(__nv_cvt_bfloat16raw_to_##to, __nv_bfloat16_raw, __nv_bfloat16, to, _How)         \
    __SE_FROM_TWO(__nv_cvt_float2_to_##to##x2, float2, float2, to, _How)                            \
    __SE_FROM_TWO(__nv_cvt_double2_to_##to##x2, double2, double2, to, _How)
__SE_FROM_ALL(fp8, __nv_fp8_interpretation_t) __SE_FROM_ALL(e8m0, cudaRoundMode)
__SE_FROM_ONE(__nv_cvt_halfraw_to_fp8, __half_raw, __half, fp8, __nv_fp8_interpretation_t)
__SE_FROM_TWO(__nv_cvt_halfraw2_to_fp8x2, __half2_raw, __half2, fp8, __nv_fp8_interpretation_t)
__SE_FROM_TWO(__nv_cvt_bfloat16raw2_to_fp8x2, __nv_bfloat162_raw, __nv_bfloat162, fp8, __nv_fp8_interpretation_t)
__SE_FROM_TWO(__nv_cvt_bfloat162raw_to_e8m0x2, __nv_bfloat162_raw, __nv_bfloat162, e8m0, cudaRoundMode)
#undef __SE_FROM_ALL
#undef __SE_FROM_TWO
#undef __SE_FROM_ONE

// A format's types for one, two and four values. `encode` saturates `__v`, and `decode` gives the float of `__code`.
#define __SE_INTO(_Tp) __SE_INLINE explicit operator _Tp() const { return _Tp(__decode(__x)); }
#define __SE_INTO_INTEGER(_Tp) \
    __SE_INLINE explicit operator _Tp() const { return __streamexec::__truncated<_Tp>(__decode(__x)); }
#define __SE_INTO_INTEGERS(_Tp) __SE_INTO_INTEGER(signed _Tp) __SE_INTO_INTEGER(unsigned _Tp)
#define __SE_INTO_PAIR(_Tp) \
    __SE_INLINE explicit operator _Tp() const { return {_One::__decode(__x & 0xff), _One::__decode(__x >> 8)}; }
#define __SE_FROM_PAIR(name, _Tp) __SE_INLINE explicit name(const _Tp& __v) : __x(_One(__v.x).__x | _One(__v.y).__x << 8) {}
#define __SE_FROM_PAIRS(name, _Tp) \
    __SE_INLINE explicit name(const _Tp& __low, const _Tp& __high) : __x(_Two(__low).__x | (unsigned)_Two(__high).__x << 16) {}
#define __SE_TYPES(one, two, four, encode, decode)                                                  \
    struct one {                                                                                    \
        one() = default;                                                                            \
        template <class _Tp, class = decltype(__streamexec::__narrow(*(_Tp*)0))>                    \
        __SE_INLINE explicit one(_Tp __v) : __x(__encode(__streamexec::__narrow(__v))) {}           \
        __SE_INTO(bool) __SE_INTO(float) __SE_INTO(double) __SE_INTO(__half) __SE_INTO(__nv_bfloat16) \
        __SE_INTO_INTEGER(char) __SE_INTO_INTEGERS(char) __SE_INTO_INTEGERS(short)                  \
        __SE_INTO_INTEGERS(int) __SE_INTO_INTEGERS(long) __SE_INTO_INTEGERS(long long)              \
        static __SE_INLINE __nv_fp8_storage_t __encode(float __v) { return encode; }                \
        static __SE_INLINE float __decode(__nv_fp8_storage_t __code) { return decode; }             \
        __nv_fp8_storage_t __x;                                                                     \
    };                                                                                              \
    struct two {                                                                                    \
        typedef one _One;                                                                           \
        two() = default;                                                                            \
        __SE_FROM_PAIR(two, float2) __SE_FROM_PAIR(two, double2)                                    \
        __SE_FROM_PAIR(two, __half2) __SE_FROM_PAIR(two, __nv_bfloat162)                            \
        __SE_INTO_PAIR(float2) __SE_INTO_PAIR(__half2) __SE_INTO_PAIR(__nv_bfloat162)               \
        __nv_fp8x2_storage_t __x;                                                                   \
    };                                                                                              \
    struct four {                                                                                   \
        typedef two _Two;                                                                           \
        four() = default;                                                                           \
        __SE_FROM_PAIRS(four, __half2) __SE_FROM_PAIRS(four, __nv_bfloat162)                        \
        template <class _Tp, class = decltype(((_Tp*)0)->w)>                                        \
        __SE_INLINE explicit four(const _Tp& __v)                                                   \
            : __x(one(__v.x).__x | one(__v.y).__x << 8 | one(__v.z).__x << 16 | (unsigned)one(__v.w).__x << 24) {} \
        __SE_INLINE explicit operator float4() const {                                              \
            return {one::__decode(__x & 0xff), one::__decode(__x >> 8 & 0xff), one::__decode(__x >> 16 & 0xff), \
                    one::__decode(__x >> 24)};                                                      \
        }                                                                                           \
        __nv_fp8x4_storage_t __x;                                                                   \
    };
#define __SE_FP8(name, format)                                                                      \
    __SE_TYPES(__nv_fp8_##name, __nv_fp8x2_##name, __nv_fp8x4_##name,                               \
               __nv_cvt_float_to_fp8(__v, __NV_SATFINITE, format), __half2float(__nv_cvt_fp8_to_halfraw(__code, format)))
__SE_FP8(e4m3, __NV_E4M3)
__SE_FP8(e5m2, __NV_E5M2)
__SE_TYPES(__nv_fp8_e8m0, __nv_fp8x2_e8m0, __nv_fp8x4_e8m0, __nv_cvt_float_to_e8m0(__v, __NV_SATFINITE, cudaRoundPosInf),
           __bfloat162float(__nv_cvt_e8m0_to_bf16raw(__code)))
#undef __SE_FP8
#undef __SE_TYPES
#undef __SE_FROM_PAIRS
#undef __SE_FROM_PAIR
#undef __SE_INTO_PAIR
#undef __SE_INTO_INTEGERS
#undef __SE_INTO_INTEGER
#undef __SE_INTO
