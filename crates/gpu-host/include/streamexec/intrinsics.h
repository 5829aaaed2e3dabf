// Loads and stores with cache hints, bit operations, and conversions with a named rounding.
#pragma once

#define __SE_LOAD(name) template <class T> inline T name(const T* at) { return *at; }
__SE_LOAD(__ldg) __SE_LOAD(__ldca) __SE_LOAD(__ldcg) __SE_LOAD(__ldcs) __SE_LOAD(__ldlu)
#undef __SE_LOAD
template <class T> inline T __ldcv(const T* at) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return *at;
}
#define __SE_STORE(name) template <class T> inline void name(T* at, __se::If<true, T> v) { *at = v; }
__SE_STORE(__stwb) __SE_STORE(__stcg) __SE_STORE(__stcs) __SE_STORE(__stwt)
#undef __SE_STORE

#ifndef __clang__
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
#endif

__SE_FN long long clock64() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    long long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}
__SE_FN long clock() { return clock64(); }

__SE_FN int __popc(unsigned x) { return __builtin_popcount(x); }
__SE_FN int __popcll(__se::u64 x) { return __builtin_popcountll(x); }
__SE_FN int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__SE_FN int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__SE_FN int __ffs(int x) { return __builtin_ffs(x); }
__SE_FN int __ffsll(long long x) { return __builtin_ffsll(x); }
__SE_FN __se::u64 __brevll(__se::u64 x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}
__SE_FN unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
__SE_FN unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const __se::u64 both = (__se::u64)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= (both >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}
__SE_FN unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return ((__se::u64)high << 32 | low) << (by < 32 ? by : 32) >> 32;
}
__SE_FN unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
    return ((__se::u64)high << 32 | low) >> (by < 32 ? by : 32);
}
__SE_FN unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return __funnelshift_lc(low, high, by % 32); }
__SE_FN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return __funnelshift_rc(low, high, by % 32); }

__SE_FN int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__SE_FN unsigned __umulhi(unsigned a, unsigned b) { return (__se::u64)a * b >> 32; }
__SE_FN long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
__SE_FN __se::u64 __umul64hi(__se::u64 a, __se::u64 b) { return (unsigned __int128)a * b >> 64; }
__SE_FN int __mul24(int a, int b) { return (long long)(int(a * 256u) >> 8) * (int(b * 256u) >> 8); }
__SE_FN unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__SE_FN int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__SE_FN int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__SE_FN unsigned __uhadd(unsigned a, unsigned b) { return ((__se::u64)a + b) >> 1; }
__SE_FN unsigned __urhadd(unsigned a, unsigned b) { return ((__se::u64)a + b + 1) >> 1; }
__SE_FN unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? (unsigned)a - b : (unsigned)b - a); }
__SE_FN unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }

__SE_FN int __dp4a(int a, int b, int sum) {
    for (int i = 0; i < 32; i += 8) sum = (unsigned)sum + (signed char)(a >> i) * (signed char)(b >> i);
    return sum;
}
__SE_FN unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int i = 0; i < 32; i += 8) sum += (a >> i & 0xff) * (b >> i & 0xff);
    return sum;
}
__SE_FN int __dp4a(char4 a, char4 b, int sum) { return __dp4a<>(__se::bits<int>(a), __se::bits<int>(b), sum); }
__SE_FN unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
    return __dp4a<>(__se::bits<unsigned>(a), __se::bits<unsigned>(b), sum);
}

// Operations on the four bytes of a word, each read as a `T`.
#define __SE_BYTES(name, T, result)                                                         \
    __SE_FN unsigned name(unsigned x, unsigned y) {                                         \
        unsigned word = 0;                                                                  \
        for (int i = 0; i < 32; i += 8) {                                                   \
            const int a = (T)(x >> i), b = (T)(y >> i);                                     \
            word |= ((result) & 0xffu) << i;                                                \
        }                                                                                   \
        return word;                                                                        \
    }
__SE_BYTES(__vadd4, unsigned char, a + b)
__SE_BYTES(__vsub4, unsigned char, a - b)
__SE_BYTES(__vaddus4, unsigned char, a + b > 255 ? 255 : a + b)
__SE_BYTES(__vsubus4, unsigned char, a < b ? 0 : a - b)
__SE_BYTES(__vaddss4, signed char, a + b > 127 ? 127 : a + b < -128 ? -128 : a + b)
__SE_BYTES(__vsubss4, signed char, a - b > 127 ? 127 : a - b < -128 ? -128 : a - b)
__SE_BYTES(__vabsdiffu4, unsigned char, a < b ? b - a : a - b)
__SE_BYTES(__vminu4, unsigned char, a < b ? a : b)
__SE_BYTES(__vmaxu4, unsigned char, a > b ? a : b)
__SE_BYTES(__vcmpeq4, unsigned char, -(a == b))
__SE_BYTES(__vcmpne4, unsigned char, -(a != b))
#undef __SE_BYTES

