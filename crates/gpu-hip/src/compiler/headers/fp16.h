// hipRTC declares half and half2. This adds what CUDA has beyond them, and mends the conversions
// that HIP rounds in one way whatever their names say.
#pragma once
#include <streamexec/fp16_names.h>
#include <streamexec/narrow.h>
#define __CUDA_FP16_TYPES_EXIST__

#define __SE_FN __device__ __forceinline__

#define __SE_INTEGER(name, type, mode, ...)                                                   \
    __SE_FN type __half2##name##_##mode(__half __h) __SE_PREFERRED {                          \
        const float __x = __half2float(__h);                                                  \
        return __VA_ARGS__;                                                                   \
    }                                                                                         \
    __SE_FN __half __##name##2half_##mode(type __x) __SE_PREFERRED {                          \
        return __float2half_##mode(__streamexec::narrow(__x));                                \
    }
#define __SE_MODE(mode)                                                                       \
    __SE_INTEGER(short, short, mode, max(-32768, min(32767, __float2int_##mode(__x))))        \
    __SE_INTEGER(ushort, unsigned short, mode, max(0, min(65535, __float2int_##mode(__x))))   \
    __SE_INTEGER(int, int, mode, __float2int_##mode(__x))                                     \
    __SE_INTEGER(uint, unsigned, mode, __float2uint_##mode(__x))                              \
    __SE_INTEGER(ll, long long, mode, __float2ll_##mode(__x))                                 \
    __SE_INTEGER(ull, unsigned long long, mode, __float2ull_##mode(__x))
__SE_MODE(rn) __SE_MODE(rz) __SE_MODE(rd) __SE_MODE(ru)
#undef __SE_MODE
#undef __SE_INTEGER

// HIP's does not tell the sign.
__SE_FN int __hisinf(__half __h) __SE_PREFERRED {
    const unsigned short __bits = __half_as_ushort(__h);
    return (__bits == 0x7c00) - (__bits == 0xfc00);
}

// The rest are templates, which give way to HIP's own in the releases that have them.
#undef __SE_FN
#define __SE_FN template <class = void> __device__ __forceinline__

__SE_FN __half __double2half(double __x) { return __float2half(__streamexec::narrow(__x)); }

#define __SE_PAIR(two, one) \
    __SE_FN __half2 two(__half2 __a, __half2 __b) { return {one(__a.x, __b.x), one(__a.y, __b.y)}; }
#define __SE_UNFUSED(op)                                                          \
    __SE_FN __half __h##op##_rn(__half __a, __half __b) {                         \
        return __float2half(__f##op##_rn(__half2float(__a), __half2float(__b)));  \
    }                                                                             \
    __SE_PAIR(__h##op##2_rn, __h##op##_rn)
__SE_UNFUSED(add) __SE_UNFUSED(sub) __SE_UNFUSED(mul)
__SE_PAIR(__hmax2, __hmax) __SE_PAIR(__hmin2, __hmin)
#undef __SE_UNFUSED
#undef __SE_PAIR
#undef __SE_FN

#define __SE_ONE __half
#define __SE_TWO __half2
#include <streamexec/extras16.h>
