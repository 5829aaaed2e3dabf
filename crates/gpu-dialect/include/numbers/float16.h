// A 16-bit float and its pair, included once by fp16.h and once by bf16.h, which set:
//   __SE_ONE, __SE_TWO, __SE_RAW, __SE_RAW2   the names of the types
//   __SE_NAME, __SE_PAIR_NAME, __SE_SPLAT     the names of functions that hold a type's name
//   __SE_FORMAT, __SE_PTX                     conversions to and from float, and the PTX type
//   __SE_HAS_ADD, __SE_HAS_FMA                whether the target has those PTX instructions
//   __SE_BUILT_IN                             the compiler's type, where its arithmetic is the hardware's
#include <streamexec/narrow.h>

struct alignas(2) __SE_RAW { unsigned short x; };
struct alignas(4) __SE_RAW2 { unsigned short x, y; };

struct alignas(2) __SE_ONE {
    __SE_ONE() = default;
    __SE_INLINE constexpr __SE_ONE(const __SE_RAW& __raw) : __x(__raw.x) {}
#define __SE_FROM(_Tp) __SE_INLINE __SE_ONE(_Tp __v) : __x(__SE_FORMAT::__round_rn(__streamexec::__narrow(__v))) {}
    __SE_EACH_NUMBER(__SE_FROM)
#undef __SE_FROM
    // From the other 16-bit float.
    template <class _Tp, class = typename _Tp::__format> __SE_INLINE explicit __SE_ONE(const _Tp& __v) : __SE_ONE((float)__v) {}

    __SE_INLINE constexpr operator __SE_RAW() const { return {__x}; }
    __SE_INLINE operator __SE_RAW() const volatile { return {__x}; }
    __SE_INLINE void operator=(const __SE_RAW& __raw) volatile { __x = __raw.x; }
    __SE_INLINE operator float() const { return __SE_FORMAT::__widen(__x); }
    // A conversion to an integer clamps. Were those to 32 and 64 bits implicit too, `sum += h` would be ambiguous.
    template <class _Tp, __streamexec::__if<__streamexec::__integer<_Tp>::__is && (sizeof(_Tp) < 4), int> = 0>
    __SE_INLINE operator _Tp() const { return __streamexec::__truncated<_Tp>(__SE_FORMAT::__widen(__x)); }
    template <class _Tp, __streamexec::__if<__streamexec::__integer<_Tp>::__is && (sizeof(_Tp) >= 4), long> = 0>
    __SE_INLINE explicit operator _Tp() const { return __streamexec::__truncated<_Tp>(__SE_FORMAT::__widen(__x)); }

    typedef __SE_FORMAT __format;
    unsigned short __x;
};

struct alignas(4) __SE_TWO {
    __SE_TWO() = default;
    __SE_INLINE constexpr __SE_TWO(const __SE_ONE& __low, const __SE_ONE& __high) : x(__low), y(__high) {}
    __SE_INLINE constexpr __SE_TWO(const __SE_RAW2& __raw) : x(__SE_RAW{__raw.x}), y(__SE_RAW{__raw.y}) {}
    __SE_INLINE constexpr operator __SE_RAW2() const { return {x.__x, y.__x}; }

#if __SE_PTX_ARCH
    // As one word, a pair stays in one register and moves in one load or store.
    __SE_INLINE __SE_TWO(const __SE_TWO& __other) { __word() = __other.__word(); }
    __SE_INLINE __SE_TWO& operator=(const __SE_TWO& __other) { return __word() = __other.__word(), *this; }
    __SE_INLINE unsigned& __word() { return *reinterpret_cast<unsigned*>(this); }
    __SE_INLINE unsigned __word() const { return *reinterpret_cast<const unsigned*>(this); }
    static __SE_INLINE __SE_TWO __of(unsigned __bits) {
        __SE_TWO __pair;
        return __pair.__word() = __bits, __pair;
    }
#endif

    __SE_ONE x, y;
};

__SE_FUNCTION unsigned short __SE_NAME(__, _as_ushort)(__SE_ONE __a) { return __a.__x; }
__SE_FUNCTION short __SE_NAME(__, _as_short)(__SE_ONE __a) { return __a.__x; }
__SE_FUNCTION __SE_ONE __SE_NAME(__ushort_as_, )(unsigned short __bits) { return __SE_RAW{__bits}; }
__SE_FUNCTION __SE_ONE __SE_NAME(__short_as_, )(short __bits) { return __SE_RAW{(unsigned short)__bits}; }
__SE_FUNCTION float __SE_NAME(__, 2float)(__SE_ONE __a) { return __a; }
__SE_FUNCTION __SE_ONE __SE_NAME(__float2, )(float __x) { return __x; }
__SE_FUNCTION __SE_ONE __SE_NAME(__double2, )(double __x) { return __x; }
__SE_FUNCTION signed char __SE_NAME(__, 2char_rz)(__SE_ONE __a) { return (signed char)__a; }
__SE_FUNCTION unsigned char __SE_NAME(__, 2uchar_rz)(__SE_ONE __a) { return (unsigned char)__a; }

