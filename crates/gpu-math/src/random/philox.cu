// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. `T`, `Wide` and `DIGITS` are defined before this file.
//
// Every backend must give the same bits. So the arithmetic is only what IEEE 754 fixes: each sum of
// a product is an explicit `fma`, and no function of a math library is called.

typedef unsigned long long Long;

struct State { Long seed, subsequence, offset; };

template <class Element, int N> struct alignas(sizeof(Element) * N) Group { Element at[N]; };
typedef Group<unsigned, 4> Bits;

// The 128 bits of one counter make four numbers, or two doubles.
constexpr int COUNT = sizeof(T) == 8 ? 2 : 4;
constexpr int WIDE_DIGITS = sizeof(T) == 8 ? 53 : 24;

__device__ inline Bits philox(State state, Long index) {
    const Long counter = state.offset + index;
    unsigned a = counter, b = counter >> 32, c = state.subsequence, d = state.subsequence >> 32;
    unsigned low = state.seed, high = state.seed >> 32;
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const Long first = 0xD2511F53ull * a, second = 0xCD9E8D57ull * c;
        a = unsigned(second >> 32) ^ b ^ low, b = second;
        c = unsigned(first >> 32) ^ d ^ high, d = first;
        low += 0x9E3779B9, high += 0xBB67AE85;
    }
    return {{a, b, c, d}};
}

// A multiple of 2^-digits, from 0 up to but not 1.
template <int digits> __device__ inline Wide fraction(const Bits& bits, int i) {
    constexpr Wide unit = Wide(1) / Wide(1ull << digits);
    if constexpr (digits > 32) return Wide((Long(bits.at[2 * i + 1]) << 32 | bits.at[2 * i]) >> (64 - digits)) * unit;
    else return Wide(int(bits.at[i] >> (32 - digits))) * unit;
}

// 1 + x / 3 + x^2 / 5 + ..., from the term `n` on.
template <int n, int last> __device__ inline Wide odd_series(Wide x) {
    constexpr Wide coefficient = 1.0 / (2 * n + 1);
    if constexpr (n == last) return coefficient;
    else return fma(odd_series<n + 1, last>(x), x, coefficient);
}

__device__ constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// 1 / n! + x / (n + 2)! + x^2 / (n + 4)! + ...
template <int n, int last> __device__ inline Wide taylor(Wide x) {
    constexpr Wide coefficient = 1 / factorial(n);
    if constexpr (n >= last) return coefficient;
    else return fma(taylor<n + 2, last>(x), x, coefficient);
}

// Splits a positive number into a power of two and a rest between the roots of 1/2 and of 2.
__device__ inline float split(float x, int& exponent) {
    exponent = (__float_as_int(x) - 0x3f3504f3) >> 23;
    return __int_as_float(__float_as_int(x) - exponent * (1 << 23));
}
__device__ inline double split(double x, int& exponent) {
    exponent = (__double_as_longlong(x) - 0x3fe6a09e667f3bcdll) >> 52;
    return __longlong_as_double(__double_as_longlong(x) - exponent * (1ll << 52));
}

// The Box-Muller transform of two fractions.
__device__ inline void gaussian(Wide u, Wide v, Wide& first, Wide& second) {
    int exponent;
    const Wide rest = split(1 - u, exponent), ratio = (rest - 1) / (rest + 1);
    const Wide part = ratio * odd_series<0, WIDE_DIGITS == 53 ? 10 : 4>(ratio * ratio);
    const Wide radius = sqrt(fma(Wide(-exponent), Wide(1.3862943611198906188), Wide(-4) * part));

    // The angle is some quarter turns, and at most an eighth of a turn more or less.
    const int quarters = int(fma(v, Wide(4), Wide(0.5)));
    const Wide angle = fma(v, Wide(4), Wide(-quarters)) * Wide(1.5707963267948966192), square = -(angle * angle);
    constexpr int last = WIDE_DIGITS == 53 ? 16 : 8;
    const Wide cosine = taylor<0, last>(square), sine = angle * taylor<1, last + 1>(square);
    const Wide turned = quarters & 2 ? -radius : radius;
    first = turned * (quarters & 1 ? -sine : cosine);
    second = turned * (quarters & 1 ? cosine : sine);
}

// Fills `out` with one group for each counter.
template <class Element, int N, class Make> __device__ inline void fill(Element* out, Long len, State state, Make make) {
    for (Long i = Long(blockIdx.x) * blockDim.x + threadIdx.x; i * N < len; i += Long(gridDim.x) * blockDim.x) {
        Group<Element, N> group;
        make(philox(state, i), group.at);
        if (i * N + N <= len && Long(out) % sizeof group == 0) {
            ((Group<Element, N>*)out)[i] = group;
        } else {
#pragma unroll
            for (int j = 0; j < N; j++)
                if (i * N + j < len) out[i * N + j] = group.at[j];
        }
    }
}

extern "C" __global__ void bits(unsigned* out, Long len, const State* state, double, double) {
    fill<unsigned, 4>(out, len, *state, [](const Bits& bits, unsigned* to) {
        for (int j = 0; j < 4; j++) to[j] = bits.at[j];
    });
}

extern "C" __global__ void uniform(T* out, Long len, const State* state, double, double) {
    fill<T, COUNT>(out, len, *state, [](const Bits& bits, T* to) {
        for (int j = 0; j < COUNT; j++) to[j] = (T)fraction<DIGITS>(bits, j);
    });
}

extern "C" __global__ void normal(T* out, Long len, const State* state, double mean, double deviation) {
    const Wide shift = mean, factor = deviation;
    fill<T, COUNT>(out, len, *state, [=](const Bits& bits, T* to) {
#pragma unroll
        for (int j = 0; j < COUNT; j += 2) {
            Wide first, second;
            gaussian(fraction<WIDE_DIGITS>(bits, j), fraction<WIDE_DIGITS>(bits, j + 1), first, second);
            to[j] = (T)fma(first, factor, shift), to[j + 1] = (T)fma(second, factor, shift);
        }
    });
}

extern "C" __global__ void advance(State* state, Long counters) { state->offset += counters; }
