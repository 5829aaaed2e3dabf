// half and half2: the conversions of each target. What they share with bfloat16 is in float16.h.
#pragma once
#include <streamexec/target.h>
#ifdef __STREAMEXEC_HOST__
#include <streamexec/half_conversions.h>
#endif
#define __CUDA_FP16_TYPES_EXIST__

namespace __streamexec {
struct __f16 {
#if __SE_PTX_ARCH
    static __SE_INLINE float __widen(unsigned short __h) {
        float __x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(__x) : "h"(__h));
        return __x;
    }
#define __SE_ROUND(name, ptx)                                           \
    static __SE_INLINE unsigned short name(float __x) {                 \
        unsigned short __h;                                             \
        asm("cvt." ptx ".f16.f32 %0, %1;" : "=h"(__h) : "f"(__x));      \
        return __h;                                                     \
    }
    __SE_ROUND(__round_rn, "rn") __SE_ROUND(__round_rz, "rz") __SE_ROUND(__round_rd, "rm") __SE_ROUND(__round_ru, "rp")
#else
#if defined(__HIPCC_RTC__)
    static __SE_INLINE float __widen(unsigned short __h) { return __bits<_Float16>(__h); }
    static __SE_INLINE unsigned short __round_rn(float __x) { return __bits<unsigned short>((_Float16)__x); }
#else
    static float __widen(unsigned short __h) { return __se::__half_to_float(__h); }
    static unsigned short __round_rn(float __x) { return __se::__float_to_half(__x); }
#endif
#define __SE_ROUND(name, mode)                                          \
    static __SE_INLINE unsigned short name(float __x) {                 \
        const unsigned short __h = __round_rn(__x);                     \
        return __h + __step(__h >> 15, __compare(__x, __widen(__h)), mode); \
    }
    __SE_ROUND(__round_rz, cudaRoundZero) __SE_ROUND(__round_rd, cudaRoundMinInf) __SE_ROUND(__round_ru, cudaRoundPosInf)
#endif
#undef __SE_ROUND
};
}

#define __SE_ONE __half
#define __SE_TWO __half2
#define __SE_RAW __half_raw
#define __SE_RAW2 __half2_raw
#define __SE_FORMAT __streamexec::__f16
#define __SE_PTX "f16"
#define __SE_NAME(before, after) before##half##after
#define __SE_PAIR_NAME(before, after) before##half2##after
#define __SE_SPLAT __half2half2
#define __SE_HAS_ADD (__SE_PTX_ARCH >= 530)
#define __SE_HAS_FMA (__SE_PTX_ARCH >= 530)
#ifdef __HIPCC_RTC__
#define __SE_BUILT_IN _Float16
#endif
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __SE_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __SE_NO_PAIR_OPERATORS
#endif
#include <streamexec/float16.h>
#include <streamexec/fp16_names.h>