__SE_FN int __float_as_int(float x) { return __se::bits<int>(x); }
__SE_FN unsigned __float_as_uint(float x) { return __se::bits<unsigned>(x); }
__SE_FN float __int_as_float(int x) { return __se::bits<float>(x); }
__SE_FN float __uint_as_float(unsigned x) { return __se::bits<float>(x); }
__SE_FN long long __double_as_longlong(double x) { return __se::bits<long long>(x); }
__SE_FN double __longlong_as_double(long long x) { return __se::bits<double>(x); }
__SE_FN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__SE_FN int __double2loint(double x) { return __double_as_longlong(x); }
__SE_FN double __hiloint2double(int high, int low) {
    return __se::bits<double>((__se::u64)high << 32 | (unsigned)low);
}

namespace __se {
enum Rounding { NEAREST, ZERO, DOWN, UP };

// Rounds to an integer type. What does not fit is clamped. NaN gives 0 from a float to 32 bits or
// fewer, and otherwise the top bit alone, as on a GPU.
template <class To, class From> inline To to_integer(From from, Rounding how) {
    constexpr bool is_signed = To(-1) < 0;
    constexpr To top = To(1ull << (8 * sizeof(To) - 1));
    constexpr To least = is_signed ? top : 0, most = ~least;
    if (from != from) return sizeof(To) < 8 && sizeof(From) < 8 ? 0 : top;
    const double x = how == NEAREST ? __builtin_rint(from)
                     : how == ZERO  ? from
                     : how == DOWN  ? __builtin_floor(from)
                                    : __builtin_ceil(from);
    return x <= (double)least ? least : x >= (double)most ? most : (To)x;
}

// Which way to step from `nearest`, given on which side of it the exact value lies.
template <class T> inline int correction(T nearest, bool exact_is_less, bool exact_is_more, Rounding how) {
    if (how == ZERO) how = nearest > 0 ? DOWN : nearest < 0 ? UP : NEAREST;
    return how == DOWN ? -int(exact_is_less) : how == UP ? exact_is_more : 0;
}

template <class To, class From> inline To to_float(From from, Rounding how) {
    const To nearest = (To)from;
    if (how == NEAREST) return nearest;
    // A long double holds every 64-bit integer.
    const long double exact = from;
    const int step = correction(nearest, exact < nearest, exact > nearest, how);
    if (step == 0) return nearest;
    if constexpr (sizeof(To) == 4) return __builtin_nextafterf(nearest, step * __builtin_inff());
    else return __builtin_nextafter(nearest, step * __builtin_inf());
}

// Keeps a product and a sum from being fused into one operation.
template <class T> inline T rounded(T x) {
#ifdef __x86_64__
    __asm__("" : "+x"(x));
#else
    __asm__("" : "+w"(x));
#endif
    return x;
}
}

#define __SE_CONVERT(To, name, From, how)                                                   \
    __SE_FN To name##_rn(From __x) { return how(__x, __se::NEAREST); }                      \
    __SE_FN To name##_rz(From __x) { return how(__x, __se::ZERO); }                         \
    __SE_FN To name##_rd(From __x) { return how(__x, __se::DOWN); }                         \
    __SE_FN To name##_ru(From __x) { return how(__x, __se::UP); }
#define __SE_BOTH_WAYS(I, name)                                                             \
    __SE_CONVERT(I, __float2##name, float, __se::to_integer<I>)                             \
    __SE_CONVERT(I, __double2##name, double, __se::to_integer<I>)                           \
    __SE_CONVERT(float, __##name##2float, I, __se::to_float<float>)                         \
    __SE_CONVERT(double, __##name##2double, I, __se::to_float<double>)
__SE_BOTH_WAYS(int, int)
__SE_BOTH_WAYS(unsigned, uint)
__SE_BOTH_WAYS(long long, ll)
__SE_BOTH_WAYS(unsigned long long, ull)
__SE_CONVERT(float, __double2float, double, __se::to_float<float>)
#undef __SE_BOTH_WAYS

#define __SE_NEAREST(T, p, f)                                                               \
    __SE_FN T p##add_rn(T a, T b) { return __se::rounded(a) + __se::rounded(b); }           \
    __SE_FN T p##sub_rn(T a, T b) { return __se::rounded(a) - __se::rounded(b); }           \
    __SE_FN T p##mul_rn(T a, T b) { return __se::rounded(a * b); }                          \
    __SE_FN T p##div_rn(T a, T b) { return a / __se::rounded(b); }                          \
    __SE_FN T p##rcp_rn(T a) { return 1 / a; }                                              \
    __SE_FN T p##sqrt_rn(T a) { return __builtin_sqrt##f(a); }                              \
    __SE_FN T __fma##f##_rn(T a, T b, T c) { return __builtin_fma##f(a, b, c); }
__SE_NEAREST(float, __f, f)
__SE_NEAREST(double, __d, )
#undef __SE_NEAREST
__SE_FN float __frsqrt_rn(float x) { return 1 / __builtin_sqrt(x); }
__SE_FN float __saturatef(float x) { return x >= 1 ? 1 : x > 0 ? x : 0; }
