// Arithmetic with a named rounding. HIP lacks the directed forms, lets a product and a sum of the
// `_rn` forms fuse, and only approximates `__fsqrt_rn`.
#pragma once

#define __SE_FN __device__ __forceinline__

// An overload with this wins over HIP's own of the same signature.
#define __SE_PREFERRED __attribute__((enable_if(true, "")))

#define __SE_UNFUSED(type, name, op)                       \
    __SE_FN type name(type __a, type __b) __SE_PREFERRED { \
        _Pragma("clang fp contract(off) reassociate(off)") \
        return __a op __b;                                 \
    }
__SE_UNFUSED(float, __fadd_rn, +) __SE_UNFUSED(float, __fsub_rn, -) __SE_UNFUSED(float, __fmul_rn, *)
__SE_UNFUSED(double, __dadd_rn, +) __SE_UNFUSED(double, __dsub_rn, -) __SE_UNFUSED(double, __dmul_rn, *)
#undef __SE_UNFUSED

__SE_FN float __fsqrt_rn(float __x) __SE_PREFERRED { return __builtin_sqrtf(__x); }
// NaN gives 0.
__SE_FN float __saturatef(float __x) __SE_PREFERRED { return __x > 0 ? __builtin_fminf(__x, 1) : 0; }

namespace __streamexec {
// a * b + c, rounded to odd: any rounding of that to a float is the exact value's.
__SE_FN double fma_to_odd(float a, float b, float c) {
    const double product = __dmul_rn(a, b), sum = __dadd_rn(product, c), part = __dsub_rn(sum, product);
    const double error = __dadd_rn(__dsub_rn(product, __dsub_rn(sum, part)), __dsub_rn(c, part));
    if (!(error < 0 || error > 0)) return sum;
    const long long truncated = __builtin_bit_cast(long long, sum) - ((error < 0) != (sum < 0));
    return __builtin_bit_cast(double, truncated | 1);
}
}

#define __SE_DIRECTED(mode, zero, ...)                                                                        \
    template <class = void> __SE_FN float __fmaf_##mode(float __a, float __b, float __c) { return __VA_ARGS__; } \
    template <class = void> __SE_FN float __fadd_##mode(float __a, float __b) { return __fmaf_##mode(__a, 1, __b); } \
    template <class = void> __SE_FN float __fsub_##mode(float __a, float __b) { return __fmaf_##mode(__a, 1, -__b); } \
    template <class = void> __SE_FN float __fmul_##mode(float __a, float __b) { return __fmaf_##mode(__a, __b, zero); }
// `zero` is the one whose addition leaves the sign of a zero alone.
__SE_DIRECTED(rz, -0.0f, __double2float_rz(__streamexec::fma_to_odd(__a, __b, __c)))
__SE_DIRECTED(ru, -0.0f, __double2float_ru(__streamexec::fma_to_odd(__a, __b, __c)))
__SE_DIRECTED(rd, 0.0f, -__fmaf_ru(-__a, __b, -__c))
#undef __SE_DIRECTED

#undef __SE_FN
