// The common single-precision functions, inline and with no calls, so that a block's thread loop
// vectorises through them. Each is within the error that CUDA documents for it.
//
// The polynomials are minimax fits of the function and range that their comments name. They need fused
// multiply-add, so a processor without it keeps the C library's functions.
#pragma once

#if defined(__FMA__) || defined(__aarch64__)
#define __SE_MATH template <class = void> inline __attribute__((always_inline))

namespace __se::math {
constexpr float infinity = __builtin_inff(), not_a_number = __builtin_nanf("");
constexpr double ln_2 = 0.69314718055994530942, log2_e = 1.44269504088896340736;

// The coefficients go from the lowest power up.
template <class T, class... Rest> __attribute__((always_inline)) inline T polynomial(T x, T first, Rest... rest) {
    if constexpr (sizeof...(Rest) == 0) return first;
    else if constexpr (sizeof(T) == 4) return __builtin_fmaf(polynomial<T>(x, rest...), x, first);
    else return __builtin_fma(polynomial<T>(x, rest...), x, first);
}

// A NaN stays one.
template <class T> __attribute__((always_inline)) inline T clamp(T x, T low, T high) {
    const T raised = low > x ? low : x;
    return high < raised ? high : raised;
}

// The integer that a float below 2^22 is, and some integer for a NaN.
__SE_MATH int whole(float n) { return __builtin_bit_cast(unsigned, n + 0x1.8p23f) - 0x4b400000; }

// e^r, for |r| up to ln(2) / 2.
__SE_MATH float exp_near_zero(float r) {
    return polynomial(r, 1.f, 1.f, 0.49999994f, 0.166665196f, 0.0416682363f, 0.0083688274f, 0.00138235779f);
}

// x * 2^n in two steps, so that it overflows and underflows as it should. A result that is sure to be
// zero comes with no underflow, which some processors take long over.
__SE_MATH float scale(float x, float n) {
    const int all = whole(n), half = all >> 1;
    const float first = __builtin_bit_cast(float, (unsigned)(half + 127) << 23);
    const float second = __builtin_bit_cast(float, all < -151 ? 0 : (unsigned)(all - half + 127) << 23);
    return x * first * second;
}

__SE_MATH float exp(float x) {
    x = clamp(x, -106.f, 89.f);
    const float n = __builtin_rintf(x * (float)log2_e);
    return scale(exp_near_zero(__builtin_fmaf(n, 0x1.05c61p-29f, __builtin_fmaf(n, -0x1.62e43p-1f, x))), n);
}

// The same, for a result that is known to be a normal number.
__SE_MATH float normal_exp(float x) {
    const float n = __builtin_rintf(x * (float)log2_e);
    const float r = __builtin_fmaf(n, 0x1.05c61p-29f, __builtin_fmaf(n, -0x1.62e43p-1f, x));
    return exp_near_zero(r) * __builtin_bit_cast(float, (unsigned)(whole(n) + 127) << 23);
}

__SE_MATH float exp2(float x) {
    x = clamp(x, -153.f, 129.f);
    const float n = __builtin_rintf(x);
    return scale(exp_near_zero((x - n) * (float)ln_2), n);
}

// What a logarithm is for an argument that is not a positive, finite number.
__SE_MATH float or_special_log(float x, float usual) {
    return x > 0 ? (x < infinity ? usual : x) : (x == 0 ? -infinity : not_a_number);
}

__SE_MATH float log(float x) {
    const bool is_subnormal = x < 0x1p-126f;
    const unsigned word = __builtin_bit_cast(unsigned, x * (is_subnormal ? 0x1p23f : 1.f));
    const int exponent = (int)(word - 0x3f3504f3) >> 23;
    // x is (1 + f) * 2^exponent, with 1 + f between the square roots of 1/2 and of 2.
    const float f = __builtin_bit_cast(float, word - ((unsigned)exponent << 23)) - 1;
    const float n = (float)exponent - (is_subnormal ? 23.f : 0.f);
    // (log(1 + f) - f) / f^2
    const float rest = polynomial(f, -0.499999881f, 0.333333254f, -0.250016004f, 0.200019985f, -0.166087508f,
                                  0.141812369f, -0.132448912f, 0.129085943f, -0.07622426f);
    const float low = __builtin_fmaf(rest * f, f, n * -0x1.05c61p-29f) + f;
    return or_special_log(x, __builtin_fmaf(n, 0x1.62e43p-1f, low));
}

// The rarer functions are worked out in double precision, from Taylor series that are good for 36 bits.
struct Power {
    double scale, rest;  // The value is scale * (1 + rest).
    __attribute__((always_inline)) double value() const { return __builtin_fma(scale, rest, scale); }
    __attribute__((always_inline)) double less_one() const { return __builtin_fma(scale, rest, scale - 1); }
};

__SE_MATH Power wide_exp2(double x) {
    x = clamp(x, -300.0, 300.0);
    const double n = __builtin_rint(x), r = (x - n) * ln_2;
    const double series = polynomial(r, 1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880);
    return {__builtin_bit_cast(double, __builtin_bit_cast(u64, n + (0x1p52 + 1023)) << 52), r * series};
}

// For a positive, finite number.
__SE_MATH double wide_log2(double x) {
    const u64 word = __builtin_bit_cast(u64, x), biased = (word + 0x00095f6200000000) >> 52;
    const double m = __builtin_bit_cast(double, word - ((biased - 1023) << 52)), s = (m - 1) / (m + 1);
    const double series = polynomial(s * s, 1., 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13);
    return __builtin_fma(s * (2 * log2_e), series, (int)biased - 1023);
}

__SE_MATH float exp10(float x) { return wide_exp2(x * 3.32192809488736234787).value(); }
__SE_MATH float expm1(float x) { return __builtin_copysignf(wide_exp2(x * log2_e).less_one(), x); }
__SE_MATH float log2(float x) { return or_special_log(x, wide_log2(x)); }
__SE_MATH float log10(float x) { return or_special_log(x, wide_log2(x) * 0.30102999566398119521); }

__SE_MATH float log1p(float x) {
    const float usual = or_special_log(1 + x, wide_log2(1.0 + x) * ln_2);
    return __builtin_fabsf(x) < 0x1p-25f ? x : usual;
}

__SE_MATH float sinh(float x) {
    const double rise = wide_exp2(__builtin_fabsf(x) * log2_e).less_one();
    return __builtin_copysignf((rise + rise / (rise + 1)) / 2, x);
}

__SE_MATH float cosh(float x) {
    const double e = wide_exp2(x * log2_e).value();
    return (e + 1 / e) / 2;
}

__SE_MATH float pow(float x, float y) {
    if (__builtin_constant_p(y) && (y == 1 || y == 2)) return y == 1 ? x : x * x;
    if (__builtin_constant_p(y) && y == 3) return (double)x * x * x;
    const float size = __builtin_fabsf(x), edge = size == 0 ? -infinity : size;
    const double logarithm = (size > 0) & (size < infinity) ? wide_log2(size) : (double)edge;
    const float power = wide_exp2((size == 1) & (y == y) ? 0 : y * logarithm).value();
    const bool is_whole = __builtin_rintf(y) == y, is_odd = is_whole & (__builtin_rintf(y / 2) != y / 2);
    const float with_sign = is_odd ? __builtin_copysignf(power, x) : power;
    const float real = (x < 0) & (x > -infinity) & !is_whole ? not_a_number : with_sign;
    return (x == 1) | (y == 0) ? 1 : real;
}

__SE_MATH float tanh(float x) {
    const float size = __builtin_fabsf(x), square = x * x;
    // (tanh(x) / x - 1) / x^2, in x^2 up to 0.49
    const float rest = polynomial(square, -0.333333254f, 0.133330032f, -0.0539227165f, 0.0215780437f,
                                  -0.00789600983f, 0.0019043152f);
    const float far = 1 - 2 / (normal_exp(2 * (10 < size ? 10 : size)) + 1);
    return __builtin_copysignf(size < 0.7f ? __builtin_fmaf(rest * square, size, size) : far, x);
}

__SE_MATH float erf(float x) {
    const float size = 4 < __builtin_fabsf(x) ? 4 : __builtin_fabsf(x);
    // erf(x) / x - 1, in x^2 up to 1
    const float near = polynomial(size * size, 0.128379166f, -0.376126289f, 0.112836182f, -0.026855126f,
                                  0.00519073382f, -0.000803076196f, 7.92037463e-05f);
    // log(erfc(x)) / x + 1, from 1 to 4
    const float far = polynomial(size, -0.128697187f, -0.634958148f, -0.106549419f, 0.02402585f, -0.003764858f,
                                 0.000352390634f, -1.41407245e-05f);
    const float tail = normal_exp(__builtin_fmaf(far, size, -size));
    return __builtin_copysignf(size < 1 ? __builtin_fmaf(near, size, size) : 1 - tail, x);
}

// An angle, as a number of quarter turns and the rest, which is at most an eighth of a turn.
struct Angle {
    int quarters;
    float rest;
};

__SE_MATH double fraction(double x) { return x - __builtin_rint(x); }

__SE_MATH Angle reduce(float x) {
    if (__builtin_expect(__builtin_fabsf(x) < 0x1p15f, 1)) {
        const float n = __builtin_rintf(x * 0.636619772f), coarse = __builtin_fmaf(n, -0x1.921fb6p0f, x);
        return {whole(n), __builtin_fmaf(n, 0x1.ee59dap-50f, __builtin_fmaf(n, 0x1.777a5cp-25f, coarse))};
    }
    // The constants are 1 / 2pi in parts of 29 bits, so each product is exact, and so is its fraction.
    const double wide = x, a = fraction(wide * 0x1.45f306dp-3), b = fraction(wide * 0x1.9391054p-32);
    const double c = fraction(wide * 0x1.4fe13abp-61), d = fraction(wide * 0x1.d1f534dp-90);
    const double e = fraction(wide * 0x1.b81b6c5p-119), n = __builtin_rint(4 * (a + b + c + d + e));
    const double turns = a - n / 4 + b + c + d + e + wide * 0x1.5993c439041fep-150;
    return {whole(n), (float)(turns * 6.28318530717958647693)};
}

// sin(x + quarters * pi / 2)
__SE_MATH float sine(Angle x, int quarters) {
    const float r = x.rest, square = r * r;
    // (sin(r) / r - 1) / r^2 and cos(r), in r^2 up to 0.63
    const float odd = __builtin_fmaf(polynomial(square, -0.166666538f, 0.00833210815f, -0.000195082073f) * square, r, r);
    const float even = polynomial(square, 1.f, -0.5f, 0.0416666456f, -0.00138873013f, 2.44306648e-05f);
    const unsigned quadrant = (unsigned)x.quarters + quarters;
    return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, quadrant & 1 ? even : odd) ^ (quadrant & 2) << 30);
}

