// Narrows any number to a float from which a second rounding gives the right result.
#pragma once
#include <streamexec/target.h>

namespace __streamexec {

// Rounding to odd keeps, in the last bit, the fact that something was cut off.
#define __SE_WIDE(_Tp, truncate)                                                      \
    __SE_FUNCTION float __narrow(_Tp __x) {                                           \
        const float __cut = truncate(__x);                                            \
        return __uint_as_float(__float_as_uint(__cut) | ((_Tp)__cut != __x));         \
    }
__SE_WIDE(double, __double2float_rz)
__SE_WIDE(int, __int2float_rz)
__SE_WIDE(unsigned, __uint2float_rz)
__SE_WIDE(long, __ll2float_rz)
__SE_WIDE(unsigned long, __ull2float_rz)
__SE_WIDE(long long, __ll2float_rz)
__SE_WIDE(unsigned long long, __ull2float_rz)
#undef __SE_WIDE

__SE_FUNCTION float __narrow(float __x) { return __x; }
__SE_FUNCTION float __narrow(short __x) { return __x; }
__SE_FUNCTION float __narrow(unsigned short __x) { return __x; }

// `a * b + c` of three 16-bit floats, rounded to odd.
__SE_FUNCTION float __fma_to_odd(float __a, float __b, float __c) {
#if __SE_PTX_ARCH
    // Of two neighbouring floats, one is odd.
    const float __down = __fmaf_rd(__a, __b, __c), __up = __fmaf_ru(__a, __b, __c);
    return __float_as_uint(__down) & 1 ? __down : __up;
#else
    // The product is exact, and `__lost` is what the sum's rounding cut off.
    const double __product = (double)__a * __b, __sum = __product + __c, __part = __sum - __product;
    const double __lost = (__product - (__sum - __part)) + (__c - __part);
    const float __near = __sum;
    const double __rest = (__sum - __near) + __lost;
    const unsigned __word = __float_as_uint(__near), __is_inexact = __rest < 0 || __rest > 0;
    return __uint_as_float((__word - (__is_inexact & ((__rest < 0) ^ __word >> 31))) | __is_inexact);
#endif
}

// Converts to an integer type as the narrow floats do: towards zero, and clamped to the type's range.
template <class _Tp> __SE_INLINE __if<(sizeof(_Tp) < 4), _Tp> __truncated(float __x) {
    return __clamped<_Tp>(__float2int_rz(__x));
}
template <class _Tp> __SE_INLINE __if<sizeof(_Tp) == 4, _Tp> __truncated(float __x) {
    return _Tp(-1) > _Tp(0) ? (_Tp)__float2uint_rz(__x) : (_Tp)__float2int_rz(__x);
}
template <class _Tp> __SE_INLINE __if<sizeof(_Tp) == 8, _Tp> __truncated(float __x) {
    return _Tp(-1) > _Tp(0) ? (_Tp)__float2ull_rz(__x) : (_Tp)__float2ll_rz(__x);
}

}

#define __SE_EACH_NUMBER(each)                                                            \
    each(float) each(double) each(short) each(unsigned short) each(int) each(unsigned)    \
    each(long) each(unsigned long) each(long long) each(unsigned long long)
