// The two 8-bit float formats, as storage with conversions.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <streamexec/narrow.h>
#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

__device__ __forceinline__ __nv_fp8_storage_t
__nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
    const bool e4m3 = format == __NV_E4M3;
#if __CUDA_ARCH__ >= 900
    if (saturation == __NV_SATFINITE) {
        unsigned short pair;
        if (e4m3) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
        else asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
        return (__nv_fp8_storage_t)pair;
    }
#endif
    if (x != x) return 0x7f;
    const unsigned digits = e4m3 ? 3 : 2, bias = e4m3 ? 7 : 15, largest = e4m3 ? 0x7e : 0x7b;
    const unsigned sign = __float_as_uint(x) >> 31, size = __float_as_uint(x) & 0x7fffffff;
    const unsigned cut = 23 - digits;
    unsigned code;
    if (size >> 23 <= 127 - bias) {
        code = __float2uint_rn(__uint_as_float(size) * (1 << (bias - 1 + digits)));
    } else {
        code = ((size + (1 << (cut - 1)) - 1 + (size >> cut & 1)) >> cut) - ((127 - bias) << digits);
    }
    // The code after the largest number is infinity, or NaN in the format that has none.
    return sign << 7 | min(code, largest + (saturation == __NV_NOSAT));
}

#define __SE_FROM(name, type, value)                                                          \
    __device__ __forceinline__ __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(                   \
        type x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {             \
        return __nv_cvt_float_to_fp8(value, saturation, format);                              \
    }
__SE_FROM(double, double, __streamexec::narrow(x))
__SE_FROM(halfraw, __half_raw, __half2float(x))
__SE_FROM(bfloat16raw, __nv_bfloat16_raw, __bfloat162float(x))
#undef __SE_FROM

__device__ __forceinline__ __half_raw
__nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
    if (format == __NV_E5M2) return __ushort_as_half(x << 8);
    if ((x & 0x7f) == 0x7f) return __ushort_as_half(0x7fff);
    // The same fields as a half's, whose exponent's bias is greater by 8.
    return __hmul(__ushort_as_half((x & 0x80) << 8 | (x & 0x7f) << 7), __float2half(256.0f));
}

#define __SE_FROM(type) \
    __device__ explicit __SE_TYPE(type x) : __x(__encode(__streamexec::narrow(x))) {}
#define __SE_INTO(type) __device__ explicit operator type() const { return (type)__decode(); }
#define __SE_FP8(format)                                                                      \
    struct __SE_TYPE {                                                                        \
        __SE_TYPE() = default;                                                                \
        __device__ explicit __SE_TYPE(__half x) : __x(__encode(__half2float(x))) {}           \
        __device__ explicit __SE_TYPE(__nv_bfloat16 x) : __x(__encode(__bfloat162float(x))) {} \
        __SE_EACH_NUMBER(__SE_FROM)                                                           \
        __SE_EACH_NUMBER(__SE_INTO)                                                           \
        __SE_INTO(bool) __SE_INTO(char) __SE_INTO(signed char) __SE_INTO(unsigned char)       \
        __SE_INTO(__half) __SE_INTO(__nv_bfloat16)                                            \
        static __device__ __nv_fp8_storage_t __encode(float x) {                              \
            return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, format);                          \
        }                                                                                     \
        __device__ float __decode() const {                                                   \
            return __half2float(__nv_cvt_fp8_to_halfraw(__x, format));                        \
        }                                                                                     \
        __nv_fp8_storage_t __x;                                                               \
    };
#define __SE_TYPE __nv_fp8_e4m3
__SE_FP8(__NV_E4M3)
#undef __SE_TYPE
#define __SE_TYPE __nv_fp8_e5m2
__SE_FP8(__NV_E5M2)
#undef __SE_TYPE
#undef __SE_FP8
#undef __SE_INTO
#undef __SE_FROM
