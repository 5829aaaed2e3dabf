// bfloat16 and its pair. What they share with half is in float16.h.
#pragma once
#include <cuda_fp16.h>
#define __CUDA_BF16_TYPES_EXIST__

namespace __streamexec {
struct bf16 {
    static __device__ __forceinline__ float widen(unsigned short bits) {
        return __uint_as_float((unsigned)bits << 16);
    }
    // The upper half of x, after adding `carry` to its magnitude.
    static __device__ __forceinline__ unsigned short upper(float x, unsigned carry) {
        return x != x ? 0x7fff : (__float_as_uint(x) + carry) >> 16;
    }
    static __device__ __forceinline__ unsigned short rn(float x) {
#if __CUDA_ARCH__ >= 800
        unsigned short bits;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
        return bits;
#else
        return upper(x, 0x7fff + (__float_as_uint(x) >> 16 & 1));
#endif
    }
    static __device__ __forceinline__ unsigned short rz(float x) { return upper(x, 0); }
    static __device__ __forceinline__ unsigned short rd(float x) { return upper(x, signbit(x) ? 0xffff : 0); }
    static __device__ __forceinline__ unsigned short ru(float x) { return upper(x, signbit(x) ? 0 : 0xffff); }
};
}

#define __SE_ONE __nv_bfloat16
#define __SE_TWO __nv_bfloat162
#define __SE_FORMAT __streamexec::bf16
#define __SE_PTX "bf16"
#define __SE_NAME(before, after) before##bfloat16##after
#define __SE_PAIR_NAME(before, after) before##bfloat162##after
#define __SE_SPLAT __bfloat162bfloat162
#define __SE_RAW __nv_bfloat16_raw
#define __SE_RAW2 __nv_bfloat162_raw
#define __SE_HAS_ADD (__CUDA_ARCH__ >= 900)
#define __SE_HAS_FMA (__CUDA_ARCH__ >= 800)
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define __SE_NO_OPERATORS
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define __SE_NO_PAIR_OPERATORS
#endif
#include <streamexec/float16.h>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
