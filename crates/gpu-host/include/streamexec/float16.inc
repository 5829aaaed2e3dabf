// A 16-bit type, its pair and their functions. The including header defines:
//   __SE_H, __SE_H2   the two types
//   __SE_FORMAT       the conversions to and from float
//   __SE_N(a, b)      the name `a`, the format's word, `b`
//   __SE_RAW, __SE_RAW2
// A float has over twice the precision, so arithmetic through it is correctly rounded.

struct __SE_RAW { unsigned short x; };
struct alignas(4) __SE_RAW2 { unsigned short x, y; };

#define __SE_NUMBERS(each)                                                                  \
    each(double) each(short) each(unsigned short) each(int) each(unsigned) each(long)       \
    each(unsigned long) each(long long) each(unsigned long long)

struct __SE_H {
    unsigned short __x;

    __SE_H() = default;
    constexpr __SE_H(__SE_RAW __raw) : __x(__raw.x) {}
    constexpr operator __SE_RAW() const { return {__x}; }
    __SE_H(float __v) : __x(__SE_FORMAT::__narrow(__v)) {}
    operator float() const { return __SE_FORMAT::__widen(__x); }
#define __SE_FROM(_Tp) __SE_H(_Tp __v) : __SE_H(__se::__to_odd(__v)) {}
    __SE_NUMBERS(__SE_FROM)
#undef __SE_FROM
    // From the other 16-bit type.
    template <class _Tp, class = decltype(_Tp::__x), class = __se::If<!__se::same<_Tp, __SE_H>, void>>
    explicit __SE_H(_Tp __v) : __SE_H((float)__v) {}
};
#undef __SE_NUMBERS

struct alignas(4) __SE_H2 {
    __SE_H x, y;

    __SE_H2() = default;
    constexpr __SE_H2(__SE_H __a, __SE_H __b) : x(__a), y(__b) {}
    constexpr __SE_H2(__SE_RAW2 __raw) : x(__SE_RAW{__raw.x}), y(__SE_RAW{__raw.y}) {}
    constexpr operator __SE_RAW2() const { return {x.__x, y.__x}; }
};

__SE_FN __SE_H __SE_N(__float2, )(float __a) { return __a; }
__SE_FN __SE_H __SE_N(__double2, )(double __a) { return __a; }
__SE_FN float __SE_N(__, 2float)(__SE_H __a) { return __a; }
__SE_FN __SE_H __SE_N(__ushort_as_, )(unsigned short __a) { return __SE_RAW{__a}; }
__SE_FN __SE_H __SE_N(__short_as_, )(short __a) { return __SE_RAW{(unsigned short)__a}; }
__SE_FN unsigned short __SE_N(__, _as_ushort)(__SE_H __a) { return __a.__x; }
__SE_FN short __SE_N(__, _as_short)(__SE_H __a) { return __a.__x; }

#define __SE_ROUNDINGS(each, ...)                                                           \
    each(_rn, 0, __VA_ARGS__) each(_rz, 1, __VA_ARGS__) each(_rd, 2, __VA_ARGS__) each(_ru, 3, __VA_ARGS__)
#define __SE_FROM(suffix, how, _Tp, name)                                                   \
    __SE_FN __SE_H __SE_N(name, suffix)(_Tp __a) {                                          \
        return __SE_RAW{__se::__narrowed<__SE_FORMAT>(__a, __se::Rounding(how))};           \
    }
#define __SE_TO(suffix, how, _Tp, name)                                                     \
    __SE_FN _Tp __SE_N(__, name##suffix)(__SE_H __a) {                                      \
        return __se::to_integer<_Tp>((float)__a, __se::Rounding(how));                      \
    }
#define __SE_INTEGER(_Tp, from, to) __SE_ROUNDINGS(__SE_FROM, _Tp, from) __SE_ROUNDINGS(__SE_TO, _Tp, to)
__SE_ROUNDINGS(__SE_FROM, float, __float2)
__SE_INTEGER(short, __short2, 2short)
__SE_INTEGER(unsigned short, __ushort2, 2ushort)
__SE_INTEGER(int, __int2, 2int)
__SE_INTEGER(unsigned, __uint2, 2uint)
__SE_INTEGER(long long, __ll2, 2ll)
__SE_INTEGER(unsigned long long, __ull2, 2ull)
#undef __SE_ROUNDINGS
#undef __SE_FROM
#undef __SE_TO
#undef __SE_INTEGER

