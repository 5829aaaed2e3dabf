// For sources that need HIP's own half and half2. This adds what CUDA has beyond them, and mends the
// conversions that HIP rounds in one way whatever their names say.
#pragma once
#include <streamexec/fp16_names.h>
#include <streamexec/narrow.h>
#define __CUDA_FP16_TYPES_EXIST__

#define __SE_FN __device__ __forceinline__

#define __SE_BOTH_WAYS(name, type, mode, ...)                                                   \
    __SE_FN type __half2##name##_##mode(__half __h) __SE_PREFERRED {                          \
        const float __x = __half2float(__h);                                                  \
        return __VA_ARGS__;                                                                   \
    }                                                                                         \
    __SE_FN __half __##name##2half_##mode(type __x) __SE_PREFERRED {                          \
        return __float2half_##mode(__streamexec::__narrow(__x));                                \
    }
#define __SE_MODE(mode)                                                                       \
    __SE_BOTH_WAYS(short, short, mode, max(-32768, min(32767, __float2int_##mode(__x))))        \
    __SE_BOTH_WAYS(ushort, unsigned short, mode, max(0, min(65535, __float2int_##mode(__x))))   \
    __SE_BOTH_WAYS(int, int, mode, __float2int_##mode(__x))                                     \
    __SE_BOTH_WAYS(uint, unsigned, mode, __float2uint_##mode(__x))                              \
    __SE_BOTH_WAYS(ll, long long, mode, __float2ll_##mode(__x))                                 \
    __SE_BOTH_WAYS(ull, unsigned long long, mode, __float2ull_##mode(__x))
__SE_MODE(rn) __SE_MODE(rz) __SE_MODE(rd) __SE_MODE(ru)
#undef __SE_MODE
#undef __SE_BOTH_WAYS

// HIP's does not tell the sign.
__SE_FN int __hisinf(__half __h) __SE_PREFERRED {
    const unsigned short __bits = __half_as_ushort(__h);
    return (__bits == 0x7c00) - (__bits == 0xfc00);
}

// The rest are templates, which give way to HIP's own in the releases that have them.
#undef __SE_FN
#define __SE_FN template <class = void> __device__ __forceinline__

__SE_FN __half __double2half(double __x) { return __float2half(__streamexec::__narrow(__x)); }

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

#define __SE_KEEP_NAN(name)                                                       \
    __SE_FN __half name##_nan(__half __a, __half __b) {                     \
        return __hisnan(__a) ? __a : __hisnan(__b) ? __b : name(__a, __b);        \
    }                                                                             \
    __SE_FN __half2 name##2_nan(__half2 __a, __half2 __b) {                    \
        return {name##_nan(__a.x, __b.x), name##_nan(__a.y, __b.y)};              \
    }
__SE_KEEP_NAN(__hmax) __SE_KEEP_NAN(__hmin)
#undef __SE_KEEP_NAN

__SE_FN __half __hfma_relu(__half __a, __half __b, __half __c) {
    return __hmax_nan(__hfma(__a, __b, __c), __half(0.0f));
}
__SE_FN __half2 __hfma2_relu(__half2 __a, __half2 __b, __half2 __c) {
    return {__hfma_relu(__a.x, __b.x, __c.x), __hfma_relu(__a.y, __b.y, __c.y)};
}
__SE_FN __half htanh(__half __a) { return tanhf(__a); }
__SE_FN __half2 h2tanh(__half2 __a) { return {htanh(__a.x), htanh(__a.y)}; }

#define __SE_ATOMIC(type, word, add)                                                              \
    __SE_FN type atomicAdd(type* __to, type __a) {                                                \
        word __seen = __hip_atomic_load((word*)__to, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
        for (;;) {                                                                                \
            type __old;                                                                           \
            __builtin_memcpy((void*)&__old, &__seen, sizeof(word));                               \
            const type __sum = add(__old, __a);                                                   \
            word __bits;                                                                          \
            __builtin_memcpy(&__bits, &__sum, sizeof(word));                                      \
            if (__hip_atomic_compare_exchange_strong((word*)__to, &__seen, __bits, __ATOMIC_RELAXED, \
                                                     __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) \
                return __old;                                                                     \
        }                                                                                         \
    }
__SE_ATOMIC(__half, unsigned short, __hadd) __SE_ATOMIC(__half2, unsigned, __hadd2)
#undef __SE_ATOMIC

#undef __SE_FN