__SE_MATH float sin(float x) { return x == 0 ? x : sine(reduce(x), 0); }
__SE_MATH float cos(float x) { return sine(reduce(x), 1); }
__SE_MATH float tan(float x) { return sin(x) / cos(x); }

__SE_MATH float atan2(float y, float x) {
    const float across = __builtin_fabsf(x), up = __builtin_fabsf(y);
    const bool is_steep = up > across;
    const float ratio = (is_steep ? across : up) / (is_steep ? up : across);
    const float t = up == across ? (up == 0 ? 0.f : 1.f) : ratio, square = t * t;
    // (atan(t) / t - 1) / t^2, in t^2 up to 1
    const float rest = polynomial(square, -0.333333015f, 0.199986309f, -0.142651752f, 0.1095725f, -0.0841859058f,
                                  0.0582207516f, -0.0314427726f, 0.011057849f, -0.00182580296f);
    const float flat = __builtin_fmaf(rest * square, t, t);
    const float acute = is_steep ? 0x1.921fb6p0f - (flat + 0x1.777a5cp-25f) : flat;
    return __builtin_copysignf(__builtin_bit_cast(int, x) < 0 ? 0x1.921fb6p1f - (acute + 0x1.777a5cp-24f) : acute, y);
}

__SE_MATH float atan(float x) { return atan2(x, 1); }
__SE_MATH float round(float x) { return __builtin_truncf(x + __builtin_copysignf(0.49999997f, x)); }
}
#undef __SE_MATH

// These are used only for inlining. A pointer to one is to the C library's, and a source may have its own.
#define __SE_LIBRARY extern "C" inline __attribute__((gnu_inline, always_inline))
#define __SE_UNARY(name) __SE_LIBRARY float name##f(float x) noexcept { return __se::math::name(x); }
__SE_UNARY(exp) __SE_UNARY(exp2) __SE_UNARY(exp10) __SE_UNARY(expm1)
__SE_UNARY(log) __SE_UNARY(log2) __SE_UNARY(log10) __SE_UNARY(log1p)
__SE_UNARY(sin) __SE_UNARY(cos) __SE_UNARY(tan) __SE_UNARY(atan)
__SE_UNARY(sinh) __SE_UNARY(cosh) __SE_UNARY(tanh) __SE_UNARY(erf) __SE_UNARY(round)
__SE_LIBRARY float powf(float x, float y) noexcept { return __se::math::pow(x, y); }
__SE_LIBRARY float atan2f(float y, float x) noexcept { return __se::math::atan2(y, x); }
__SE_LIBRARY void sincosf(float x, float* s, float* c) noexcept { *s = sinf(x), *c = cosf(x); }
#undef __SE_UNARY
#undef __SE_LIBRARY
#endif
