// A 16-bit float and its pair, included once by fp16.h and once by bf16.h, which set:
//   __SE_ONE, __SE_TWO, __SE_RAW, __SE_RAW2   the names of the types
//   __SE_NAME, __SE_PAIR_NAME, __SE_SPLAT     the names of functions that hold a type's name
//   __SE_FORMAT, __SE_PTX                     conversions to and from float, and the PTX type
//   __SE_HAS_ADD, __SE_HAS_FMA                whether the target has those instructions
#include <streamexec/narrow.h>

#define __SE_FN __device__ __forceinline__

struct alignas(2) __SE_RAW { unsigned short x; };
struct alignas(4) __SE_RAW2 { unsigned short x, y; };

struct alignas(2) __SE_ONE {
    __SE_ONE() = default;
    __device__ constexpr __SE_ONE(const __SE_RAW& raw) : __x(raw.x) {}
#define __SE_FROM(type) __SE_FN __SE_ONE(type x) : __x(__SE_FORMAT::rn(__streamexec::narrow(x))) {}
    __SE_EACH_NUMBER(__SE_FROM)
#undef __SE_FROM
    __SE_FN operator __SE_RAW() const { return {__x}; }
    __SE_FN operator float() const { return __SE_FORMAT::widen(__x); }

    unsigned short __x;
};

struct alignas(4) __SE_TWO {
    __SE_TWO() = default;
    __device__ constexpr __SE_TWO(const __SE_ONE& x, const __SE_ONE& y) : x(x), y(y) {}
    __device__ constexpr __SE_TWO(const __SE_RAW2& raw) : x(__SE_RAW{raw.x}), y(__SE_RAW{raw.y}) {}
    __SE_FN operator __SE_RAW2() const { return {x.__x, y.__x}; }

    // As one word, a pair stays in one register and moves in one load or store.
    __SE_FN __SE_TWO(const __SE_TWO& other) { __word() = other.__word(); }
    __SE_FN __SE_TWO& operator=(const __SE_TWO& other) { return __word() = other.__word(), *this; }
    __SE_FN unsigned& __word() { return *reinterpret_cast<unsigned*>(this); }
    __SE_FN unsigned __word() const { return *reinterpret_cast<const unsigned*>(this); }
    static __SE_FN __SE_TWO __of(unsigned word) {
        __SE_TWO pair;
        return pair.__word() = word, pair;
    }

    __SE_ONE x, y;
};

// Conversions

__SE_FN unsigned short __SE_NAME(__, _as_ushort)(__SE_ONE a) { return a.__x; }
__SE_FN short __SE_NAME(__, _as_short)(__SE_ONE a) { return a.__x; }
__SE_FN __SE_ONE __SE_NAME(__ushort_as_, )(unsigned short bits) { return __SE_RAW{bits}; }
__SE_FN __SE_ONE __SE_NAME(__short_as_, )(short bits) { return __SE_RAW{(unsigned short)bits}; }
__SE_FN float __SE_NAME(__, 2float)(__SE_ONE a) { return a; }
__SE_FN __SE_ONE __SE_NAME(__float2, )(float x) { return x; }
__SE_FN __SE_ONE __SE_NAME(__double2, )(double x) { return x; }

#define __SE_INTO(name, type, mode)                                     \
    __SE_FN __SE_ONE __SE_NAME(__##name##2, _##mode)(type x) {          \
        return __SE_RAW{__SE_FORMAT::mode(__streamexec::narrow(x))};    \
    }