__SE_FN __SE_H2 __SE_N(make_, 2)(__SE_H __a, __SE_H __b) { return {__a, __b}; }
__SE_FN __SE_H2 __SE_N(__halves2, 2)(__SE_H __a, __SE_H __b) { return {__a, __b}; }
__SE_FN __SE_H2 __SE_N(__float2, 2_rn)(float __a) { return {__a, __a}; }
__SE_FN __SE_H2 __SE_N(__floats2, 2_rn)(float __a, float __b) { return {__a, __b}; }
__SE_FN __SE_H2 __SE_N(__float22, 2_rn)(float2 __a) { return {__a.x, __a.y}; }
__SE_FN float2 __SE_N(__, 22float2)(__SE_H2 __a) { return {__a.x, __a.y}; }
__SE_FN __SE_H __SE_N(__low2, )(__SE_H2 __a) { return __a.x; }
__SE_FN __SE_H __SE_N(__high2, )(__SE_H2 __a) { return __a.y; }
__SE_FN __SE_H2 __SE_N(__low2, 2)(__SE_H2 __a) { return {__a.x, __a.x}; }
__SE_FN __SE_H2 __SE_N(__high2, 2)(__SE_H2 __a) { return {__a.y, __a.y}; }
__SE_FN __SE_H2 __SE_N(__lows2, 2)(__SE_H2 __a, __SE_H2 __b) { return {__a.x, __b.x}; }
__SE_FN __SE_H2 __SE_N(__highs2, 2)(__SE_H2 __a, __SE_H2 __b) { return {__a.y, __b.y}; }
__SE_FN __SE_H2 __lowhigh2highlow(__SE_H2 __a) { return {__a.y, __a.x}; }
__SE_FN float __low2float(__SE_H2 __a) { return __a.x; }
__SE_FN float __high2float(__SE_H2 __a) { return __a.y; }

#define __SE_BINARY(name, pair, value)                                                      \
    __SE_FN __SE_H name(__SE_H __l, __SE_H __r) {                                           \
        const float __a = __l, __b = __r;                                                   \
        return value;                                                                       \
    }                                                                                       \
    __SE_FN __SE_H2 pair(__SE_H2 __a, __SE_H2 __b) { return {name(__a.x, __b.x), name(__a.y, __b.y)}; }
