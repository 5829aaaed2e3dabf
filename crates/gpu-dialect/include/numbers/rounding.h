// Conversions and arithmetic with a named rounding, for AMD and the CPU.
//
// Each computes the nearest result, finds on which side of it the exact value lies, and steps to the
// neighbour if the rounding asks for it. So none changes the processor's rounding mode.
#pragma once
#include <streamexec/target.h>

enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

namespace __streamexec {

// Hides where a value comes from, so that the compiler cannot fuse or reorder across it.
template <class _Tp> __SE_INLINE _Tp __opaque(_Tp __x) {
#if defined(__HIPCC_RTC__)
    __asm__("" : "+v"(__x));
#elif defined(__x86_64__)
    __asm__("" : "+x"(__x));
#else
    __asm__("" : "+w"(__x));
#endif
    return __x;
}

template <class _Tp> __SE_INLINE int __compare(_Tp __a, _Tp __b) { return (__a > __b) - (__a < __b); }

// What to add to the bits of the nearest float. `__side` is the sign of the exact value minus that float.
__SE_FUNCTION int __step(bool __is_negative, int __side, cudaRoundMode __mode) {
    const int __outward = __is_negative ? -__side : __side;
    if (__mode == cudaRoundNearest) return 0;
    return __mode == (__is_negative ? cudaRoundMinInf : cudaRoundPosInf) ? __outward > 0 : -(__outward < 0);
}
__SE_FUNCTION float __directed(float __nearest, int __side, cudaRoundMode __mode) {
    const int __word = __bits<int>(__nearest);
    return __bits<float>(__word + __step(__word < 0, __side, __mode));
}
__SE_FUNCTION double __directed(double __nearest, int __side, cudaRoundMode __mode) {
    const long long __word = __bits<long long>(__nearest);
    return __bits<double>(__word + __step(__word < 0, __side, __mode));
}

#define __SE_WHOLE(_Tp, f)                                                                  \
    __SE_FUNCTION _Tp __whole(_Tp __x, cudaRoundMode __mode) {                              \
        return __mode == cudaRoundNearest  ? __builtin_rint##f(__x)                         \
               : __mode == cudaRoundPosInf ? __builtin_ceil##f(__x)                         \
               : __mode == cudaRoundMinInf ? __builtin_floor##f(__x)                        \
                                           : __x;                                           \
    }
__SE_WHOLE(float, f) __SE_WHOLE(double, )
#undef __SE_WHOLE

// Truncates, and clamps what does not fit. NaN gives 0 from a float to 32 bits, and otherwise the top
// bit alone.
template <class _To, class _From> __SE_INLINE constexpr _To __saturated(_From __x) {
    constexpr _To __top = _To(1ull << (8 * sizeof(_To) - 1)), __least = __top < 0 ? __top : 0, __most = ~__least;
    constexpr _To __for_nan = sizeof(_To) < 8 && sizeof(_From) < 8 ? 0 : __top;
    return __x >= (_From)__most ? __most : __x > (_From)__least ? (_To)__x : __x != __x ? __for_nan : __least;
}

template <class _To, class _From> __SE_INLINE _To __to_integer(_From __x, cudaRoundMode __mode) {
    return __streamexec::__saturated<_To>(__streamexec::__whole(__x, __mode));
}

template <class _To, class _From> __SE_INLINE _To __to_float(_From __x, cudaRoundMode __mode) {
    const _To __nearest = (_To)__x;
    if (__mode == cudaRoundNearest) return __nearest;
    if constexpr (__integer<_From>::__is) {
        // The nearest float to the greatest integers is too large to convert back.
        constexpr _To __limit = _To(1ull << (8 * sizeof(_From) - 2)) * (_From(-1) < 0 ? 2 : 4);
        if (__nearest >= __limit) return __streamexec::__directed(__nearest, -1, __mode);
    }
    return __streamexec::__directed(__nearest, __compare(__x, (_From)__nearest), __mode);
}

// Gives the rounded sum, and leaves in `__b` what the rounding lost.
__SE_FUNCTION double __two_sum(double __a, double& __b) {
    const double __sum = __opaque(__opaque(__a) + __opaque(__b)), __part = __opaque(__sum - __a);
    __b = __opaque(__a - __opaque(__sum - __part)) + __opaque(__b - __part);
    return __sum;
}

// The sign of the exact sum of four doubles that do not overflow. They are rewritten as terms whose
// digits do not overlap, of which the largest decides.
__SE_FUNCTION int __sign_of_sum(double __a, double __b, double __c, double __d) {
    double __terms[4] = {__a, __b, __c, __d};
    for (int __i = 1; __i < 4; __i++)
        for (int __j = 0; __j < __i; __j++) __terms[__i] = __two_sum(__terms[__i], __terms[__j]);
    int __sign = 0;
    for (double __term : __terms) __sign = __term != 0 ? __compare(__term, 0.0) : __sign;
    return __sign;
}

// The sign of the exact `a * b + c - near`, where all are finite, and `near` is 0 or the nearest result.
__SE_FUNCTION int __excess(float __a, float __b, float __c, float __near) {
    return __sign_of_sum((double)__a * __b, __c, -__near, 0);
}
__SE_FUNCTION double __scaled(double __x, int __by) {
    int __exponent;
    __x = __builtin_frexp(__x, &__exponent);
    // Of a term that is this far from the product, only the sign counts.
    __exponent += __by;
    return __builtin_ldexp(__x, __exponent < -400 ? -400 : __exponent > 400 ? 400 : __exponent);
}
__SE_FUNCTION int __excess(double __a, double __b, double __c, double __near) {
    int __i, __j;
    __a = __builtin_frexp(__a, &__i), __b = __builtin_frexp(__b, &__j);
    const double __high = __opaque(__a * __b), __low = __builtin_fma(__a, __b, -__high);
    return __sign_of_sum(__high, __low, __scaled(__c, -__i - __j), -__scaled(__near, -__i - __j));
}

template <class _Tp> __SE_INLINE _Tp __fused(_Tp __a, _Tp __b, _Tp __c, cudaRoundMode __mode) {
    // Only this rounding gives -0 where the terms cancel.
    const _Tp __flip = __mode == cudaRoundMinInf ? -1 : 1;
    __a *= __flip, __c *= __flip;
    _Tp __near;
    if constexpr (sizeof(_Tp) == 4) __near = __builtin_fmaf(__a, __b, __c);
    else __near = __builtin_fma(__a, __b, __c);
    if (!__builtin_isfinite(__a) || !__builtin_isfinite(__b) || !__builtin_isfinite(__c)) return __flip * __near;
    const int __side = __builtin_isinf(__near) ? __compare(_Tp(0), __near) : __streamexec::__excess(__a, __b, __c, __near);
    return __flip * __streamexec::__directed(__near, __side, __flip < 0 ? cudaRoundPosInf : __mode);
}

template <class _Tp> __SE_INLINE _Tp __quotient(_Tp __a, _Tp __b, cudaRoundMode __mode) {
    const _Tp __near = __a / __opaque(__b);
    if (!__builtin_isfinite(__a) || !__builtin_isfinite(__b) || __b == 0) return __near;
    const int __side = __builtin_isinf(__near) ? __compare(_Tp(0), __near)
                                               : __streamexec::__excess(-__near, __b, __a, _Tp(0)) * __compare(__b, _Tp(0));
    return __streamexec::__directed(__near, __side, __mode);
}

template <class _Tp> __SE_INLINE _Tp __root(_Tp __a, cudaRoundMode __mode) {
    const _Tp __near = __builtin_sqrt(__a);
    if (!__builtin_isfinite(__near)) return __near;
    return __streamexec::__directed(__near, __streamexec::__excess(-__near, __near, __a, _Tp(0)), __mode);
}

}