#define __SE_INTEGER(name, type, mode) \
    __SE_INTO(name, type, mode)        \
    __SE_FN type __SE_NAME(__, 2##name##_##mode)(__SE_ONE a) { return __float2##name##_##mode(a); }
#define __SE_SHORT(name, type, least, most, mode)                       \
    __SE_INTO(name, type, mode)                                         \
    __SE_FN type __SE_NAME(__, 2##name##_##mode)(__SE_ONE a) {          \
        return max(least, min(most, __float2int_##mode(a)));            \
    }
#define __SE_MODE(mode)                                                                   \
    __SE_INTO(float, float, mode)                                                         \
    __SE_SHORT(short, short, -32768, 32767, mode)                                         \
    __SE_SHORT(ushort, unsigned short, 0, 65535, mode)                                    \
    __SE_INTEGER(int, int, mode) __SE_INTEGER(uint, unsigned, mode)                       \
    __SE_INTEGER(ll, long long, mode) __SE_INTEGER(ull, unsigned long long, mode)
__SE_MODE(rn) __SE_MODE(rz) __SE_MODE(rd) __SE_MODE(ru)
#undef __SE_MODE
#undef __SE_SHORT
#undef __SE_INTEGER
#undef __SE_INTO

__SE_FN __SE_TWO __SE_PAIR_NAME(__floats2, _rn)(float x, float y) {
#if __CUDA_ARCH__ >= 800
    unsigned word;
    asm("cvt.rn." __SE_PTX "x2.f32 %0, %2, %1;" : "=r"(word) : "f"(x), "f"(y));
    return __SE_TWO::__of(word);
#else
    return {x, y};
#endif
}
__SE_FN __SE_TWO __SE_PAIR_NAME(__float2, _rn)(float x) { return {x, x}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__float22, _rn)(float2 v) { return __SE_PAIR_NAME(__floats2, _rn)(v.x, v.y); }
__SE_FN float2 __SE_PAIR_NAME(__, 2float2)(__SE_TWO a) { return {a.x, a.y}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(make_, )(__SE_ONE x, __SE_ONE y) { return {x, y}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__halves2, )(__SE_ONE x, __SE_ONE y) { return {x, y}; }
__SE_FN __SE_TWO __SE_SPLAT(__SE_ONE x) { return {x, x}; }
__SE_FN float __low2float(__SE_TWO a) { return a.x; }
__SE_FN float __high2float(__SE_TWO a) { return a.y; }
__SE_FN __SE_ONE __SE_NAME(__low2, )(__SE_TWO a) { return a.x; }
__SE_FN __SE_ONE __SE_NAME(__high2, )(__SE_TWO a) { return a.y; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__low2, )(__SE_TWO a) { return {a.x, a.x}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__high2, )(__SE_TWO a) { return {a.y, a.y}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__lows2, )(__SE_TWO a, __SE_TWO b) { return {a.x, b.x}; }
__SE_FN __SE_TWO __SE_PAIR_NAME(__highs2, )(__SE_TWO a, __SE_TWO b) { return {a.y, b.y}; }
__SE_FN __SE_TWO __lowhigh2highlow(__SE_TWO a) { return {a.y, a.x}; }

// Arithmetic. A float has over twice the digits, so going through one rounds correctly.

#define __SE_NATIVE(one, two, instruction)                                                        \
    __SE_FN __SE_ONE one(__SE_ONE a, __SE_ONE b) {                                                \
        asm(instruction "." __SE_PTX " %0, %1, %2;" : "=h"(a.__x) : "h"(a.__x), "h"(b.__x));      \
        return a;                                                                                 \
    }                                                                                             \
    __SE_FN __SE_TWO two(__SE_TWO a, __SE_TWO b) {                                                \
        unsigned word;                                                                            \
        asm(instruction "." __SE_PTX "x2 %0, %1, %2;" : "=r"(word) : "r"(a.__word()), "r"(b.__word())); \
        return __SE_TWO::__of(word);                                                              \
    }
#define __SE_BINARY(one, two, ...)                                       \
    __SE_FN __SE_ONE one(__SE_ONE a, __SE_ONE b) { return __VA_ARGS__; } \
    __SE_FN __SE_TWO two(__SE_TWO a, __SE_TWO b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __SE_UNARY(one, two, ...)                            \
    __SE_FN __SE_ONE one(__SE_ONE a) { return __VA_ARGS__; } \
    __SE_FN __SE_TWO two(__SE_TWO a) { return {one(a.x), one(a.y)}; }
#define __SE_TERNARY(one, two, ...)                                                  \
    __SE_FN __SE_ONE one(__SE_ONE a, __SE_ONE b, __SE_ONE c) { return __VA_ARGS__; } \
    __SE_FN __SE_TWO two(__SE_TWO a, __SE_TWO b, __SE_TWO c) {                       \
        return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)};                             \
    }

#if __SE_HAS_FMA
__SE_FN __SE_ONE __hfma(__SE_ONE a, __SE_ONE b, __SE_ONE c) {
    asm("fma.rn." __SE_PTX " %0, %1, %2, %3;" : "=h"(a.__x) : "h"(a.__x), "h"(b.__x), "h"(c.__x));
    return a;
}
__SE_FN __SE_TWO __hfma2(__SE_TWO a, __SE_TWO b, __SE_TWO c) {
    unsigned word;
    asm("fma.rn." __SE_PTX "x2 %0, %1, %2, %3;"
        : "=r"(word) : "r"(a.__word()), "r"(b.__word()), "r"(c.__word()));
    return __SE_TWO::__of(word);
}
#else
namespace __streamexec {
// Rounds to odd: of two neighbouring floats, one is.
__SE_FN __SE_ONE fused(__SE_ONE a, __SE_ONE b, __SE_ONE c) {
    float down = __fmaf_rd(a, b, c), up = __fmaf_ru(a, b, c);
    return __float_as_uint(down) & 1 ? down : up;
}
}
__SE_TERNARY(__hfma, __hfma2, __streamexec::fused(a, b, c))
#endif

// The plain forms may be fused with a neighbour, and the _rn forms never are.
#if __SE_HAS_ADD
#define __SE_ARITHMETIC(op)                   \
    __SE_NATIVE(__h##op, __h##op##2, #op)     \
    __SE_NATIVE(__h##op##_rn, __h##op##2_rn, #op ".rn")
#else
#define __SE_ARITHMETIC(op)                                  \
    __SE_BINARY(__h##op, __h##op##2, __f##op##_rn(a, b))     \
    __SE_BINARY(__h##op##_rn, __h##op##2_rn, __h##op(a, b))
#endif
__SE_ARITHMETIC(add) __SE_ARITHMETIC(sub) __SE_ARITHMETIC(mul)
#undef __SE_ARITHMETIC
__SE_BINARY(__hdiv, __h2div, (float)a / (float)b)
__SE_BINARY(__hadd_sat, __hadd2_sat, __saturatef(__hadd(a, b)))
__SE_BINARY(__hsub_sat, __hsub2_sat, __saturatef(__hsub(a, b)))
__SE_BINARY(__hmul_sat, __hmul2_sat, __saturatef(__hmul(a, b)))
__SE_TERNARY(__hfma_sat, __hfma2_sat, __saturatef(__hfma(a, b, c)))
__SE_UNARY(__hneg, __hneg2, __SE_RAW{(unsigned short)(a.__x ^ 0x8000)})
__SE_UNARY(__habs, __habs2, __SE_RAW{(unsigned short)(a.__x & 0x7fff)})

__SE_FN bool __hisnan(__SE_ONE a) { return isnan((float)a); }
__SE_FN int __hisinf(__SE_ONE a) { return !isinf((float)a) ? 0 : a.__x >> 15 ? -1 : 1; }
__SE_FN __SE_TWO __hisnan2(__SE_TWO a) { return {(float)__hisnan(a.x), (float)__hisnan(a.y)}; }

#if __CUDA_ARCH__ >= 800
__SE_NATIVE(__hmax, __hmax2, "max") __SE_NATIVE(__hmax_nan, __hmax2_nan, "max.NaN")
__SE_NATIVE(__hmin, __hmin2, "min") __SE_NATIVE(__hmin_nan, __hmin2_nan, "min.NaN")
#else
__SE_BINARY(__hmax, __hmax2, fmaxf(a, b))
__SE_BINARY(__hmin, __hmin2, fminf(a, b))
#endif
// Before 12.2 NVIDIA has these on sm_80 and later only, and sources supply their own.
#if __CUDA_ARCH__ < 800 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202
__SE_BINARY(__hmax_nan, __hmax2_nan, __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b))
__SE_BINARY(__hmin_nan, __hmin2_nan, __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b))
#endif
#if __CUDA_ARCH__ >= 800
__SE_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __SE_ONE(__SE_RAW{0})))
#endif

#define __SE_MATH(name, function) __SE_UNARY(h##name, h2##name, function((float)a))
__SE_MATH(ceil, ceilf) __SE_MATH(floor, floorf) __SE_MATH(rint, rintf) __SE_MATH(trunc, truncf)
__SE_MATH(sqrt, sqrtf) __SE_MATH(rsqrt, rsqrtf) __SE_MATH(rcp, __frcp_rn)
__SE_MATH(exp, expf) __SE_MATH(exp2, exp2f) __SE_MATH(exp10, exp10f)
__SE_MATH(log, logf) __SE_MATH(log2, log2f) __SE_MATH(log10, log10f)
__SE_MATH(sin, sinf) __SE_MATH(cos, cosf)
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
__SE_MATH(tanh, tanhf)
#endif
#undef __SE_MATH

// Comparisons. Those that end in `u` are true for a NaN.

#define __SE_TEST(name, ...)                                                                      \
    __SE_FN bool __h##name(__SE_ONE a, __SE_ONE b) {                                              \
        float x = a, y = b;                                                                       \
        return __VA_ARGS__;                                                                       \
    }                                                                                             \
    __SE_FN bool __hb##name##2(__SE_TWO a, __SE_TWO b) {                                          \
        return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                        \
    }                                                                                             \
    __SE_FN __SE_TWO __h##name##2(__SE_TWO a, __SE_TWO b) {                                       \
        return {(float)__h##name(a.x, b.x), (float)__h##name(a.y, b.y)};                          \
    }
__SE_TEST(eq, x == y) __SE_TEST(ne, x < y || x > y) __SE_TEST(equ, !__hne(a, b)) __SE_TEST(neu, x != y)
__SE_TEST(lt, x < y) __SE_TEST(le, x <= y) __SE_TEST(ltu, !(x >= y)) __SE_TEST(leu, !(x > y))
__SE_TEST(gt, x > y) __SE_TEST(ge, x >= y) __SE_TEST(gtu, !(x <= y)) __SE_TEST(geu, !(x < y))
#undef __SE_TEST

// Operators

#define __SE_OPERATOR(type, op, function)                                                 \
    __SE_FN type operator op(const type& a, const type& b) { return function(a, b); }     \
    __SE_FN type& operator op##=(type& a, const type& b) { return a = function(a, b); }
#define __SE_STEP(type, op, one)                                                          \
    __SE_FN type& operator op##op(type& a) { return a op##= one; }                        \
    __SE_FN type operator op##op(type& a, int) { type old = a; return a op##= one, old; }
#define __SE_RELATION(type, op, function) \
    __SE_FN bool operator op(const type& a, const type& b) { return function(a, b); }
#define __SE_OPERATORS(type, h, n, one, divide)                                           \
    __SE_OPERATOR(type, +, __hadd##n) __SE_OPERATOR(type, -, __hsub##n)                   \
    __SE_OPERATOR(type, *, __hmul##n) __SE_OPERATOR(type, /, divide)                      \
    __SE_STEP(type, +, one) __SE_STEP(type, -, one)                                       \
    __SE_FN type operator+(const type& a) { return a; }                                   \
    __SE_FN type operator-(const type& a) { return __hneg##n(a); }                        \
    __SE_RELATION(type, ==, h##eq##n) __SE_RELATION(type, !=, h##neu##n)                  \
    __SE_RELATION(type, <, h##lt##n) __SE_RELATION(type, <=, h##le##n)                    \
    __SE_RELATION(type, >, h##gt##n) __SE_RELATION(type, >=, h##ge##n)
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

// Shuffles, loads, stores and atomics

// Where these are macros, they take any type already.
#ifndef __shfl_sync
#define __SE_SHUFFLE(name, lane_type)                                                     \
    __SE_FN __SE_TWO name(unsigned mask, __SE_TWO a, lane_type lane, int width = 32) {    \
        return __SE_TWO::__of(name(mask, a.__word(), lane, width));                       \
    }                                                                                     \
    __SE_FN __SE_ONE name(unsigned mask, __SE_ONE a, lane_type lane, int width = 32) {    \
        return __SE_RAW{(unsigned short)name(mask, (unsigned)a.__x, lane, width)};        \
    }
__SE_SHUFFLE(__shfl_sync, int) __SE_SHUFFLE(__shfl_xor_sync, int)
__SE_SHUFFLE(__shfl_up_sync, unsigned) __SE_SHUFFLE(__shfl_down_sync, unsigned)
#undef __SE_SHUFFLE
#endif

#define __SE_LOAD(name)                                                               \
    __SE_FN __SE_ONE name(const __SE_ONE* from) { return __SE_RAW{name(&from->__x)}; } \
    __SE_FN __SE_TWO name(const __SE_TWO* from) { return __SE_TWO::__of(name((const unsigned*)from)); }
#define __SE_STORE(name)                                                   \
    __SE_FN void name(__SE_ONE* to, __SE_ONE a) { name(&to->__x, a.__x); } \
    __SE_FN void name(__SE_TWO* to, __SE_TWO a) { name((unsigned*)to, a.__word()); }
__SE_LOAD(__ldg) __SE_LOAD(__ldca) __SE_LOAD(__ldcg) __SE_LOAD(__ldcs) __SE_LOAD(__ldlu) __SE_LOAD(__ldcv)
__SE_STORE(__stwb) __SE_STORE(__stcg) __SE_STORE(__stcs) __SE_STORE(__stwt)
#undef __SE_STORE
#undef __SE_LOAD

#if __CUDA_ARCH__ >= 700 && __SE_HAS_ADD
__SE_FN __SE_ONE atomicAdd(__SE_ONE* to, __SE_ONE a) {
    asm volatile("atom.add.noftz." __SE_PTX " %0, [%1], %2;" : "=h"(a.__x) : "l"(to), "h"(a.__x) : "memory");
    return a;
}
#elif __CUDA_ARCH__ >= 700
__SE_FN __SE_ONE atomicAdd(__SE_ONE* to, __SE_ONE a) {
    for (__SE_ONE old = *to;;) {
        unsigned short seen = atomicCAS(&to->__x, old.__x, __hadd(old, a).__x);
        if (seen == old.__x) return old;
        old.__x = seen;
    }
}
#endif
__SE_FN __SE_TWO atomicAdd(__SE_TWO* to, __SE_TWO a) {
#if __CUDA_ARCH__ >= 600 && __SE_HAS_ADD
    unsigned old;
    asm volatile("atom.add.noftz." __SE_PTX "x2 %0, [%1], %2;" : "=r"(old) : "l"(to), "r"(a.__word()) : "memory");
    return __SE_TWO::__of(old);
#else
    for (__SE_TWO old = *to;;) {
        unsigned seen = atomicCAS(&to->__word(), old.__word(), __hadd2(old, a).__word());
        if (seen == old.__word()) return old;
        old.__word() = seen;
    }
#endif
}

#undef __SE_TERNARY
#undef __SE_UNARY
#undef __SE_BINARY
#undef __SE_NATIVE
#undef __SE_FN
#undef __SE_NO_PAIR_OPERATORS
#undef __SE_NO_OPERATORS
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
