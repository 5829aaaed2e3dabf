// CUDA's scalar intrinsics that HIP lacks. Each is a template, so that a source which brings its
// own for HIP still compiles.
#pragma once

#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(count)
#define __SE_FN __device__ __forceinline__

template <class = void> [[noreturn]] __SE_FN void __trap() { __builtin_trap(); }

template <class = void> __SE_FN void __nanosleep(unsigned __nanoseconds) {
    // One step is 64 cycles.
    for (unsigned __steps = __nanoseconds / 64; __steps; __steps--) __builtin_amdgcn_s_sleep(1);
}

// A kernel starts only once the one before it has ended, so a dependent launch has nothing to do.
template <class = void> __SE_FN void cudaGridDependencySynchronize() {}
template <class = void> __SE_FN void cudaTriggerProgrammaticLaunchCompletion() {}

template <class = void> __SE_FN void* operator new(__SIZE_TYPE__, void* __at) noexcept { return __at; }
template <class = void> __SE_FN void* operator new[](__SIZE_TYPE__, void* __at) noexcept { return __at; }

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

// HIP has this for some types only.
template <class _Tp> __SE_FN _Tp __ldg(const _Tp* __from) { return *__from; }

#define __SE_ATOMICS(suffix, scope)                                                               \
    template <class = void> __SE_FN unsigned short atomicCAS##suffix(unsigned short* __at, unsigned short __old, unsigned short __new) { \
        __hip_atomic_compare_exchange_strong(__at, &__old, __new, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
        return __old;                                                                             \
    }                                                                                             \
    template <class = void> __SE_FN float2 atomicAdd##suffix(float2* __at, float2 __v) {          \
        return {atomicAdd##suffix(&__at->x, __v.x), atomicAdd##suffix(&__at->y, __v.y)};          \
    }                                                                                             \
    template <class = void> __SE_FN float4 atomicAdd##suffix(float4* __at, float4 __v) {          \
        return {atomicAdd##suffix(&__at->x, __v.x), atomicAdd##suffix(&__at->y, __v.y),           \
                atomicAdd##suffix(&__at->z, __v.z), atomicAdd##suffix(&__at->w, __v.w)};          \
    }                                                                                             \
    __SE_BITWISE(atomicAnd##suffix, and, scope) __SE_BITWISE(atomicOr##suffix, or, scope)         \
    __SE_BITWISE(atomicXor##suffix, xor, scope)
#define __SE_BITWISE(name, op, scope)                                               \
    template <class = void> __SE_FN long long name(long long* __at, long long __v) { \
        return __hip_atomic_fetch_##op(__at, __v, __ATOMIC_RELAXED, scope);         \
    }
__SE_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT) __SE_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)
#undef __SE_BITWISE
#undef __SE_ATOMICS
template <class = void> __SE_FN unsigned atomicInc_system(unsigned* __at, unsigned __limit) {
    return __builtin_amdgcn_atomic_inc32(__at, __limit, __ATOMIC_RELAXED, "");
}
template <class = void> __SE_FN unsigned atomicDec_system(unsigned* __at, unsigned __limit) {
    return __builtin_amdgcn_atomic_dec32(__at, __limit, __ATOMIC_RELAXED, "");
}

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