#define __SE_INTO(prefix, _Tp, suffix)                                          \
    __SE_FUNCTION __SE_ONE __SE_NAME(prefix, suffix)(_Tp __x) {                 \
        return __SE_RAW{__SE_FORMAT::__round##suffix(__streamexec::__narrow(__x))}; \
    }
#define __SE_INTEGER(name, _Tp, suffix) \
    __SE_INTO(__##name##2, _Tp, suffix) \
    __SE_FUNCTION _Tp __SE_NAME(__, 2##name##suffix)(__SE_ONE __a) { return __float2##name##suffix(__a); }
#define __SE_SHORT(name, _Tp, suffix)   \
    __SE_INTO(__##name##2, _Tp, suffix) \
    __SE_FUNCTION _Tp __SE_NAME(__, 2##name##suffix)(__SE_ONE __a) { return __streamexec::__clamped<_Tp>(__float2int##suffix(__a)); }
#define __SE_MODE(suffix)                                                       \
    __SE_INTO(__float2, float, suffix)                                          \
    __SE_SHORT(short, short, suffix) __SE_SHORT(ushort, unsigned short, suffix) \
    __SE_INTEGER(int, int, suffix) __SE_INTEGER(uint, unsigned, suffix)         \
    __SE_INTEGER(ll, long long, suffix) __SE_INTEGER(ull, unsigned long long, suffix)
__SE_MODE(_rn) __SE_MODE(_rz) __SE_MODE(_rd) __SE_MODE(_ru)
#undef __SE_MODE
#undef __SE_SHORT
#undef __SE_INTEGER
#undef __SE_INTO

__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__floats2, _rn)(float __x, float __y) {
#if __SE_PTX_ARCH >= 800
    unsigned __word;
    asm("cvt.rn." __SE_PTX "x2.f32 %0, %2, %1;" : "=r"(__word) : "f"(__x), "f"(__y));
    return __SE_TWO::__of(__word);
#else
    return {__x, __y};
#endif
}
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__float2, _rn)(float __x) { return {__x, __x}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__float22, _rn)(float2 __v) { return __SE_PAIR_NAME(__floats2, _rn)(__v.x, __v.y); }
__SE_FUNCTION float2 __SE_PAIR_NAME(__, 2float2)(__SE_TWO __a) { return {(float)__a.x, (float)__a.y}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(make_, )(__SE_ONE __x, __SE_ONE __y) { return {__x, __y}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__halves2, )(__SE_ONE __x, __SE_ONE __y) { return {__x, __y}; }
__SE_FUNCTION __SE_TWO __SE_SPLAT(__SE_ONE __x) { return {__x, __x}; }
__SE_FUNCTION float __low2float(__SE_TWO __a) { return __a.x; }
__SE_FUNCTION float __high2float(__SE_TWO __a) { return __a.y; }
__SE_FUNCTION __SE_ONE __SE_NAME(__low2, )(__SE_TWO __a) { return __a.x; }
__SE_FUNCTION __SE_ONE __SE_NAME(__high2, )(__SE_TWO __a) { return __a.y; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__low2, )(__SE_TWO __a) { return {__a.x, __a.x}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__high2, )(__SE_TWO __a) { return {__a.y, __a.y}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__lows2, )(__SE_TWO __a, __SE_TWO __b) { return {__a.x, __b.x}; }
__SE_FUNCTION __SE_TWO __SE_PAIR_NAME(__highs2, )(__SE_TWO __a, __SE_TWO __b) { return {__a.y, __b.y}; }
__SE_FUNCTION __SE_TWO __lowhigh2highlow(__SE_TWO __a) { return {__a.y, __a.x}; }

#include <streamexec/float16_arithmetic.h>
#include <streamexec/float16_memory.h>

#undef __SE_NO_PAIR_OPERATORS
#undef __SE_NO_OPERATORS
#undef __SE_BUILT_IN
#undef __SE_HAS_FMA
#undef __SE_HAS_ADD
#undef __SE_RAW2
#undef __SE_RAW
#undef __SE_SPLAT
#undef __SE_PAIR_NAME
#undef __SE_NAME
#undef __SE_PTX
#undef __SE_FORMAT
#undef __SE_TWO
#undef __SE_ONE
