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

// The magnitude of the least integer is itself, as on a GPU.
#define __SE_ABS(T, name) __SE_FN T name(T x) { return x < 0 ? 0 - (unsigned T)x : x; }
__SE_ABS(int, abs) __SE_ABS(long, abs) __SE_ABS(long long, abs) __SE_ABS(long, labs) __SE_ABS(long long, llabs)
#undef __SE_ABS
__SE_FN float abs(float x) { return __builtin_fabsf(x); }
__SE_FN double abs(double x) { return __builtin_fabs(x); }

// A NaN loses to a number, and for an integer that test folds away.
#define __SE_ORDER(prefix, R, A, B)                                                         \
    __SE_FN constexpr R prefix##min(A a, B b) { return (R)b < (R)a || a != a ? b : a; }     \
    __SE_FN constexpr R prefix##max(A a, B b) { return (R)b > (R)a || a != a ? b : a; }
#define __SE_ORDERS(Narrow, Wide)                                                           \
    __SE_ORDER(, Narrow, Narrow, Narrow) __SE_ORDER(, Wide, Wide, Wide)                     \
    __SE_ORDER(, Wide, Narrow, Wide) __SE_ORDER(, Wide, Wide, Narrow)
__SE_ORDERS(int, unsigned)
__SE_ORDERS(long, unsigned long)
__SE_ORDERS(long long, unsigned long long)
__SE_ORDERS(float, double)
__SE_ORDER(u, unsigned, unsigned, unsigned)
__SE_ORDER(ll, long long, long long, long long)
__SE_ORDER(ull, unsigned long long, unsigned long long, unsigned long long)
#undef __SE_ORDER
#undef __SE_ORDERS

namespace __se {
constexpr double pi = 3.14159265358979323846;
constexpr double root_pi = 1.77245385090551602730;
constexpr double root_two = 1.41421356237309504880;

// sin(pi * (x + quarters / 2)). The reduction is exact, so zeros and ones are too.
__SE_FN double sine_pi(double x, int quarters) {
    if (!__builtin_isfinite(x)) return x - x;
    x = fmod(x, 2.0);
    const double turns = rint(2 * x), rest = pi * (x - turns / 2);
    const int quadrant = ((int)turns + quarters) & 3;
    const double value = quadrant & 1 ? cos(rest) : sin(rest);
    if (value == 0) return quarters ? 0.0 : copysign(0.0, x);
    return quadrant & 2 ? -value : value;
}

__SE_FN double scaled_erfc(double x) {
    if (x < -27) return __builtin_inf();
    if (!(x >= 25)) {
        const double square = rounded(x * x);
        return exp(square) * erfc(x) * (1 + fma(x, x, -square));
    }
    // Here erfc nears underflow, and the asymptotic series is exact to the last place.
    double sum = 1;
    for (int k = 15; k > 0; k -= 2) sum = 1 - sum * k / (2 * x * x);
    return sum / x / root_pi;
}

// Newton's method on log(erfc(x)), which is concave and so converges from any start.
__SE_FN double inverse_erfc_tail(double y) {
    if (y == 0) return __builtin_inf();
    double x = sqrt(-log(y));
    for (int i = 0; i < 7; i++) {
        const double scaled = scaled_erfc(x);
        x += (log(scaled) - x * x - log(y)) * scaled * root_pi / 2;
    }
    return x;
}

__SE_FN double inverse_erf(double y) {
    if (fabs(y) > 0.5) return copysign(inverse_erfc_tail(1 - fabs(y)), y);
    double x = y * root_pi / 2;
    for (int i = 0; i < 5; i++) x -= (erf(x) - y) * exp(x * x) * root_pi / 2;
    return x;
}

__SE_FN double inverse_erfc(double y) { return y < 0.5 ? inverse_erfc_tail(y) : inverse_erf(1 - y); }
}

// Functions that the C library lacks, worked out in double precision.
#define __SE_EXTRA(name, value)                                                             \
    __SE_FN double name(double x) { return value; }                                         \
    __SE_FN float name##f(float x) { return name<>((double)x); }                            \
    template <class T> inline __se::If<__se::same<T, float>, float> name(T x) { return name##f(x); }
__SE_EXTRA(rcbrt, 1 / cbrt(x))
__SE_EXTRA(sinpi, __se::sine_pi(x, 0))
__SE_EXTRA(cospi, __se::sine_pi(x, 1))
__SE_EXTRA(erfcx, __se::scaled_erfc(x))
__SE_EXTRA(erfinv, __se::inverse_erf(x))
__SE_EXTRA(erfcinv, __se::inverse_erfc(x))
__SE_EXTRA(normcdf, erfc(-x / __se::root_two) / 2)
__SE_EXTRA(normcdfinv, -__se::root_two * __se::inverse_erfc(2 * x))
#undef __SE_EXTRA

__SE_FN double rsqrt(double x) { return 1 / sqrt(x); }
__SE_FN float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> inline __se::If<__se::same<T, float>, float> rsqrt(T x) { return rsqrtf(x); }
__SE_FN void sincospi(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }

#define __SE_NORMS(T, f)                                                                    \
    __SE_FN void sincospi##f(T x, T* s, T* c) { *s = sinpi##f(x), *c = cospi##f(x); }       \
    __SE_FN T rhypot##f(T a, T b) { return 1 / hypot##f(a, b); }                            \
    __SE_FN T norm3d##f(T a, T b, T c) { return hypot(hypot((double)a, b), c); }            \
    __SE_FN T norm4d##f(T a, T b, T c, T d) { return hypot(hypot((double)a, b), hypot((double)c, d)); } \
    __SE_FN T rnorm3d##f(T a, T b, T c) { return 1 / norm3d##f(a, b, c); }                  \
    __SE_FN T rnorm4d##f(T a, T b, T c, T d) { return 1 / norm4d##f(a, b, c, d); }
__SE_NORMS(double, )
__SE_NORMS(float, f)
#undef __SE_NORMS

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
