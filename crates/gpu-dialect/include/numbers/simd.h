// Operations on each byte or each half of a word, for AMD and the CPU: CUDA's SIMD intrinsics.
#pragma once
#include <streamexec/integers.h>

namespace __streamexec {
// Applies `__operation` to the lanes of three words, each lane read as a `_Lane`, and packs the results.
template <class _Lane, class _Op> __SE_INLINE unsigned __lanewise(unsigned __x, unsigned __y, unsigned __z, _Op __operation) {
    unsigned __word = 0;
    for (unsigned __at = 0; __at < 32; __at += 8 * sizeof(_Lane)) {
        const unsigned __lane = __operation(_Lane(__x >> __at), _Lane(__y >> __at), _Lane(__z >> __at));
        __word |= (__lane & ~0u >> (32 - 8 * sizeof(_Lane))) << __at;
    }
    return __word;
}
}

// In the expression, `__a`, `__b` and `__c` are the lanes, and `__SE_CLAMP` saturates to their type.
#define __SE_LANES(_Lane, x, y, z, ...) \
    __streamexec::__lanewise<_Lane>(x, y, z, [](auto __a, auto __b, auto __c) { return (void)__b, (void)__c, __VA_ARGS__; })
#define __SE_CLAMP(value) __streamexec::__clamped<decltype(__a)>(value)
#define __SE_UNARY(name, _Lane, ...) \
    __SE_FUNCTION unsigned name(unsigned __x) { return __SE_LANES(_Lane, __x, 0, 0, __VA_ARGS__); }
#define __SE_BINARY(name, _Lane, ...) \
    __SE_FUNCTION unsigned name(unsigned __x, unsigned __y) { return __SE_LANES(_Lane, __x, __y, 0, __VA_ARGS__); }
