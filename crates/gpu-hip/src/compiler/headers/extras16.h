// The functions of a 16-bit float, __SE_ONE, and its pair, __SE_TWO, that CUDA has only on its
// later GPUs. Each is a template, which gives way to a function that is declared already.

#define __SE_FN template <class = void> __device__ __forceinline__

#define __SE_KEEP_NAN(name)                                                       \
    __SE_FN __SE_ONE name##_nan(__SE_ONE __a, __SE_ONE __b) {                     \
        return __hisnan(__a) ? __a : __hisnan(__b) ? __b : name(__a, __b);        \
    }                                                                             \
    __SE_FN __SE_TWO name##2_nan(__SE_TWO __a, __SE_TWO __b) {                    \
        return {name##_nan(__a.x, __b.x), name##_nan(__a.y, __b.y)};              \
    }
__SE_KEEP_NAN(__hmax) __SE_KEEP_NAN(__hmin)
#undef __SE_KEEP_NAN

__SE_FN __SE_ONE __hfma_relu(__SE_ONE __a, __SE_ONE __b, __SE_ONE __c) {
    return __hmax_nan(__hfma(__a, __b, __c), __SE_ONE(0.0f));
}
__SE_FN __SE_TWO __hfma2_relu(__SE_TWO __a, __SE_TWO __b, __SE_TWO __c) {
    return {__hfma_relu(__a.x, __b.x, __c.x), __hfma_relu(__a.y, __b.y, __c.y)};
}
__SE_FN __SE_ONE htanh(__SE_ONE __a) { return tanhf(__a); }
__SE_FN __SE_TWO h2tanh(__SE_TWO __a) { return {htanh(__a.x), htanh(__a.y)}; }

#define __SE_ATOMIC(type, word, add)                                                              \
    __SE_FN type atomicAdd(type* __to, type __a) {                                                \
        word __seen = __hip_atomic_load((word*)__to, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
        for (;;) {                                                                                \
            type __old;                                                                           \
            __builtin_memcpy((void*)&__old, &__seen, sizeof(word));                               \
            const type __sum = add(__old, __a);                                                   \
            word __bits;                                                                          \
            __builtin_memcpy(&__bits, &__sum, sizeof(word));                                      \
            if (__hip_atomic_compare_exchange_strong((word*)__to, &__seen, __bits, __ATOMIC_RELAXED, \
                                                     __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) \
                return __old;                                                                     \
        }                                                                                         \
    }
__SE_ATOMIC(__SE_ONE, unsigned short, __hadd) __SE_ATOMIC(__SE_TWO, unsigned, __hadd2)
#undef __SE_ATOMIC

#undef __SE_FN
#undef __SE_TWO
#undef __SE_ONE
