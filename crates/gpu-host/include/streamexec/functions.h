// The math library: the C library's functions, CUDA's overloads of them, and CUDA's additions.
#pragma once

// `name` for doubles, `namef` for floats, and `name` again where every argument is a float. Mixed
// arguments go to the first, as in <cmath>.
#define __SE_MATH(name, Double, Float, doubles, floats, deduced, args)                      \
    extern "C" Double name doubles noexcept;                                                \
    extern "C" Float name##f floats noexcept;                                               \
    template <class T> inline __se::If<__se::same<T, float>, Float> name deduced { return name##f args; }
#define __SE_MATH1(name, Double, Float)                                                     \
    extern "C" Double name(double) noexcept;                                                \
    extern "C" Float name##f(float) noexcept;                                               \
    __SE_FN Float name(float x) { return name##f(x); }
#define __SE_UNARY(name) __SE_MATH1(name, double, float)
#define __SE_BINARY(name) __SE_MATH(name, double, float, (double, double), (float, float), (T x, T y), (x, y))
#define __SE_WITH(name, U) __SE_MATH(name, double, float, (double, U), (float, U), (T x, U y), (x, y))

__SE_UNARY(acos) __SE_UNARY(acosh) __SE_UNARY(asin) __SE_UNARY(asinh) __SE_UNARY(atan)
__SE_UNARY(atanh) __SE_UNARY(cbrt) __SE_UNARY(ceil) __SE_UNARY(cos) __SE_UNARY(cosh)
__SE_UNARY(erf) __SE_UNARY(erfc) __SE_UNARY(exp) __SE_UNARY(exp10) __SE_UNARY(exp2)
__SE_UNARY(expm1) __SE_UNARY(fabs) __SE_UNARY(floor) __SE_UNARY(j0) __SE_UNARY(j1)
__SE_UNARY(lgamma) __SE_UNARY(log) __SE_UNARY(log10) __SE_UNARY(log1p) __SE_UNARY(log2)
__SE_UNARY(logb) __SE_UNARY(nearbyint) __SE_UNARY(rint) __SE_UNARY(round) __SE_UNARY(sin)
__SE_UNARY(sinh) __SE_UNARY(sqrt) __SE_UNARY(tan) __SE_UNARY(tanh) __SE_UNARY(tgamma)
__SE_UNARY(trunc) __SE_UNARY(y0) __SE_UNARY(y1)
__SE_MATH1(ilogb, int, int) __SE_MATH1(lrint, long, long) __SE_MATH1(lround, long, long)
__SE_MATH1(llrint, long long, long long) __SE_MATH1(llround, long long, long long)
__SE_BINARY(atan2) __SE_BINARY(copysign) __SE_BINARY(fdim) __SE_BINARY(fmax) __SE_BINARY(fmin)
__SE_BINARY(fmod) __SE_BINARY(hypot) __SE_BINARY(nextafter) __SE_BINARY(pow) __SE_BINARY(remainder)
__SE_WITH(frexp, int*) __SE_WITH(ldexp, int) __SE_WITH(scalbn, int) __SE_WITH(scalbln, long)
__SE_MATH(fma, double, float, (double, double, double), (float, float, float), (T x, T y, T z), (x, y, z))
__SE_MATH(jn, double, float, (int, double), (int, float), (int n, T x), (n, x))
__SE_MATH(yn, double, float, (int, double), (int, float), (int n, T x), (n, x))
__SE_MATH(modf, double, float, (double, double*), (float, float*), (T x, T* whole), (x, whole))
__SE_MATH(remquo, double, float, (double, double, int*), (float, float, int*), (T x, T y, int* q), (x, y, q))
__SE_MATH(sincos, void, void, (double, double*, double*), (float, float*, float*), (T x, T* s, T* c), (x, s, c))
#undef __SE_MATH
#undef __SE_MATH1
#undef __SE_UNARY
#undef __SE_BINARY
#undef __SE_WITH

extern "C" double nan(const char*) noexcept;
extern "C" float nanf(const char*) noexcept;

#define __SE_CLASSIFY(name)                                                                 \
    __SE_FN bool name(float x) { return __builtin_##name(x); }                              \
    __SE_FN bool name(double x) { return __builtin_##name(x); }
__SE_CLASSIFY(isnan) __SE_CLASSIFY(isinf) __SE_CLASSIFY(isfinite) __SE_CLASSIFY(signbit)
#undef __SE_CLASSIFY
#define __SE_CLASSIFY(name, test)                                                           \
    __SE_FN int name##f(float x) { return __builtin_##test(x) != 0; }                       \
    __SE_FN int name(double x) { return __builtin_##test(x) != 0; }
__SE_CLASSIFY(__isnan, isnan) __SE_CLASSIFY(__isinf, isinf)
__SE_CLASSIFY(__finite, isfinite) __SE_CLASSIFY(__signbit, signbit)
#undef __SE_CLASSIFY

// The magnitude of the least integer is itself, as on a GPU.
#define __SE_ABS(T, name) __SE_FN T name(T x) { return x < 0 ? 0 - (unsigned T)x : x; }
__SE_ABS(int, abs) __SE_ABS(long, abs) __SE_ABS(long long, abs) __SE_ABS(long, labs) __SE_ABS(long long, llabs)
#undef __SE_ABS
__SE_FN float abs(float x) { return __builtin_fabsf(x); }
__SE_FN double abs(double x) { return __builtin_fabs(x); }

// A NaN loses to a number, and -0 is less than +0. The C library's leave the order of the zeros
// open, and a call to one keeps a loop from being vectorised.
#define __SE_ORDER(R, A, B)                                                                 \
    __SE_FN constexpr R max(A a, B b) { return a == 0 && b == 0 ? a + b : a > b || b != b ? a : b; } \
    __SE_FN constexpr R min(A a, B b) { return a == 0 && b == 0 ? -(-a - b) : a < b || b != b ? a : b; }
__SE_ORDER(float, float, float) __SE_ORDER(double, double, double)
__SE_ORDER(double, float, double) __SE_ORDER(double, double, float)
#undef __SE_ORDER

// These stand for the C library's functions of the same names.
#define __SE_INSTEAD extern "C" inline __attribute__((gnu_inline, always_inline))
#define __SE_MENDED(T, f)                                                                   \
    __SE_INSTEAD T fmax##f(T a, T b) noexcept { return max<>(a, b); }                       \
    __SE_INSTEAD T fmin##f(T a, T b) noexcept { return min<>(a, b); }                       \
    __SE_SATURATING(T, f, rint) __SE_SATURATING(T, f, round)
#define __SE_SATURATING(T, f, name)                                                         \
    __SE_INSTEAD long l##name##f(T x) noexcept { return __streamexec::__saturated<long>(name##f(x)); } \
    __SE_INSTEAD long long ll##name##f(T x) noexcept { return __streamexec::__saturated<long long>(name##f(x)); }
__SE_MENDED(float, f) __SE_MENDED(double, )
#undef __SE_SATURATING
#undef __SE_MENDED
// The C library's is up to 4 units off, where CUDA's is within 1.
__SE_INSTEAD double cbrt(double x) noexcept { return __builtin_cbrtl(x); }
#if defined(_WIN32) || !defined(__x86_64__)
// Only the C libraries of x86 Linux give the least integer for zero and NaN, as CUDA does.
__SE_INSTEAD int ilogb(double x) noexcept {
    return x == 0 || x != x ? -__INT_MAX__ - 1 : __streamexec::__saturated<int>(logb(x));
}
__SE_INSTEAD int ilogbf(float x) noexcept { return ilogb((double)x); }
#endif
#undef __SE_INSTEAD

// An integer exponent keeps the type of the base. A float holds every such integer up to 2^24.
// These take `int` and nothing that converts to it.
template <class N> inline __se::If<__se::same<N, int>, double> pow(double x, N n) { return pow(x, (double)n); }
template <class N> inline __se::If<__se::same<N, int>, float> pow(float x, N n) {
    return n >= -(1 << 24) && n <= 1 << 24 ? powf(x, n) : pow((double)x, n);
}
template <class T> inline __se::If<__streamexec::__integer<T>::__is, double> pow(T x, int n) { return pow((double)x, n); }

#include "special.h"

// The fast forms are the exact ones. glibc declares most of these names, and exports none.
__SE_FN float fdividef(float a, float b) { return a / b; }
__SE_FN float __fdividef(float a, float b) { return a / b; }
#define __cosf cosf
#define __sinf sinf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
