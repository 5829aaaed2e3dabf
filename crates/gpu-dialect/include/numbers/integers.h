// CUDA's integer intrinsics, and its overloads of min and max, for AMD and the CPU.
#pragma once
#include <streamexec/target.h>

// A signed and an unsigned integer are compared as unsigned.
#define __SE_ORDER(prefix, _Rp, _Ap, _Bp)                                                                        \
    __SE_FUNCTION constexpr _Rp prefix##min(_Ap __a, _Bp __b) { return (_Rp)__b < (_Rp)__a ? __b : __a; }        \
    __SE_FUNCTION constexpr _Rp prefix##max(_Ap __a, _Bp __b) { return (_Rp)__b > (_Rp)__a ? __b : __a; }
#define __SE_MIXED(_Rp, _Ap) __SE_ORDER(, _Rp, _Ap, _Rp) __SE_ORDER(, _Rp, _Rp, _Ap)
#define __SE_ORDERS(_Tp) \
    __SE_ORDER(, _Tp, _Tp, _Tp) __SE_ORDER(, unsigned _Tp, unsigned _Tp, unsigned _Tp) __SE_MIXED(unsigned _Tp, _Tp)
__SE_ORDERS(int) __SE_ORDERS(long) __SE_ORDERS(long long)
// Under nvcc size_t and uint64_t are one type, so sources mix them freely.
__SE_MIXED(long long, long) __SE_MIXED(unsigned long long, unsigned long)
__SE_ORDER(u, unsigned, unsigned, unsigned)
__SE_ORDER(ll, long long, long long, long long)
__SE_ORDER(ull, unsigned long long, unsigned long long, unsigned long long)
#undef __SE_ORDERS
#undef __SE_MIXED
#undef __SE_ORDER

