// The part of float16.h that computes: arithmetic, math functions, comparisons and operators.
//
// A float has over twice the digits, so one operation that goes through a float rounds correctly.

// Each of these defines a function and its form for pairs.
#define __SE_UNARY(one, two, ...)                                       \
    __SE_FUNCTION __SE_ONE one(__SE_ONE __a) { return __VA_ARGS__; }    \
    __SE_FUNCTION __SE_TWO two(__SE_TWO __a) { return {one<>(__a.x), one<>(__a.y)}; }
#define __SE_BINARY(one, two, ...)                                                  \
    __SE_FUNCTION __SE_ONE one(__SE_ONE __a, __SE_ONE __b) { return __VA_ARGS__; }  \
    __SE_FUNCTION __SE_TWO two(__SE_TWO __a, __SE_TWO __b) { return {one<>(__a.x, __b.x), one<>(__a.y, __b.y)}; }
#define __SE_TERNARY(one, two, ...)                                                                \
    __SE_FUNCTION __SE_ONE one(__SE_ONE __a, __SE_ONE __b, __SE_ONE __c) { return __VA_ARGS__; }   \
    __SE_FUNCTION __SE_TWO two(__SE_TWO __a, __SE_TWO __b, __SE_TWO __c) {                         \
        return {one<>(__a.x, __b.x, __c.x), one<>(__a.y, __b.y, __c.y)};                           \
    }
#define __SE_INSTRUCTION(one, two, instruction)                                                    \
    __SE_FUNCTION __SE_ONE one(__SE_ONE __a, __SE_ONE __b) {                                       \
        asm(instruction "." __SE_PTX " %0, %1, %2;" : "=h"(__a.__x) : "h"(__a.__x), "h"(__b.__x)); \
        return __a;                                                                                \
    }                                                                                              \
    __SE_FUNCTION __SE_TWO two(__SE_TWO __a, __SE_TWO __b) {                                       \
        unsigned __word;                                                                           \
        asm(instruction "." __SE_PTX "x2 %0, %1, %2;" : "=r"(__word) : "r"(__a.__word()), "r"(__b.__word())); \
        return __SE_TWO::__of(__word);                                                             \
    }

#ifdef __SE_BUILT_IN
// A vector of two makes the compiler use its packed instructions.
typedef __SE_BUILT_IN __se_built_in_pair __attribute__((ext_vector_type(2)));
#define __SE_AS(_Tp, value) __builtin_bit_cast(_Tp, value)
#define __SE_PACKED(_Tp, _Up, name, op) \
    __SE_FUNCTION _Tp name(_Tp __a, _Tp __b) { return __SE_AS(_Tp, _Up(__SE_AS(_Up, __a) op __SE_AS(_Up, __b))); }
#define __SE_PACKED_FMA(_Tp, _Up, name)                                                            \
    __SE_FUNCTION _Tp name(_Tp __a, _Tp __b, _Tp __c) {                                            \
        return __SE_AS(_Tp, __builtin_elementwise_fma(__SE_AS(_Up, __a), __SE_AS(_Up, __b), __SE_AS(_Up, __c))); \
    }
#endif

