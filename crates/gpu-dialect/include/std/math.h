#pragma once

// The compiler declares the functions for float and double. This adds the rest.

#ifdef __clang__
#define __SE_INFINITY __builtin_inff()
#define __SE_NAN __builtin_nanf("")
#else
// These must be constant expressions, and NVRTC has no built-in for either.
namespace __streamexec {
#if __CUDACC_VER_MAJOR__ >= 12
__device__ constexpr float infinity() { return __builtin_bit_cast(float, 0x7f800000); }
__device__ constexpr float not_a_number() { return __builtin_bit_cast(float, 0x7fc00000); }
#else
#pragma nv_diag_suppress 39, 222
__device__ constexpr float infinity() { return 1.0f / 0.0f; }
__device__ constexpr float not_a_number() { return 0.0f / 0.0f; }
#pragma nv_diag_default 39, 222
#endif
}
#define __SE_INFINITY (::__streamexec::infinity())
#define __SE_NAN (::__streamexec::not_a_number())
#endif

#ifndef INFINITY
#define INFINITY __SE_INFINITY
#endif
#ifndef NAN
#define NAN __SE_NAN
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)__SE_INFINITY)
#define HUGE_VALF __SE_INFINITY
#endif

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define __SE_UNARY(each)                                                                        \
    each(acos) each(acosh) each(asin) each(asinh) each(atan) each(atanh) each(cbrt) each(ceil)  \
    each(cos) each(cosh) each(erf) each(erfc) each(exp) each(exp2) each(expm1) each(fabs)       \
    each(floor) each(ilogb) each(lgamma) each(llrint) each(llround) each(log) each(log10)       \
    each(log1p) each(log2) each(logb) each(lrint) each(lround) each(nearbyint) each(rint)       \
    each(round) each(sin) each(sinh) each(sqrt) each(tan) each(tanh) each(tgamma) each(trunc)
#define __SE_BINARY(each)                                                                       \
    each(atan2) each(copysign) each(fdim) each(fmax) each(fmin) each(fmod) each(hypot)          \
    each(nextafter) each(pow) each(remainder)
#define __SE_TESTS(each) each(isfinite) each(isinf) each(isnan) each(signbit)

// Integers and mixed arguments are computed as double. hipRTC has these overloads itself.
#ifndef __HIPCC_RTC__
namespace __streamexec {
template <class _Tp> struct promoted {};
#define __SE_NUMBER(from) template <> struct promoted<from> { typedef double type; };
#define __SE_INTEGER(name) __SE_NUMBER(signed name) __SE_NUMBER(unsigned name)
__SE_INTEGER(char) __SE_INTEGER(short) __SE_INTEGER(int) __SE_INTEGER(long) __SE_INTEGER(long long)
__SE_NUMBER(bool) __SE_NUMBER(char) __SE_NUMBER(float) __SE_NUMBER(double)
#undef __SE_INTEGER
#undef __SE_NUMBER
}

#define __SE_PROMOTE(name)                                                     \
    template <class _Tp, class _Dp = typename __streamexec::promoted<_Tp>::type> \
    __device__ inline auto name(_Tp __x) -> decltype(::name(0.0)) { return ::name(_Dp(__x)); }
__SE_UNARY(__SE_PROMOTE) __SE_TESTS(__SE_PROMOTE)
#undef __SE_PROMOTE

#define __SE_PROMOTE(name)                                                                  \
    template <class _Tp, class _Up, class _Dp = typename __streamexec::promoted<_Tp>::type, \
              class = typename __streamexec::promoted<_Up>::type>                           \
    __device__ inline _Dp name(_Tp __x, _Up __y) { return ::name(_Dp(__x), _Dp(__y)); }
__SE_BINARY(__SE_PROMOTE)
#undef __SE_PROMOTE

__device__ inline bool isnormal(float __x) { return isfinite(__x) && fabsf(__x) >= 0x1p-126f; }
__device__ inline bool isnormal(double __x) { return isfinite(__x) && fabs(__x) >= 0x1p-1022; }
#endif

namespace std {
#define __SE_EXPORT(name) using ::name;
#define __SE_BOTH(name) using ::name; using ::name##f;
__SE_UNARY(__SE_BOTH) __SE_BINARY(__SE_BOTH) __SE_TESTS(__SE_EXPORT)
__SE_BOTH(fma) __SE_BOTH(frexp) __SE_BOTH(ldexp) __SE_BOTH(modf) __SE_BOTH(nan) __SE_BOTH(remquo)
__SE_BOTH(scalbn) __SE_EXPORT(abs) __SE_EXPORT(isnormal)
#undef __SE_BOTH
#undef __SE_EXPORT
}

#undef __SE_TESTS
#undef __SE_BINARY
#undef __SE_UNARY
