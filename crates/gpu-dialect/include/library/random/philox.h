// The counter-based generator Philox 4x32-10 of Salmon and others, keyed and counted as in cuRAND.
#pragma once
#include <streamexec/lanes.h>

// The layout is cuRAND's, since host code allocates arrays of these.
typedef struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    // How many numbers of `output` are used.
    unsigned STATE;
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
} curandStatePhilox4_32_10_t;

__SE_DEVICE uint4 curand_Philox4x32_10(uint4 __words, uint2 __key) {
#pragma unroll
    for (unsigned __round = 0; __round < 10; __round++) {
        const unsigned long long __first = 0xd2511f53ULL * __words.x, __second = 0xcd9e8d57ULL * __words.z;
        __words = make_uint4(unsigned(__second >> 32) ^ __words.y ^ (__key.x + __round * 0x9e3779b9), unsigned(__second),
                             unsigned(__first >> 32) ^ __words.w ^ (__key.y + __round * 0xbb67ae85), unsigned(__first));
    }
    return __words;
}

namespace __streamexec {

// Adds to both halves of the 128-bit counter, and computes its four numbers.
__SE_DEVICE void advance(curandStatePhilox4_32_10* __state, unsigned long long __low, unsigned long long __high = 0) {
    const uint4 __old = __state->ctr;
    const unsigned long long __lower = ((unsigned long long)__old.y << 32 | __old.x) + __low;
    const unsigned long long __upper = ((unsigned long long)__old.w << 32 | __old.z) + __high + (__lower < __low);
    __state->ctr = make_uint4(unsigned(__lower), unsigned(__lower >> 32), unsigned(__upper), unsigned(__upper >> 32));
    __state->output = curand_Philox4x32_10(__state->ctr, __state->key);
}

}

__SE_DEVICE unsigned curand(curandStatePhilox4_32_10* __state) {
    const uint4 __four = __state->output;
    const unsigned __used = __state->STATE;
    __state->STATE = (__used + 1) % 4;
    if (__used == 3) __streamexec::advance(__state, 1);
    return __used == 0 ? __four.x : __used == 1 ? __four.y : __used == 2 ? __four.z : __four.w;
}

__SE_DEVICE uint4 curand4(curandStatePhilox4_32_10* __state) {
    uint4 __four = __state->output;
    __streamexec::advance(__state, 1);
    const uint4 __next = __state->output;
    for (unsigned __n = 0; __n < __state->STATE; __n++)
        __four = make_uint4(__four.y, __four.z, __four.w, __n == 0 ? __next.x : __n == 1 ? __next.y : __next.z);
    return __four;
}

__SE_DEVICE void skipahead(unsigned long long __numbers, curandStatePhilox4_32_10* __state) {
    const unsigned __used = __state->STATE + __numbers % 4;
    __state->STATE = __used % 4;
    __streamexec::advance(__state, __numbers / 4 + __used / 4);
}

__SE_DEVICE void skipahead_sequence(unsigned long long __count, curandStatePhilox4_32_10* __state) {
    __streamexec::advance(__state, 0, __count);
}

__SE_DEVICE void curand_init(unsigned long long __seed, unsigned long long __subsequence, unsigned long long __offset,
                             curandStatePhilox4_32_10* __state) {
    *__state = {};
    __state->key = make_uint2(unsigned(__seed), unsigned(__seed >> 32));
    __state->STATE = __offset % 4;
    __streamexec::advance(__state, __offset / 4, __subsequence);
}