#define __SE_COMPARE(name, _Lane, op) \
    __SE_BINARY(__vcmp##name, _Lane, -(__a op __b)) __SE_BINARY(__vset##name, _Lane, __a op __b)

// `s` is the letter for the sign, and `n` is the number of lanes.
#define __SE_FOR_SIGN(s, saturating, n, _Lane)                                              \
    __SE_BINARY(__vadd##saturating##n, _Lane, __SE_CLAMP(__a + __b))                        \
    __SE_BINARY(__vsub##saturating##n, _Lane, __SE_CLAMP(__a - __b))                        \
    __SE_BINARY(__vavg##s##n, _Lane, (__a + __b + (__a + __b >= 0)) >> 1)                   \
    __SE_BINARY(__vabsdiff##s##n, _Lane, __a < __b ? __b - __a : __a - __b)                 \
    __SE_BINARY(__vmin##s##n, _Lane, __a < __b ? __a : __b)                                 \
    __SE_BINARY(__vmax##s##n, _Lane, __a > __b ? __a : __b)                                 \
    __SE_COMPARE(lt##s##n, _Lane, <) __SE_COMPARE(le##s##n, _Lane, <=)                      \
    __SE_COMPARE(gt##s##n, _Lane, >) __SE_COMPARE(ge##s##n, _Lane, >=)                      \
    __SE_FUNCTION unsigned __vsad##s##n(unsigned __x, unsigned __y) {                       \
        const unsigned __each = __vabsdiff##s##n<>(__x, __y);                               \
        return n == 2 ? (__each & 0xffff) + (__each >> 16) : __dp4a<>(__each, 0x01010101u, 0u); \
    }
#define __SE_FOR_WIDTH(n, _Tp)                                                              \
    __SE_FOR_SIGN(s, ss, n, signed _Tp) __SE_FOR_SIGN(u, us, n, unsigned _Tp)               \
    __SE_BINARY(__vadd##n, unsigned _Tp, __a + __b)                                         \
    __SE_BINARY(__vsub##n, unsigned _Tp, __a - __b)                                         \
    __SE_BINARY(__vhaddu##n, unsigned _Tp, (__a + __b) >> 1)                                \
    __SE_COMPARE(eq##n, unsigned _Tp, ==) __SE_COMPARE(ne##n, unsigned _Tp, !=)             \
    __SE_UNARY(__vabs##n, signed _Tp, __a < 0 ? -__a : __a)                                 \
    __SE_UNARY(__vabsss##n, signed _Tp, __SE_CLAMP(__a < 0 ? -__a : __a))                   \
    __SE_UNARY(__vneg##n, signed _Tp, -__a)                                                 \
    __SE_UNARY(__vnegss##n, signed _Tp, __SE_CLAMP(-__a))
__SE_FOR_WIDTH(4, char) __SE_FOR_WIDTH(2, short)
#undef __SE_FOR_WIDTH
#undef __SE_FOR_SIGN
#undef __SE_COMPARE

// The DPX functions, on one lane of 32 bits or two of 16. `_relu` raises a negative result to 0.
#define __SE_TERNARY(name, _Tp, _Lane, ...) \
    __SE_FUNCTION _Tp name(_Tp __x, _Tp __y, _Tp __z) { return __SE_LANES(_Lane, __x, __y, __z, __VA_ARGS__); }
#define __SE_OF_THREE(pick, lanes, _Tp, _Lane, finish)                                      \
    __SE_TERNARY(__vi##pick##3_##lanes, _Tp, _Lane, finish(pick(pick(__a, __b), __c)))      \
    __SE_TERNARY(__viadd##pick##_##lanes, _Tp, _Lane, finish(pick((_Lane)((unsigned)__a + __b), __c)))
#define __SE_RELU(value) max(value, 0)
#define __SE_SIGNED(pick, lanes, _Tp, _Lane)                                                \
    __SE_OF_THREE(pick, lanes, _Tp, _Lane, ) __SE_OF_THREE(pick, lanes##_relu, _Tp, _Lane, __SE_RELU) \
    __SE_FUNCTION _Tp __vi##pick##_##lanes##_relu(_Tp __x, _Tp __y) { return __vi##pick##3_##lanes##_relu<>(__x, __y, __y); }
// These also tell whether the first operand was picked.
#define __SE_WHICH_WORD(pick, lanes, _Tp)                                                   \
    __SE_FUNCTION _Tp __vib##pick##_##lanes(_Tp __x, _Tp __y, bool* __is_first) {           \
        return *__is_first = pick(__x, __y) == __x, pick(__x, __y);                         \
    }
#define __SE_WHICH_HALVES(pick, s)                                                          \
    __SE_FUNCTION unsigned __vib##pick##_##s##16x2(unsigned __x, unsigned __y, bool* __high, bool* __low) { \
        const unsigned __word = __v##pick##s##2 <>(__x, __y);                               \
        return *__high = (__word ^ __x) >> 16 == 0, *__low = (__word ^ __x) << 16 == 0, __word; \
    }
#define __SE_DPX(pick)                                                                      \
    __SE_SIGNED(pick, s32, int, int) __SE_SIGNED(pick, s16x2, unsigned, short)              \
    __SE_OF_THREE(pick, u32, unsigned, unsigned, ) __SE_OF_THREE(pick, u16x2, unsigned, unsigned short, ) \
    __SE_WHICH_WORD(pick, s32, int) __SE_WHICH_WORD(pick, u32, unsigned)                    \
    __SE_WHICH_HALVES(pick, s) __SE_WHICH_HALVES(pick, u)
__SE_DPX(min) __SE_DPX(max)
#undef __SE_DPX
#undef __SE_WHICH_HALVES
#undef __SE_WHICH_WORD
#undef __SE_SIGNED
#undef __SE_RELU
#undef __SE_OF_THREE
#undef __SE_TERNARY
#undef __SE_BINARY
#undef __SE_UNARY
#undef __SE_CLAMP
#undef __SE_LANES
