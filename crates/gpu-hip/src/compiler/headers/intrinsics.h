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

#define __SE_DOT(type, sign, four)                                                \
    template <class = void> __SE_FN type __dp4a(type __a, type __b, type __sum) { \
        unsigned __all = __sum;                                                   \
        for (int __at = 0; __at < 32; __at += 8)                                  \
            __all += (sign char)(__a >> __at) * (sign char)(__b >> __at);         \
        return __all;                                                             \
    }                                                                             \
    template <class = void> __SE_FN type __dp4a(four __a, four __b, type __sum) { \
        return __dp4a<>(__builtin_bit_cast(type, __a), __builtin_bit_cast(type, __b), __sum); \
    }
__SE_DOT(int, signed, char4) __SE_DOT(unsigned, unsigned, uchar4)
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

namespace __streamexec {
template <class T> struct if_float {};
template <> struct if_float<float> { typedef float type; };
}

// HIP has these names only for double, so a float would be computed slowly and come back wide.
#define __SE_FLOAT(name) \
    template <class _Tp> __SE_FN typename __streamexec::if_float<_Tp>::type name(_Tp __x) { return name##f(__x); }
__SE_FLOAT(rsqrt) __SE_FLOAT(rcbrt) __SE_FLOAT(exp10) __SE_FLOAT(sinpi) __SE_FLOAT(cospi)
__SE_FLOAT(erfinv) __SE_FLOAT(erfcinv) __SE_FLOAT(erfcx) __SE_FLOAT(normcdf) __SE_FLOAT(normcdfinv)
#undef __SE_FLOAT
template <class = void> __SE_FN void sincos(float __x, float* __s, float* __c) { sincosf(__x, __s, __c); }
template <class = void> __SE_FN void sincospi(float __x, float* __s, float* __c) { sincospif(__x, __s, __c); }

// An operation on each of a word's four bytes, read as `type`.
#define __SE_BYTES(name, type, ...)                                             \
    template <class = void> __SE_FN unsigned name(unsigned __x, unsigned __y) { \
        unsigned __all = 0;                                                     \
        for (int __at = 0; __at < 32; __at += 8) {                              \
            const int __a = (type)(__x >> __at), __b = (type)(__y >> __at);     \
            __all |= ((__VA_ARGS__) & 255u) << __at;                            \
        }                                                                       \
        return __all;                                                           \
    }
#define __SE_UNSIGNED(name, ...) __SE_BYTES(name, unsigned char, __VA_ARGS__)
#define __SE_CLAMPED(name, op) __SE_BYTES(name, signed char, max(-128, min(127, __a op __b)))
__SE_UNSIGNED(__vadd4, __a + __b) __SE_UNSIGNED(__vaddus4, min(__a + __b, 255)) __SE_CLAMPED(__vaddss4, +)
__SE_UNSIGNED(__vsub4, __a - __b) __SE_UNSIGNED(__vsubus4, max(__a - __b, 0)) __SE_CLAMPED(__vsubss4, -)
__SE_UNSIGNED(__vminu4, min(__a, __b)) __SE_UNSIGNED(__vmaxu4, max(__a, __b))
__SE_UNSIGNED(__vcmpeq4, -(__a == __b)) __SE_UNSIGNED(__vcmpne4, -(__a != __b))
__SE_UNSIGNED(__vabsdiffu4, abs(__a - __b))
#undef __SE_CLAMPED
#undef __SE_UNSIGNED
#undef __SE_BYTES

#undef __SE_FN
