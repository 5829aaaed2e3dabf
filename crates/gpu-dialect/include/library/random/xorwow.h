// Marsaglia's XORWOW generator, with cuRAND's seeding and subsequences of 2^67 numbers.
#pragma once
#include <streamexec/lanes.h>

// The layout is cuRAND's, since host code allocates arrays of these.
typedef struct curandStateXORWOW {
    unsigned d, v[5];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
} curandStateXORWOW_t, curandState, curandState_t;

namespace __streamexec {

// 160 bits: the shift register, or a polynomial over GF(2) with its lowest term first.
struct Bits160 {
    unsigned __words[5];

    __SE_DEVICE void __add_if(bool __wanted, const Bits160& __other) {
#pragma unroll
        for (int __n = 0; __n < 5; __n++) __words[__n] ^= __other.__words[__n] & -unsigned(__wanted);
    }

    __SE_DEVICE void __step_register() {
        const unsigned __oldest = __words[0] ^ __words[0] >> 2, __newest = __words[4];
        *this = {{__words[1], __words[2], __words[3], __newest, __newest ^ __newest << 4 ^ __oldest ^ __oldest << 1}};
    }

    // Multiplies by x, modulo the characteristic polynomial of the register's step.
    __SE_DEVICE void __step_polynomial() {
        const bool __overflows = __words[4] >> 31;
#pragma unroll
        for (int __n = 4; __n > 0; __n--) __words[__n] = __words[__n] << 1 | __words[__n - 1] >> 31;
        __words[0] <<= 1;
        __add_if(__overflows, {{0x00060001, 0x08610030, 0x00062121, 0x0f3c0035, 0x00000f0e}});
    }
};

// Applies `__polynomial` to `__value`, taking one step of the register or one factor x as its variable.
template <bool _IsRegister> __SE_DEVICE Bits160 evaluate(Bits160 __polynomial, Bits160 __value) {
    Bits160 __sum{};
#pragma unroll
    for (const unsigned __terms : __polynomial.__words) {
#pragma unroll 1
        for (int __term = 0; __term < 32; __term++) {
            __sum.__add_if(__terms >> __term & 1, __value);
            _IsRegister ? __value.__step_register() : __value.__step_polynomial();
        }
    }
    return __sum;
}

// The step is linear, so `n` steps are the polynomial x^n of it. This makes `__times` such jumps.
template <class = void> __device__ void jump(curandState* __state, Bits160 __jump, unsigned long long __times) {
    Bits160 __register;
    memcpy(&__register, __state->v, sizeof __register);
    for (; __times; __times >>= 1) {
        if (__times & 1) __register = evaluate<true>(__jump, __register);
        if (__times > 1) __jump = evaluate<false>(__jump, __jump);
    }
    memcpy(__state->v, &__register, sizeof __register);
}

}

__SE_DEVICE unsigned curand(curandState* __state) {
    unsigned* const __v = __state->v;
    __streamexec::Bits160 __register{{__v[0], __v[1], __v[2], __v[3], __v[4]}};
    __register.__step_register();
#pragma unroll
    for (int __n = 0; __n < 5; __n++) __v[__n] = __register.__words[__n];
    return __v[4] + (__state->d += 362437);
}

__SE_DEVICE void skipahead(unsigned long long __numbers, curandState* __state) {
    __streamexec::jump(__state, {{2}}, __numbers);
    __state->d += 362437 * unsigned(__numbers);
}

// The polynomial is x^(2^67). That many steps leave the counter `d` as it was.
__SE_DEVICE void skipahead_sequence(unsigned long long __count, curandState* __state) {
    __streamexec::jump(__state, {{0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2}}, __count);
}

__SE_DEVICE void curand_init(unsigned long long __seed, unsigned long long __subsequence, unsigned long long __offset,
                             curandState* __state) {
    const unsigned __low = (unsigned(__seed) ^ 0xaad26b49) * 1099087573u;
    const unsigned __high = (unsigned(__seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    *__state = {6615241 + __low + __high,
                {123456789 + __low, 362436069 ^ __low, 521288629 + __high, 88675123 ^ __high, 5783321 + __low}};
    skipahead_sequence(__subsequence, __state);
    skipahead(__offset, __state);
}