#define __SE_CONVERT(_To, name, _From, how, mode) \
    __SE_OVERRIDE _To name(_From __x) { return __streamexec::how<_To>(__x, mode); }
#define __SE_BOTH_WAYS(_Tp, name, suffix, mode)                                             \
    __SE_CONVERT(_Tp, __float2##name##suffix, float, __to_integer, mode)                    \
    __SE_CONVERT(_Tp, __double2##name##suffix, double, __to_integer, mode)                  \
    __SE_CONVERT(float, __##name##2float##suffix, _Tp, __to_float, mode)                    \
    __SE_CONVERT(double, __##name##2double##suffix, _Tp, __to_float, mode)
#define __SE_CONVERSIONS(suffix, mode)                                                      \
    __SE_BOTH_WAYS(int, int, suffix, mode) __SE_BOTH_WAYS(unsigned, uint, suffix, mode)     \
    __SE_BOTH_WAYS(long long, ll, suffix, mode) __SE_BOTH_WAYS(unsigned long long, ull, suffix, mode) \
    __SE_CONVERT(float, __double2float##suffix, double, __to_float, mode)
__SE_CONVERSIONS(_rn, cudaRoundNearest) __SE_CONVERSIONS(_rz, cudaRoundZero)
__SE_CONVERSIONS(_ru, cudaRoundPosInf) __SE_CONVERSIONS(_rd, cudaRoundMinInf)
#undef __SE_CONVERSIONS
#undef __SE_BOTH_WAYS
#undef __SE_CONVERT

// `zero` is the one whose addition leaves the sign of a zero product alone.
#define __SE_DIRECTED(_Tp, p, f, suffix, mode, zero)                                                               \
    __SE_FUNCTION _Tp __fma##f##suffix(_Tp __a, _Tp __b, _Tp __c) { return __streamexec::__fused(__a, __b, __c, mode); } \
    __SE_FUNCTION _Tp p##add##suffix(_Tp __a, _Tp __b) { return __fma##f##suffix<>(__a, 1, __b); }                 \
    __SE_FUNCTION _Tp p##sub##suffix(_Tp __a, _Tp __b) { return __fma##f##suffix<>(__a, 1, -__b); }                \
    __SE_FUNCTION _Tp p##mul##suffix(_Tp __a, _Tp __b) { return __fma##f##suffix<>(__a, __b, zero); }              \
    __SE_FUNCTION _Tp p##div##suffix(_Tp __a, _Tp __b) { return __streamexec::__quotient(__a, __b, mode); }        \
    __SE_FUNCTION _Tp p##rcp##suffix(_Tp __a) { return p##div##suffix<>(1, __a); }                                 \
    __SE_FUNCTION _Tp p##sqrt##suffix(_Tp __a) { return __streamexec::__root(__a, mode); }

// The `_rn` forms are never fused with a neighbour.
#ifdef __HIPCC_RTC__
#define __SE_UNFUSED(op) _Pragma("clang fp contract(off) reassociate(off)") return __a op __b;
#else
#define __SE_UNFUSED(op) return __streamexec::__opaque(__streamexec::__opaque(__a) op __streamexec::__opaque(__b));
#endif
#define __SE_ARITHMETIC(_Tp, p, f)                                                          \
    __SE_OVERRIDE _Tp p##add_rn(_Tp __a, _Tp __b) { __SE_UNFUSED(+) }                       \
    __SE_OVERRIDE _Tp p##sub_rn(_Tp __a, _Tp __b) { __SE_UNFUSED(-) }                       \
    __SE_OVERRIDE _Tp p##mul_rn(_Tp __a, _Tp __b) { __SE_UNFUSED(*) }                       \
    __SE_OVERRIDE _Tp p##div_rn(_Tp __a, _Tp __b) { __SE_UNFUSED(/) }                       \
    __SE_OVERRIDE _Tp p##rcp_rn(_Tp __a) { return 1 / __a; }                                \
    __SE_OVERRIDE _Tp p##sqrt_rn(_Tp __a) { return __builtin_sqrt##f(__a); }                \
    __SE_OVERRIDE _Tp __fma##f##_rn(_Tp __a, _Tp __b, _Tp __c) { return __builtin_fma##f(__a, __b, __c); } \
    __SE_DIRECTED(_Tp, p, f, _rz, cudaRoundZero, -0.0f)                                     \
    __SE_DIRECTED(_Tp, p, f, _ru, cudaRoundPosInf, -0.0f)                                   \
    __SE_DIRECTED(_Tp, p, f, _rd, cudaRoundMinInf, 0.0f)
__SE_ARITHMETIC(float, __f, f)
__SE_ARITHMETIC(double, __d, )
#undef __SE_ARITHMETIC
#undef __SE_UNFUSED
#undef __SE_DIRECTED

// On NVIDIA these differ from the others in keeping subnormal numbers under fast math.
#define __SE_IEEE(suffix) \
    __SE_FUNCTION float __fmaf_ieee##suffix(float __a, float __b, float __c) { return __fmaf##suffix(__a, __b, __c); }
__SE_IEEE(_rn) __SE_IEEE(_rz) __SE_IEEE(_ru) __SE_IEEE(_rd)
#undef __SE_IEEE

__SE_OVERRIDE float __frsqrt_rn(float __x) { return 1 / __builtin_sqrt(__x); }
// NaN gives 0.
__SE_OVERRIDE float __saturatef(float __x) { return __x >= 1 ? 1 : __x > 0 ? __x : 0; }