#define __SE_ARITHMETIC(name, op)                                                           \
    __SE_BINARY(name, name##2, __a op __b)                                                  \
    __SE_BINARY(name##_rn, name##2_rn, __a op __b)                                          \
    __SE_BINARY(name##_sat, name##2_sat, __saturatef(__a op __b))                           \
    __SE_FN __SE_H operator op(const __SE_H& __a, const __SE_H& __b) { return name(__a, __b); }       \
    __SE_FN __SE_H2 operator op(const __SE_H2& __a, const __SE_H2& __b) { return name##2(__a, __b); } \
    __SE_FN __SE_H& operator op##=(__SE_H& __a, const __SE_H& __b) { return __a = name(__a, __b); }   \
    __SE_FN __SE_H2& operator op##=(__SE_H2& __a, const __SE_H2& __b) { return __a = name##2(__a, __b); }
__SE_ARITHMETIC(__hadd, +)
__SE_ARITHMETIC(__hsub, -)
__SE_ARITHMETIC(__hmul, *)
__SE_ARITHMETIC(__hdiv, /)
__SE_FN __SE_H2 __h2div(__SE_H2 __a, __SE_H2 __b) { return __hdiv2(__a, __b); }
// Negative zero is the lesser of the two zeros.
__SE_BINARY(__hmin, __hmin2, __b < __a || __a != __a || (__a == __b && __r.__x >> 15) ? __b : __a)
__SE_BINARY(__hmax, __hmax2, __b > __a || __a != __a || (__a == __b && __l.__x >> 15) ? __b : __a)
__SE_BINARY(__hmin_nan, __hmin2_nan, __a != __a || __b != __b ? __a + __b : (float)__hmin(__l, __r))
__SE_BINARY(__hmax_nan, __hmax2_nan, __a != __a || __b != __b ? __a + __b : (float)__hmax(__l, __r))
#undef __SE_BINARY
#undef __SE_ARITHMETIC

#define __SE_FUSED(suffix, value)                                                           \
    __SE_FN __SE_H __hfma##suffix(__SE_H __a, __SE_H __b, __SE_H __c) {                     \
        const float __v = __se::__to_odd((double)(float)__a * (float)__b + (float)__c);     \
        return value;                                                                       \
    }                                                                                       \
    __SE_FN __SE_H2 __hfma2##suffix(__SE_H2 __a, __SE_H2 __b, __SE_H2 __c) {                \
        return {__hfma##suffix(__a.x, __b.x, __c.x), __hfma##suffix(__a.y, __b.y, __c.y)};  \
    }
__SE_FUSED(, __v)
__SE_FUSED(_sat, __saturatef(__v))
__SE_FUSED(_relu, __v < 0 ? 0 : __v)
#undef __SE_FUSED

#define __SE_UNARY(name, pair, value)                                                       \
    __SE_FN __SE_H name(__SE_H __h) {                                                       \
        const float __a = __h;                                                              \
        return value;                                                                       \
    }                                                                                       \
    __SE_FN __SE_H2 pair(__SE_H2 __a) { return {name(__a.x), name(__a.y)}; }
#define __SE_MATH(name) __SE_UNARY(h##name, h2##name, name##f(__a))
__SE_MATH(ceil) __SE_MATH(cos) __SE_MATH(exp) __SE_MATH(exp10) __SE_MATH(exp2) __SE_MATH(floor)
__SE_MATH(log) __SE_MATH(log10) __SE_MATH(log2) __SE_MATH(rint) __SE_MATH(rsqrt) __SE_MATH(sin)
__SE_MATH(sqrt) __SE_MATH(tanh) __SE_MATH(trunc)
__SE_UNARY(hrcp, h2rcp, 1 / __a)
__SE_UNARY(__habs, __habs2, __builtin_fabsf(__a))
__SE_UNARY(__hneg, __hneg2, -__a)
__SE_FN bool __hisnan(__SE_H __a) { return __builtin_isnan((float)__a); }
__SE_FN int __hisinf(__SE_H __a) { return __builtin_isinf((float)__a) ? (__a.__x >> 15 ? -1 : 1) : 0; }
__SE_FN __SE_H2 __hisnan2(__SE_H2 __a) { return {(float)__hisnan(__a.x), (float)__hisnan(__a.y)}; }
#undef __SE_UNARY
#undef __SE_MATH

__SE_FN __SE_H operator+(const __SE_H& __a) { return __a; }
__SE_FN __SE_H operator-(const __SE_H& __a) { return __hneg(__a); }
__SE_FN __SE_H2 operator+(const __SE_H2& __a) { return __a; }
__SE_FN __SE_H2 operator-(const __SE_H2& __a) { return __hneg2(__a); }
__SE_FN __SE_H& operator++(__SE_H& __a) { return __a += __SE_H(1); }
__SE_FN __SE_H& operator--(__SE_H& __a) { return __a -= __SE_H(1); }
__SE_FN __SE_H operator++(__SE_H& __a, int) { const __SE_H __old = __a; return ++__a, __old; }
__SE_FN __SE_H operator--(__SE_H& __a, int) { const __SE_H __old = __a; return --__a, __old; }

#define __SE_TEST(name, value)                                                              \
    __SE_FN bool __h##name(__SE_H __l, __SE_H __r) {                                        \
        const float __a = __l, __b = __r;                                                   \
        return value;                                                                       \
    }                                                                                       \
    __SE_FN __SE_H2 __h##name##2(__SE_H2 __a, __SE_H2 __b) {                                \
        return {(float)__h##name(__a.x, __b.x), (float)__h##name(__a.y, __b.y)};            \
    }                                                                                       \
    __SE_FN unsigned __h##name##2_mask(__SE_H2 __a, __SE_H2 __b) {                          \
        return __h##name(__a.x, __b.x) * 0xffffu | __h##name(__a.y, __b.y) * 0xffff0000u;   \
    }                                                                                       \
    __SE_FN bool __hb##name##2(__SE_H2 __a, __SE_H2 __b) {                                  \
        return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y);                          \
    }
#define __SE_COMPARE(name, unordered, both, op)                                             \
    __SE_TEST(name, !__builtin_isunordered(__a, __b) && __a op __b)                         \
    __SE_TEST(unordered, __builtin_isunordered(__a, __b) || __a op __b)                     \
    __SE_FN bool operator op(const __SE_H& __a, const __SE_H& __b) { return (float)__a op (float)__b; } \
    __SE_FN bool operator op(const __SE_H2& __a, const __SE_H2& __b) { return both(__a, __b); }
__SE_COMPARE(eq, equ, __hbeq2, ==)
__SE_COMPARE(ne, neu, __hbneu2, !=)
__SE_COMPARE(lt, ltu, __hblt2, <)
__SE_COMPARE(le, leu, __hble2, <=)
__SE_COMPARE(gt, gtu, __hbgt2, >)
__SE_COMPARE(ge, geu, __hbge2, >=)
#undef __SE_TEST
#undef __SE_COMPARE

__SE_ATOMIC_LOOP(__SE_H, atomicAdd, __hadd(__old, __v))
__SE_ATOMIC_LOOP(__SE_H2, atomicAdd, __hadd2(__old, __v))

#undef __SE_H
#undef __SE_H2
#undef __SE_RAW
#undef __SE_RAW2
#undef __SE_FORMAT
#undef __SE_N
