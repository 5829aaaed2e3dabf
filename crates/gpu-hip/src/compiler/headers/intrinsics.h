// CUDA's scalar intrinsics that HIP lacks. Each is a template, so that a source which brings its
// own for HIP still compiles.
#pragma once

#define __grid_constant__
#define __SE_FN __device__ __forceinline__

template <class = void> [[noreturn]] __SE_FN void __trap() { __builtin_trap(); }

template <class = void> __SE_FN void __nanosleep(unsigned __nanoseconds) {
    // One step is 64 cycles.
    for (unsigned __steps = __nanoseconds / 64; __steps; __steps--) __builtin_amdgcn_s_sleep(1);
}

#define __SE_DOT(type, sign)                                                      \
    template <class = void> __SE_FN type __dp4a(type __a, type __b, type __sum) { \
        unsigned __all = __sum;                                                   \
        for (int __at = 0; __at < 32; __at += 8)                                  \
            __all += (sign char)(__a >> __at) * (sign char)(__b >> __at);         \
        return __all;                                                             \
    }
__SE_DOT(int, signed) __SE_DOT(unsigned, unsigned)
#undef __SE_DOT

// These only hint at how to cache, except the two that must not use a stale line.
#define __SE_LOAD(name, first) \
    template <class _Tp> __SE_FN _Tp name(const _Tp* __from) { return first, *__from; }
#define __SE_STORE(name) \
    template <class _Tp, class _Up> __SE_FN void name(_Tp* __to, _Up __x) { *__to = __x; }
__SE_LOAD(__ldca, (void)0) __SE_LOAD(__ldcs, (void)0) __SE_LOAD(__ldlu, (void)0)
__SE_LOAD(__ldcg, __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"))
__SE_LOAD(__ldcv, __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, ""))
__SE_STORE(__stwb) __SE_STORE(__stcg) __SE_STORE(__stcs) __SE_STORE(__stwt)
#undef __SE_STORE
#undef __SE_LOAD

// An atomic for the whole device serves a block too.
#define __SE_BLOCK(name)                                                                  \
    template <class _Tp, class... _Rest> __SE_FN _Tp name##_block(_Tp* __at, _Rest... __rest) { \
        return name(__at, __rest...);                                                     \
    }
__SE_BLOCK(atomicAdd) __SE_BLOCK(atomicSub) __SE_BLOCK(atomicExch) __SE_BLOCK(atomicCAS)
__SE_BLOCK(atomicMin) __SE_BLOCK(atomicMax) __SE_BLOCK(atomicInc) __SE_BLOCK(atomicDec)
__SE_BLOCK(atomicAnd) __SE_BLOCK(atomicOr) __SE_BLOCK(atomicXor)
#undef __SE_BLOCK

#undef __SE_FN
