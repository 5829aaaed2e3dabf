// The functions that CUDA adds to the C library. They are worked out in more than the precision of
// their results.
#pragma once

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
        const double square = __dmul_rn(x, x);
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
    return copysign(x, y);
}

__SE_FN double inverse_erfc(double y) {
    return y < 0.5 ? inverse_erfc_tail(y) : inverse_erf(1 - y);
}

// The modified Bessel function of order 0 or 1, by its power series, whose terms are all positive.
__SE_FN double bessel_i(int order, double x) {
    if (fabs(x) > 720) return (order ? x : fabs(x)) * __builtin_inf();
    long double term = order ? x / 2.0L : 1, sum = term;
    for (int k = 1; term / sum > 1e-20; k++) sum += term *= (long double)x * x / (4 * k * (k + order));
    return x != x ? x : sum;
}

// The length of a vector, in a type whose range holds the squares. An infinity wins over a NaN.
template <class Wide, class T> inline Wide length(int count, const T* values) {
    Wide sum = 0;
    bool is_infinite = false;
    for (int i = 0; i < count; i++) sum += (Wide)values[i] * values[i], is_infinite |= __builtin_isinf(values[i]) != 0;
    if (is_infinite) return __builtin_inf();
    if constexpr (same<Wide, double>) return __builtin_sqrt(sum);
    else return __builtin_sqrtl(sum);
}
}

#define __SE_EXTRA(name, value)                                                             \
    __SE_FN double name(double x) { return value; }                                         \
    __SE_FN float name##f(float x) { return name<>((double)x); }                            \
    template <class T> inline __se::If<__se::same<T, float>, float> name(T x) { return name##f(x); }
__SE_EXTRA(rcbrt, 1 / __builtin_cbrtl(x))
__SE_EXTRA(sinpi, __se::sine_pi(x, 0))
__SE_EXTRA(cospi, __se::sine_pi(x, 1))
__SE_EXTRA(erfcx, __se::scaled_erfc(x))
__SE_EXTRA(erfinv, __se::inverse_erf(x))
__SE_EXTRA(erfcinv, __se::inverse_erfc(x))
__SE_EXTRA(normcdf, __builtin_erfcl(x * -0.70710678118654752440L) / 2)
__SE_EXTRA(normcdfinv, 0 - __se::root_two * __se::inverse_erfc(2 * x))
__SE_EXTRA(cyl_bessel_i0, __se::bessel_i(0, x))
__SE_EXTRA(cyl_bessel_i1, __se::bessel_i(1, x))
#undef __SE_EXTRA

__SE_FN double rsqrt(double x) { return 1 / sqrt(x); }
__SE_FN float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> inline __se::If<__se::same<T, float>, float> rsqrt(T x) { return rsqrtf(x); }
__SE_FN void sincospi(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }

#define __SE_LENGTH(T, Wide, count, ...) \
    const T all[] = {__VA_ARGS__};       \
    const Wide length = __se::length<Wide>(count, all);
#define __SE_NORMS(T, Wide, f)                                                              \
    __SE_FN void sincospi##f(T x, T* s, T* c) { *s = sinpi##f(x), *c = cospi##f(x); }       \
    __SE_FN T rhypot##f(T a, T b) { __SE_LENGTH(T, Wide, 2, a, b) return 1 / length; }      \
    __SE_FN T norm3d##f(T a, T b, T c) { __SE_LENGTH(T, Wide, 3, a, b, c) return length; }  \
    __SE_FN T rnorm3d##f(T a, T b, T c) { __SE_LENGTH(T, Wide, 3, a, b, c) return 1 / length; } \
    __SE_FN T norm4d##f(T a, T b, T c, T d) { __SE_LENGTH(T, Wide, 4, a, b, c, d) return length; } \
    __SE_FN T rnorm4d##f(T a, T b, T c, T d) { __SE_LENGTH(T, Wide, 4, a, b, c, d) return 1 / length; } \
    __SE_FN T norm##f(int count, const T* values) { return __se::length<Wide>(count, values); } \
    __SE_FN T rnorm##f(int count, const T* values) { return 1 / __se::length<Wide>(count, values); }
__SE_NORMS(double, long double, )
__SE_NORMS(float, double, f)
#undef __SE_NORMS
#undef __SE_LENGTH
