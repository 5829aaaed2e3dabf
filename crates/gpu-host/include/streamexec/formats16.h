// Conversions between float and the two 16-bit formats. Names are reserved ones, because the
// user's macros are defined by the time this is read.
#pragma once

namespace __se {
// Narrows so that a second rounding gives what a single one would: an inexact result is odd.
template <class _Tp> inline float __to_odd(_Tp __x) {
    if constexpr (sizeof(_Tp) < 4 || __se::same<_Tp, float>) return __x;
    else if constexpr (sizeof(_Tp) == 8 && !__se::same<_Tp, double>) {
        const float __cut = __se::to_float<float>(__x, __se::Rounding(1));
        return __uint_as_float(__float_as_uint(__cut) | ((_Tp)__cut != __x));
    } else {
        const double __exact = __x;
        const float __near = __exact;
        const unsigned __cut = __float_as_uint(__near) - (__builtin_fabs(__near) > __builtin_fabs(__exact));
        return __uint_as_float(__cut | (__near < __exact || __near > __exact));
    }
}

struct __binary16 {
    static float __widen(unsigned short __h) {
        const unsigned __rest = __h & 0x7fff;
        const unsigned __word = __rest >= 0x7c00  ? __rest << 13 | 0x7f800000
                                : __rest >= 0x400 ? (__rest << 13) + (112 << 23)
                                                  : __float_as_uint((int)__rest * 0x1p-24f);
        return __uint_as_float(__word | (__h & 0x8000u) << 16);
    }

    static unsigned short __narrow(float __x) {
        const unsigned __word = __float_as_uint(__x), __rest = __word & 0x7fffffff;
        if (__rest > 0x7f800000) return 0x7fff;
        // Floats near one half are as far apart as subnormal halves, so the sum does the rounding.
        const unsigned __small = __float_as_uint(__uint_as_float(__rest) + 0.5f) - 0x3f000000;
        const unsigned __normal = (__rest - (112 << 23) + 0xfff + (__rest >> 13 & 1)) >> 13;
        return (__word >> 16 & 0x8000) | (__rest < 113 << 23 ? __small : __normal < 0x7c00 ? __normal : 0x7c00);
    }
};

struct __brain16 {
    static float __widen(unsigned short __h) { return __uint_as_float((unsigned)__h << 16); }

    static unsigned short __narrow(float __x) {
        const unsigned __word = __float_as_uint(__x);
        return __x != __x ? 0x7fff : (__word + 0x7fff + (__word >> 16 & 1)) >> 16;
    }
};

template <class _Format, class _Tp> inline unsigned short __narrowed(_Tp __x, Rounding __how) {
    const float __odd = __to_odd(__x);
    const unsigned short __h = _Format::__narrow(__odd);
    const float __near = _Format::__widen(__h);
    const int __step = correction(__near, __odd < __near, __odd > __near, __how);
    return __h & 0x8000 ? __h - __step : __h + __step;
}
}