// The plain forms may be fused with a neighbour, and the `_rn` forms never are.
#if __SE_HAS_ADD
#define __SE_ARITHMETIC(name, op, ptx) __SE_INSTRUCTION(__h##name, __h##name##2, ptx) __SE_INSTRUCTION(__h##name##_rn, __h##name##2_rn, ptx ".rn")
#elif defined(__SE_BUILT_IN)
#define __SE_ARITHMETIC(name, op, ptx)                                                             \
    __SE_PACKED(__SE_ONE, __SE_BUILT_IN, __h##name, op) __SE_PACKED(__SE_TWO, __se_built_in_pair, __h##name##2, op) \
    __SE_BINARY(__h##name##_rn, __h##name##2_rn, __f##name##_rn(__a, __b))
#else
#define __SE_ARITHMETIC(name, op, ptx)                                                             \
    __SE_BINARY(__h##name, __h##name##2, (float)__a op (float)__b)                                 \
    __SE_BINARY(__h##name##_rn, __h##name##2_rn, __h##name<>(__a, __b))
#endif
__SE_ARITHMETIC(add, +, "add") __SE_ARITHMETIC(sub, -, "sub") __SE_ARITHMETIC(mul, *, "mul")
#undef __SE_ARITHMETIC

#if __SE_HAS_FMA
__SE_FUNCTION __SE_ONE __hfma(__SE_ONE __a, __SE_ONE __b, __SE_ONE __c) {
    asm("fma.rn." __SE_PTX " %0, %1, %2, %3;" : "=h"(__a.__x) : "h"(__a.__x), "h"(__b.__x), "h"(__c.__x));
    return __a;
}
__SE_FUNCTION __SE_TWO __hfma2(__SE_TWO __a, __SE_TWO __b, __SE_TWO __c) {
    unsigned __word;
    asm("fma.rn." __SE_PTX "x2 %0, %1, %2, %3;" : "=r"(__word) : "r"(__a.__word()), "r"(__b.__word()), "r"(__c.__word()));
    return __SE_TWO::__of(__word);
}
#elif defined(__SE_BUILT_IN)
__SE_PACKED_FMA(__SE_ONE, __SE_BUILT_IN, __hfma) __SE_PACKED_FMA(__SE_TWO, __se_built_in_pair, __hfma2)
#undef __SE_PACKED_FMA
#undef __SE_PACKED
#undef __SE_AS
#else
__SE_TERNARY(__hfma, __hfma2, __streamexec::__fma_to_odd(__a, __b, __c))
#endif

__SE_BINARY(__hdiv, __h2div, (float)__a / (float)__b)
__SE_BINARY(__hadd_sat, __hadd2_sat, __saturatef(__hadd(__a, __b)))
__SE_BINARY(__hsub_sat, __hsub2_sat, __saturatef(__hsub(__a, __b)))
__SE_BINARY(__hmul_sat, __hmul2_sat, __saturatef(__hmul(__a, __b)))
__SE_TERNARY(__hfma_sat, __hfma2_sat, __saturatef(__hfma(__a, __b, __c)))
__SE_UNARY(__hneg, __hneg2, __SE_RAW{(unsigned short)(__a.__x ^ 0x8000)})
__SE_UNARY(__habs, __habs2, __SE_RAW{(unsigned short)(__a.__x & 0x7fff)})
// A product and a sum of complex numbers.
__SE_FUNCTION __SE_TWO __hcmadd(__SE_TWO __a, __SE_TWO __b, __SE_TWO __c) {
    return __hfma2(__SE_TWO(__hneg(__a.y), __a.y), __lowhigh2highlow(__b), __hfma2(__SE_SPLAT(__a.x), __b, __c));
}

__SE_FUNCTION bool __hisnan(__SE_ONE __a) { return (float)__a != (float)__a; }
__SE_FUNCTION int __hisinf(__SE_ONE __a) { return !isinf((float)__a) ? 0 : __a.__x >> 15 ? -1 : 1; }
__SE_FUNCTION __SE_TWO __hisnan2(__SE_TWO __a) { return {(float)__hisnan(__a.x), (float)__hisnan(__a.y)}; }

// A NaN loses to a number, except in the `_nan` forms. -0 is less than +0.
#if __SE_PTX_ARCH >= 800
__SE_INSTRUCTION(__hmax, __hmax2, "max") __SE_INSTRUCTION(__hmax_nan, __hmax2_nan, "max.NaN")
__SE_INSTRUCTION(__hmin, __hmin2, "min") __SE_INSTRUCTION(__hmin_nan, __hmin2_nan, "min.NaN")
#else
__SE_BINARY(__hmax, __hmax2, max((float)__a, (float)__b))
__SE_BINARY(__hmin, __hmin2, min((float)__a, (float)__b))
__SE_BINARY(__hmax_nan, __hmax2_nan, __hisnan(__a) ? __a : __hisnan(__b) ? __b : __hmax<>(__a, __b))
__SE_BINARY(__hmin_nan, __hmin2_nan, __hisnan(__a) ? __a : __hisnan(__b) ? __b : __hmin<>(__a, __b))
#endif
__SE_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan<>(__hfma(__a, __b, __c), __SE_ONE(__SE_RAW{0})))

#define __SE_MATH(name, function) __SE_UNARY(h##name, h2##name, function((float)__a))
__SE_MATH(ceil, ceilf) __SE_MATH(floor, floorf) __SE_MATH(rint, rintf) __SE_MATH(trunc, truncf)
__SE_MATH(sqrt, sqrtf) __SE_MATH(rsqrt, rsqrtf) __SE_MATH(rcp, __frcp_rn)
__SE_MATH(exp, expf) __SE_MATH(exp2, exp2f) __SE_MATH(exp10, exp10f)
__SE_MATH(log, logf) __SE_MATH(log2, log2f) __SE_MATH(log10, log10f)
__SE_MATH(sin, sinf) __SE_MATH(cos, cosf) __SE_MATH(tanh, tanhf) __SE_MATH(tanh_approx, tanhf)
#undef __SE_MATH

// Comparisons. Those that end in `u` are true for a NaN.
#define __SE_TEST(name, ...)                                                                       \
    __SE_FUNCTION bool __h##name(__SE_ONE __a, __SE_ONE __b) {                                     \
        const float __x = __a, __y = __b;                                                          \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    __SE_FUNCTION bool __hb##name##2(__SE_TWO __a, __SE_TWO __b) {                                 \
        return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y);                                 \
    }                                                                                              \
    __SE_FUNCTION __SE_TWO __h##name##2(__SE_TWO __a, __SE_TWO __b) {                              \
        return {(float)__h##name(__a.x, __b.x), (float)__h##name(__a.y, __b.y)};                   \
    }                                                                                              \
    __SE_FUNCTION unsigned __h##name##2_mask(__SE_TWO __a, __SE_TWO __b) {                         \
        return __h##name(__a.x, __b.x) * 0xffffu | __h##name(__a.y, __b.y) * 0xffff0000u;          \
    }
