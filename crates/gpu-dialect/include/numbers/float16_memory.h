// The part of float16.h that moves values: shuffles, loads, stores and atomics.

// On AMD and the CPU the shuffles, loads and stores take any type already.
#if __SE_PTX_ARCH
#define __SE_SHUFFLE(name, _Lane)                                                                  \
    __SE_FUNCTION __SE_TWO name(unsigned __mask, __SE_TWO __a, _Lane __lane, int __width = 32) {   \
        return __SE_TWO::__of(name(__mask, __a.__word(), __lane, __width));                        \
    }                                                                                              \
    __SE_FUNCTION __SE_ONE name(unsigned __mask, __SE_ONE __a, _Lane __lane, int __width = 32) {   \
        return __SE_RAW{(unsigned short)name(__mask, (unsigned)__a.__x, __lane, __width)};         \
    }
__SE_SHUFFLE(__shfl_sync, int) __SE_SHUFFLE(__shfl_xor_sync, int)
__SE_SHUFFLE(__shfl_up_sync, unsigned) __SE_SHUFFLE(__shfl_down_sync, unsigned)
#undef __SE_SHUFFLE

#define __SE_LOAD(name)                                                                            \
    __SE_FUNCTION __SE_ONE name(const __SE_ONE* __from) { return __SE_RAW{name(&__from->__x)}; }   \
    __SE_FUNCTION __SE_TWO name(const __SE_TWO* __from) { return __SE_TWO::__of(name((const unsigned*)__from)); }
#define __SE_STORE(name)                                                                           \
    __SE_FUNCTION void name(__SE_ONE* __to, __SE_ONE __a) { name(&__to->__x, __a.__x); }           \
    __SE_FUNCTION void name(__SE_TWO* __to, __SE_TWO __a) { name((unsigned*)__to, __a.__word()); }
__SE_LOAD(__ldg) __SE_LOAD(__ldca) __SE_LOAD(__ldcg) __SE_LOAD(__ldcs) __SE_LOAD(__ldlu) __SE_LOAD(__ldcv)
__SE_STORE(__stwb) __SE_STORE(__stcg) __SE_STORE(__stcs) __SE_STORE(__stwt)
#undef __SE_STORE
#undef __SE_LOAD
#endif

#define __SE_ADD_BY_EXCHANGE(_Tp, _Word, add)                                                      \
    __SE_FUNCTION _Tp atomicAdd(_Tp* __to, _Tp __a) {                                              \
        for (_Word __seen = *(const volatile _Word*)__to;;) {                                      \
            _Tp __old;                                                                             \
            memcpy((void*)&__old, &__seen, sizeof __seen);                                         \
            const _Tp __sum = add(__old, __a);                                                     \
            _Word __next, __expected = __seen;                                                     \
            memcpy(&__next, &__sum, sizeof __next);                                                \
            if ((__seen = atomicCAS((_Word*)__to, __expected, __next)) == __expected) return __old; \
        }                                                                                          \
    }
#if defined(__STREAMEXEC_HOST__)
__SE_ATOMIC_LOOP(__SE_ONE, atomicAdd, __hadd(__old, __v))
__SE_ATOMIC_LOOP(__SE_TWO, atomicAdd, __hadd2(__old, __v))
#else
#if __SE_PTX_ARCH >= 700 && __SE_HAS_ADD
__SE_FUNCTION __SE_ONE atomicAdd(__SE_ONE* __to, __SE_ONE __a) {
    asm volatile("atom.add.noftz." __SE_PTX " %0, [%1], %2;" : "=h"(__a.__x) : "l"(__to), "h"(__a.__x) : "memory");
    return __a;
}
#elif __SE_PTX_ARCH >= 700 || !__SE_PTX_ARCH
__SE_ADD_BY_EXCHANGE(__SE_ONE, unsigned short, __hadd)
#endif
#if __SE_PTX_ARCH >= 600 && __SE_HAS_ADD
__SE_FUNCTION __SE_TWO atomicAdd(__SE_TWO* __to, __SE_TWO __a) {
    unsigned __old;
    asm volatile("atom.add.noftz." __SE_PTX "x2 %0, [%1], %2;" : "=r"(__old) : "l"(__to), "r"(__a.__word()) : "memory");
    return __SE_TWO::__of(__old);
}
#else
__SE_ADD_BY_EXCHANGE(__SE_TWO, unsigned, __hadd2)
#endif
#endif
#undef __SE_ADD_BY_EXCHANGE
