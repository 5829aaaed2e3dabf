// half and half2. What they share with bfloat16 is in float16.h.
#pragma once
#define __CUDA_FP16_TYPES_EXIST__

namespace __streamexec {
struct f16 {
    static __device__ __forceinline__ float widen(unsigned short bits) {
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
#define __SE_ROUND(mode, ptx)                                           \
    static __device__ __forceinline__ unsigned short mode(float x) {    \
        unsigned short bits;                                            \
        asm("cvt." #ptx ".f16.f32 %0, %1;" : "=h"(bits) : "f"(x));      \
        return bits;                                                    \
    }
    __SE_ROUND(rn, rn) __SE_ROUND(rz, rz) __SE_ROUND(rd, rm) __SE_ROUND(ru, rp)
#undef __SE_ROUND
};
}

#define __SE_ONE __half
#define __SE_TWO __half2
#define __SE_FORMAT __streamexec::f16
#define __SE_PTX "f16"
#define __SE_NAME(before, after) before##half##after
#define __SE_PAIR_NAME(before, after) before##half2##after
#define __SE_SPLAT __half2half2
#define __SE_RAW __half_raw
#define __SE_RAW2 __half2_raw
#define __SE_HAS_ADD (__CUDA_ARCH__ >= 530)
#define __SE_HAS_FMA (__CUDA_ARCH__ >= 530)
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __SE_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __SE_NO_PAIR_OPERATORS
#endif
#include <streamexec/float16.h>
#include <streamexec/fp16_names.h>
