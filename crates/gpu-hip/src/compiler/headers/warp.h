// The warp operations that take a mask. HIP's own want 64 bits of it, and release 6 lacks some.
//
// A 64-bit mask names the lanes of a wave. Where a wave has 64, a 32-bit mask names the same lanes
// in both its halves, and each half is a warp by itself unless __SE_WHOLE_WAVES is defined.
#pragma once

#define __SE_FN __device__ __forceinline__

namespace __streamexec {

typedef unsigned long long u64;

#ifdef __SE_WHOLE_WAVES
typedef u64 Lanes;
#else
typedef unsigned Lanes;
#endif

// The lanes that a mask of type `Mask` can speak of.
template <class Mask> struct Warp {
    typedef decltype(true ? Lanes() : Mask()) Bits;
    static __SE_FN int width() { return sizeof(Bits) == 8 ? __builtin_amdgcn_wavefrontsize() : 32; }
    static __SE_FN unsigned first() { return __lane_id() & ~(width() - 1); }
    // Those of the wave's `lanes` that the mask names, counted from the warp's first.
    static __SE_FN Bits among(Mask mask, u64 lanes) {
        return Bits(lanes >> first() & (sizeof mask == 8 ? u64(mask) : unsigned(mask) * 0x100000001ULL));
    }
};

// A mask of the caller's own 32 lanes, however wide the source takes a warp to be.
struct Own32 { unsigned bits; };
template <> struct Warp<Own32> {
    static __SE_FN int width() { return 32; }
    static __SE_FN unsigned first() { return __lane_id() & ~31; }
    static __SE_FN unsigned among(Own32 mask, u64 lanes) { return lanes >> first() & mask.bits; }
};

// Sends a value of any type through `move`, a word at a time.
template <class T, class Move> __SE_FN T word_by_word(T value, Move move) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    for (int& word : words) word = move(word);
    __builtin_memcpy((void*)&value, words, sizeof(T));
    return value;
}

// The active lanes of the wave whose value has the same bits as the caller's.
template <class T> __SE_FN u64 alike(T value) {
    static_assert(sizeof(T) <= 8, "a warp matches values of at most 8 bytes");
    u64 bits = 0, found = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    for (u64 rest = __ballot(1); rest;) {
        const bool same = bits == __shfl(bits, __builtin_ctzll(rest));
        const u64 lanes = __ballot(same);
        if (same) found = lanes;
        rest &= ~lanes;
    }
    return found;
}

template <class Mask, class T, class Combine> __SE_FN T reduced(Mask mask, T value, Combine combine) {
    typedef Warp<Mask> W;
    const u64 active = __ballot(1), group = u64(W::among(mask, active)) << W::first();
    if (__all(__popcll(group) == W::width())) {
        for (int step = W::width() / 2; step; step /= 2) value = combine(value, __shfl_xor(value, step));
        return value;
    }
    T all = value;
    for (u64 rest = active; rest; rest &= rest - 1) {
        const unsigned lane = __builtin_ctzll(rest);
        const T theirs = __shfl(value, lane);
        if (group >> lane & 1 && lane != __lane_id()) all = combine(all, theirs);
    }
    return all;
}

}

// A wave's lanes run in step, so a shuffle has nobody to wait for. As in CUDA, lanes and widths
// wrap at the size of the warp, and small integers are promoted.
#define __SE_SHUFFLE(name, type)                                                                  \
    template <class _Mask, class _Tp>                                                             \
    __SE_FN auto __se##name(_Mask, _Tp __x, type __by, int __width = __streamexec::Warp<_Mask>::width()) { \
        const int __last = __streamexec::Warp<_Mask>::width() - 1;                                \
        __by &= __last, __width = ((__width - 1) & __last) + 1;                                   \
        const auto __move = [=](int __word) { return name(__word, __by, __width); };              \
        if constexpr (__is_integral(_Tp)) return __streamexec::word_by_word(+__x, __move);        \
        else return __streamexec::word_by_word(__x, __move);                                      \
    }
__SE_SHUFFLE(__shfl, int) __SE_SHUFFLE(__shfl_xor, int)
__SE_SHUFFLE(__shfl_up, unsigned) __SE_SHUFFLE(__shfl_down, unsigned)
#undef __SE_SHUFFLE

template <class _Mask> __SE_FN auto __se_ballot(_Mask __mask, int __p) {
    return __streamexec::Warp<_Mask>::among(__mask, __ballot(__p));
}
template <class _Mask> __SE_FN int __se_any(_Mask __mask, int __p) { return __se_ballot(__mask, __p) != 0; }
template <class _Mask> __SE_FN int __se_all(_Mask __mask, int __p) { return !__se_any(__mask, !__p); }
template <class _Mask> __SE_FN int __se_uni(_Mask __mask, int __p) {
    return __se_all(__mask, __p) | __se_all(__mask, !__p);
}
__SE_FN __streamexec::Lanes __se_activemask() { return __se_ballot(~0u, 1); }

template <class _Mask, class _Tp> __SE_FN auto __se_match_any(_Mask __mask, _Tp __x) {
    return __streamexec::Warp<_Mask>::among(__mask, __streamexec::alike(__x));
}
template <class _Mask, class _Tp> __SE_FN auto __se_match_all(_Mask __mask, _Tp __x, int* __same) {
    const auto __group = __se_ballot(__mask, 1);
    *__same = __se_match_any(__mask, __x) == __group;
    return *__same ? __group : 0;
}

// The product with `one` gives the value the type of CUDA's result.
#define __SE_REDUCE(name, one, ...)                                                               \
    template <class _Mask, class _Tp> __SE_FN auto __se_reduce_##name(_Mask __mask, _Tp __x) {    \
        return __streamexec::reduced(__mask, __x * one, [](auto __a, auto __b) { return __VA_ARGS__; }); \
    }
__SE_REDUCE(add, 1, __a + __b) __SE_REDUCE(min, 1, __b < __a ? __b : __a) __SE_REDUCE(max, 1, __a < __b ? __b : __a)
__SE_REDUCE(and, 1u, __a & __b) __SE_REDUCE(or, 1u, __a | __b) __SE_REDUCE(xor, 1u, __a ^ __b)
#undef __SE_REDUCE

__SE_FN void __se_syncwarp(unsigned long long = 0) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#undef __SE_FN

#define __shfl_sync __se__shfl
#define __shfl_xor_sync __se__shfl_xor
#define __shfl_up_sync __se__shfl_up
#define __shfl_down_sync __se__shfl_down
#define __ballot_sync __se_ballot
#define __any_sync __se_any
#define __all_sync __se_all
#define __uni_sync __se_uni
#define __activemask __se_activemask
#define __match_any_sync __se_match_any
#define __match_all_sync __se_match_all
#define __reduce_add_sync __se_reduce_add
#define __reduce_min_sync __se_reduce_min
#define __reduce_max_sync __se_reduce_max
#define __reduce_and_sync __se_reduce_and
#define __reduce_or_sync __se_reduce_or
#define __reduce_xor_sync __se_reduce_xor
#define __syncwarp __se_syncwarp