__SE_TEST(eq, __x == __y) __SE_TEST(equ, !(__x < __y || __x > __y))
__SE_TEST(ne, __x < __y || __x > __y) __SE_TEST(neu, __x != __y)
__SE_TEST(lt, __x < __y) __SE_TEST(ltu, !(__x >= __y)) __SE_TEST(le, __x <= __y) __SE_TEST(leu, !(__x > __y))
__SE_TEST(gt, __x > __y) __SE_TEST(gtu, !(__x <= __y)) __SE_TEST(ge, __x >= __y) __SE_TEST(geu, !(__x < __y))
#undef __SE_TEST

#define __SE_OPERATOR(_Tp, op, function)                                                           \
    __SE_FUNCTION _Tp operator op(const _Tp& __a, const _Tp& __b) { return function(__a, __b); }   \
    __SE_FUNCTION _Tp& operator op##=(_Tp& __a, const _Tp& __b) { return __a = function(__a, __b); }
#define __SE_STEP(_Tp, op, one)                                                                    \
    __SE_FUNCTION _Tp& operator op##op(_Tp& __a) { return __a op##= one; }                         \
    __SE_FUNCTION _Tp operator op##op(_Tp& __a, int) { const _Tp __old = __a; return __a op##= one, __old; }
#define __SE_RELATION(_Tp, op, function) \
    __SE_FUNCTION bool operator op(const _Tp& __a, const _Tp& __b) { return function(__a, __b); }
#define __SE_OPERATORS(_Tp, h, n, one, divide)                                                     \
    __SE_OPERATOR(_Tp, +, __hadd##n) __SE_OPERATOR(_Tp, -, __hsub##n)                              \
    __SE_OPERATOR(_Tp, *, __hmul##n) __SE_OPERATOR(_Tp, /, divide)                                 \
    __SE_STEP(_Tp, +, one) __SE_STEP(_Tp, -, one)                                                  \
    __SE_FUNCTION _Tp operator+(const _Tp& __a) { return __a; }                                    \
    __SE_FUNCTION _Tp operator-(const _Tp& __a) { return __hneg##n(__a); }                         \
    __SE_RELATION(_Tp, ==, h##eq##n) __SE_RELATION(_Tp, !=, h##neu##n)                             \
    __SE_RELATION(_Tp, <, h##lt##n) __SE_RELATION(_Tp, <=, h##le##n)                               \
    __SE_RELATION(_Tp, >, h##gt##n) __SE_RELATION(_Tp, >=, h##ge##n)
#ifndef __SE_NO_OPERATORS
__SE_OPERATORS(__SE_ONE, __h, , __SE_ONE(1.0f), __hdiv)
#endif
#ifndef __SE_NO_PAIR_OPERATORS
__SE_OPERATORS(__SE_TWO, __hb, 2, __SE_SPLAT(1.0f), __h2div)
#endif
#undef __SE_OPERATORS
#undef __SE_RELATION
#undef __SE_STEP
#undef __SE_OPERATOR

// Names that CUDA lacks, and that kernels for the CPU may use.
#ifdef __STREAMEXEC_HOST__
__SE_BINARY(__hdiv_rn, __hdiv2_rn, __hdiv(__a, __b))
__SE_BINARY(__hdiv_sat, __hdiv2_sat, __saturatef(__hdiv(__a, __b)))
__SE_FUNCTION __SE_TWO __hdiv2(__SE_TWO __a, __SE_TWO __b) { return __h2div(__a, __b); }
#endif

#undef __SE_INSTRUCTION
#undef __SE_TERNARY
#undef __SE_BINARY
#undef __SE_UNARY