__SE_OVERRIDE int __popc(unsigned __x) { return __builtin_popcount(__x); }
__SE_OVERRIDE int __popcll(unsigned long long __x) { return __builtin_popcountll(__x); }
__SE_OVERRIDE int __clz(int __x) { return __x ? __builtin_clz(__x) : 32; }
__SE_OVERRIDE int __clzll(long long __x) { return __x ? __builtin_clzll(__x) : 64; }
__SE_OVERRIDE int __ffs(int __x) { return __builtin_ffs(__x); }
__SE_OVERRIDE int __ffsll(long long __x) { return __builtin_ffsll(__x); }
__SE_FUNCTION unsigned long long __brevll(unsigned long long __x) {
    __x = (__x & 0x5555555555555555) << 1 | (__x >> 1 & 0x5555555555555555);
    __x = (__x & 0x3333333333333333) << 2 | (__x >> 2 & 0x3333333333333333);
    __x = (__x & 0x0f0f0f0f0f0f0f0f) << 4 | (__x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(__x);
}
__SE_FUNCTION unsigned __brev(unsigned __x) { return __brevll(__x) >> 32; }
__SE_FUNCTION unsigned short __nv_bswap16(unsigned short __x) { return __builtin_bswap16(__x); }
__SE_FUNCTION unsigned __nv_bswap32(unsigned __x) { return __builtin_bswap32(__x); }
__SE_FUNCTION unsigned long long __nv_bswap64(unsigned long long __x) { return __builtin_bswap64(__x); }

// The place of the `__offset`th set bit, counting up or down from `__base`, or all ones if there is none.
__SE_OVERRIDE unsigned __fns(unsigned __mask, unsigned __base, int __offset) {
    if (__offset == 0) return __base < 32 && __mask >> __base & 1 ? __base : ~0u;
    for (const int __step = __offset > 0 ? 1 : -1; __base < 32; __base += __step)
        if (__mask >> __base & 1 && (__offset -= __step) == 0) return __base;
    return ~0u;
}

#define __SE_BOTH ((unsigned long long)__high << 32 | __low)
__SE_OVERRIDE unsigned __byte_perm(unsigned __low, unsigned __high, unsigned __selector) {
    unsigned __word = 0;
    for (int __i = 0; __i < 4; __i++) __word |= (__SE_BOTH >> 8 * (__selector >> 4 * __i & 7) & 0xff) << 8 * __i;
    return __word;
}
__SE_FUNCTION unsigned __funnelshift_l(unsigned __low, unsigned __high, unsigned __by) { return __SE_BOTH << __by % 32 >> 32; }
__SE_FUNCTION unsigned __funnelshift_r(unsigned __low, unsigned __high, unsigned __by) { return __SE_BOTH >> __by % 32; }
__SE_OVERRIDE unsigned __funnelshift_lc(unsigned __low, unsigned __high, unsigned __by) {
    return __by < 32 ? __funnelshift_l(__low, __high, __by) : __low;
}
__SE_OVERRIDE unsigned __funnelshift_rc(unsigned __low, unsigned __high, unsigned __by) {
    return __by < 32 ? __funnelshift_r(__low, __high, __by) : __high;
}
#undef __SE_BOTH

__SE_FUNCTION int __mulhi(int __a, int __b) { return (long long)__a * __b >> 32; }
__SE_FUNCTION unsigned __umulhi(unsigned __a, unsigned __b) { return (unsigned long long)__a * __b >> 32; }
__SE_OVERRIDE long long __mul64hi(long long __a, long long __b) { return (__int128)__a * __b >> 64; }
__SE_OVERRIDE unsigned long long __umul64hi(unsigned long long __a, unsigned long long __b) {
    return (unsigned __int128)__a * __b >> 64;
}
__SE_FUNCTION int __mul24(int __a, int __b) { return (long long)(int(__a * 256u) >> 8) * (int(__b * 256u) >> 8); }
__SE_OVERRIDE unsigned __umul24(unsigned __a, unsigned __b) { return (__a & 0xffffff) * (__b & 0xffffff); }
__SE_OVERRIDE int __hadd(int __a, int __b) { return ((long long)__a + __b) >> 1; }
__SE_OVERRIDE int __rhadd(int __a, int __b) { return ((long long)__a + __b + 1) >> 1; }
__SE_OVERRIDE unsigned __uhadd(unsigned __a, unsigned __b) { return ((unsigned long long)__a + __b) >> 1; }
__SE_OVERRIDE unsigned __urhadd(unsigned __a, unsigned __b) { return ((unsigned long long)__a + __b + 1) >> 1; }
__SE_OVERRIDE unsigned __sad(int __a, int __b, unsigned __sum) {
    return __sum + (__a > __b ? (unsigned)__a - __b : (unsigned)__b - __a);
}
__SE_OVERRIDE unsigned __usad(unsigned __a, unsigned __b, unsigned __sum) { return __sum + (__a > __b ? __a - __b : __b - __a); }

// Dot products of four bytes with four, and of two halves with two bytes.
#define __SE_HALF_DOT(name, _Tp, sign, _Two, _Four, shift)                                  \
    __SE_FUNCTION _Tp name(_Tp __a, _Tp __b, _Tp __sum) {                                   \
        return (unsigned)__sum + (sign short)__a * (sign char)(__b >> shift) +              \
               (sign short)(__a >> 16) * (sign char)(__b >> (shift + 8));                   \
    }                                                                                       \
    __SE_FUNCTION _Tp name(_Two __a, _Four __b, _Tp __sum) {                                \
        return name<>(__streamexec::__bits<_Tp>(__a), __streamexec::__bits<_Tp>(__b), __sum); \
    }
#define __SE_DOTS(_Tp, sign, _Two, _Four)                                                   \
    __SE_FUNCTION _Tp __dp4a(_Tp __a, _Tp __b, _Tp __sum) {                                 \
        unsigned __all = __sum;                                                             \
        for (int __at = 0; __at < 32; __at += 8) __all += (sign char)(__a >> __at) * (sign char)(__b >> __at); \
        return __all;                                                                       \
    }                                                                                       \
    __SE_FUNCTION _Tp __dp4a(_Four __a, _Four __b, _Tp __sum) {                             \
        return __dp4a<>(__streamexec::__bits<_Tp>(__a), __streamexec::__bits<_Tp>(__b), __sum); \
    }                                                                                       \
    __SE_HALF_DOT(__dp2a_lo, _Tp, sign, _Two, _Four, 0) __SE_HALF_DOT(__dp2a_hi, _Tp, sign, _Two, _Four, 16)
__SE_DOTS(int, signed, short2, char4) __SE_DOTS(unsigned, unsigned, ushort2, uchar4)
#undef __SE_DOTS
#undef __SE_HALF_DOT
