// Conversions between float and half, by the processor's instructions where it has them. Names are
// reserved ones, because the user's macros are defined by the time this is read.
#pragma once

namespace __se {
// For other processors, and for constants. Neither has a branch, so loops over them vectorise.
inline float __widen_by_bits(unsigned short __h) {
    const int __word = (short)__h * (1 << 13), __size = __word & 0x0fffe000, __normal = __size + (112 << 23);
    const int __small = __float_as_int(__int_as_float(__normal + (1 << 23)) - 0x1p-14f);
    const int __wide = __size >= 0x0f800000 ? __size | 0x7f800000 : __size < 0x00800000 ? __small : __normal;
    return __int_as_float(__wide | (__word & 0x80000000));
}

inline unsigned short __narrow_by_bits(float __x) {
    const int __word = __float_as_int(__x), __size = __word & 0x7fffffff;
    const int __capped = __size < 0x47800000 ? __size : 0x47800000;
    const int __exponent = __capped < 113 << 23 ? 113 << 23 : __capped & 0x7f800000;
    // Floats near the second term are as far apart as halves near the first, so the sum does the rounding.
    const int __sum = __float_as_int(__int_as_float(__capped) + __int_as_float(__exponent + (13 << 23)));
    const int __h = (__sum & 0xfff) + ((__exponent - (113 << 23)) >> 13);
    return __size > 0x7f800000 ? 0x7fff : __h | (__word >> 16 & 0x8000);
}

// The NaN that the instructions narrow to NVIDIA's.
inline float __with_nvidias_nan(float __x) { return __x != __x ? __int_as_float(0x7fffffff) : __x; }
}

#if defined(__aarch64__) || (defined(__F16C__) && defined(__clang__))
namespace __se {
inline float __half_to_float(unsigned short __h) {
    __fp16 __half;
    __builtin_memcpy(&__half, &__h, 2);
    return __half;
}
inline unsigned short __float_to_half(float __x) {
    const __fp16 __half = __with_nvidias_nan(__x);
    unsigned short __h;
    __builtin_memcpy(&__h, &__half, 2);
    return __h;
}
}

#elif defined(__F16C__)
// GCC does not vectorise F16C's conversions, but it does vectorise calls of a `simd` function. So each
// conversion is such a function, with the half in the low bits of a float, and an assembler macro
// replaces its calls by the instructions of that width. They change only the register of the result.
// A call that the macro does not know still gives the right value.
// Windows passes vectors in memory, so there they stay scalar.
#if defined(__SE_CHECK) || defined(_WIN32)
#define __SE_VECTORISED inline
#else
#define __SE_VECTORISED __attribute__((__simd__("notinbranch"), __const__, __noinline__))
#define __SE_INSTEAD(function, instructions) ".ifc \\target," function "\n" instructions "\n.exitm\n.endif\n"
__asm__(".macro call target:vararg\n"
        __SE_INSTEAD("__se_widen", "vcvtph2ps %xmm0, %xmm0")
        __SE_INSTEAD("__se_narrow", "vcvtps2ph $0, %xmm0, %xmm0")
        __SE_INSTEAD("_ZGVdN8v___se_widen", "vpackusdw %ymm0, %ymm0, %ymm0; vpermq $8, %ymm0, %ymm0; vcvtph2ps %xmm0, %ymm0")
        __SE_INSTEAD("_ZGVdN8v___se_narrow", "vcvtps2ph $0, %ymm0, %xmm0; vpmovzxwd %xmm0, %ymm0")
        __SE_INSTEAD("_ZGVeN16v___se_widen", "vpmovdw %zmm0, %ymm0; vcvtph2ps %ymm0, %zmm0")
        __SE_INSTEAD("_ZGVeN16v___se_narrow", "vcvtps2ph $0, %zmm0, %ymm0; vpmovzxwd %ymm0, %zmm0")
        "callq \\target\n.endm");
#undef __SE_INSTEAD
#endif

namespace __se {
static __SE_VECTORISED float __widen_by_f16c(float) __asm__("__se_widen");
static __SE_VECTORISED float __narrow_by_f16c(float) __asm__("__se_narrow");
static float __widen_by_f16c(float __x) {
    __asm__("vcvtph2ps %0, %0" : "+x"(__x));
    return __x;
}
static float __narrow_by_f16c(float __x) {
    __asm__("vcvtps2ph $0, %0, %0" : "+x"(__x));
    return __x;
}
#undef __SE_VECTORISED

inline float __half_to_float(unsigned short __h) {
    return __builtin_constant_p(__h) ? __widen_by_bits(__h) : __widen_by_f16c(__uint_as_float(__h));
}
inline unsigned short __float_to_half(float __x) {
    return __builtin_constant_p(__x) ? __narrow_by_bits(__x) : __float_as_uint(__narrow_by_f16c(__with_nvidias_nan(__x)));
}
}

#else
namespace __se {
inline float __half_to_float(unsigned short __h) { return __widen_by_bits(__h); }
inline unsigned short __float_to_half(float __x) { return __narrow_by_bits(__x); }
}
#endif
