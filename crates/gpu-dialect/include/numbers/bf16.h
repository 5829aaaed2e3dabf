// bfloat16 and its pair. What they share with half is in float16.h.
#pragma once
#include <cuda_fp16.h>
#include <streamexec/target.h>
#define __CUDA_BF16_TYPES_EXIST__

namespace __streamexec {
struct __brain16 {
    static __SE_INLINE float __widen(unsigned short __h) { return __uint_as_float((unsigned)__h << 16); }
    // The upper half of a float, after adding `__carry` to its magnitude.
    static __SE_INLINE unsigned short __upper(float __x, unsigned __carry) {
        return __x != __x ? 0x7fff : (__float_as_uint(__x) + __carry) >> 16;
    }
    static __SE_INLINE unsigned short __round_rn(float __x) {
#if __SE_PTX_ARCH >= 800
        unsigned short __h;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(__h) : "f"(__x));
        return __h;
#else
        return __upper(__x, 0x7fff + (__float_as_uint(__x) >> 16 & 1));
#endif
    }
    static __SE_INLINE unsigned short __round_rz(float __x) { return __upper(__x, 0); }
    static __SE_INLINE unsigned short __round_rd(float __x) { return __upper(__x, __float_as_int(__x) < 0 ? 0xffff : 0); }
    static __SE_INLINE unsigned short __round_ru(float __x) { return __upper(__x, __float_as_int(__x) < 0 ? 0 : 0xffff); }
};
}

#define __SE_ONE __nv_bfloat16
#define __SE_TWO __nv_bfloat162
#define __SE_FORMAT __streamexec::__brain16
#define __SE_PTX "bf16"
#define __SE_NAME(before, after) before##bfloat16##after
#define __SE_PAIR_NAME(before, after) before##bfloat162##after
#define __SE_SPLAT __bfloat162bfloat162
#define __SE_RAW __nv_bfloat16_raw
#define __SE_RAW2 __nv_bfloat162_raw
#define __SE_HAS_ADD (__SE_PTX_ARCH >= 900)
#define __SE_HAS_FMA (__SE_PTX_ARCH >= 800)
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
