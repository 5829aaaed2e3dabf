// Barriers and warp operations on 32 lanes, as the built-in headers use them on every target.
#pragma once

#define __SE_DEVICE __device__ __forceinline__

// __SE_CALLER is a function's last parameter. On the CPU it carries the user's line, which tells
// barriers apart and names them in faults. __SE_AND_LINE hands that line to a built-in function.
#ifdef __STREAMEXEC_HOST__
#define __SE_CALLER ::__streamexec::Caller __caller = ::__streamexec::Caller(__builtin_LINE())
#define __SE_AND_LINE , __caller.line
#else
#define __SE_CALLER ::__streamexec::Caller __caller = ::__streamexec::Caller(0)
#define __SE_AND_LINE
#endif

namespace __streamexec {

struct Caller {
    __device__ constexpr explicit Caller(unsigned __line) : line(__line) {}
    unsigned line;
};

#if defined(__STREAMEXEC_HOST__)
typedef unsigned GroupMask;
typedef unsigned long long ShuffleWord;
inline void sync_block(Caller __caller) { __syncthreads(__caller.line); }
inline unsigned active_lanes(Caller __caller) { return __activemask(__caller.line); }
#elif defined(__HIPCC_RTC__)
typedef Own32 GroupMask;
typedef unsigned ShuffleWord;
__SE_DEVICE void sync_block(Caller) { __syncthreads(); }
__SE_DEVICE unsigned active_lanes(Caller) { return __ballot_sync(Own32{~0u}, 1); }
#else
typedef unsigned GroupMask;
typedef unsigned ShuffleWord;
__SE_DEVICE void sync_block(Caller) { __barrier_sync(0); }
__SE_DEVICE unsigned active_lanes(Caller) { return __activemask(); }
#endif

__SE_DEVICE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__SE_DEVICE unsigned block_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__SE_DEVICE unsigned lane() { return block_rank() % 32; }
__SE_DEVICE unsigned lanes_below() { return (1u << lane()) - 1; }

// The mask of `__count` lanes, from 1 to 32, that start at `__first`.
__SE_DEVICE unsigned lanes_from(unsigned __first, unsigned __count) { return ~0u >> (32 - __count) << __first; }

// The lanes of the caller's warp that the block has.
__SE_DEVICE unsigned present_lanes() {
    const unsigned __left = block_threads() - block_rank() / 32 * 32;
    return lanes_from(0, __left < 32 ? __left : 32);
}

// The lane of the set bit that has `__rank` others below it.
__SE_DEVICE unsigned lane_of_rank(unsigned __lanes, unsigned __rank) {
#if defined(__STREAMEXEC_HOST__) || defined(__HIPCC_RTC__)
    while (__rank--) __lanes &= __lanes - 1;
    return __builtin_ctz(__lanes);
#else
    return __fns(__lanes, 0, __rank + 1);
#endif
}

__SE_DEVICE void sync_lanes(unsigned __lanes, Caller __caller) { __syncwarp(__lanes __SE_AND_LINE); }

__SE_DEVICE unsigned ballot_of(unsigned __lanes, bool __vote, Caller __caller) {
    return __ballot_sync(GroupMask{__lanes}, __vote __SE_AND_LINE) & __lanes;
}

// Shuffles a value of any size, a word at a time.
template <class _Tp, class _Shuffle> __SE_DEVICE _Tp by_words(_Tp __value, _Shuffle __shuffle) {
    ShuffleWord __words[(sizeof(_Tp) - 1) / sizeof(ShuffleWord) + 1] = {};
    memcpy(__words, &__value, sizeof(_Tp));
#pragma unroll
    for (ShuffleWord& __word : __words) __word = __shuffle(__word);
    memcpy((void*)&__value, __words, sizeof(_Tp));
    return __value;
}

// The value of lane `__from`, which is one of `__lanes`.
template <class _Tp> __SE_DEVICE _Tp value_of_lane(unsigned __lanes, _Tp __value, unsigned __from, Caller __caller) {
    return by_words(__value, [=](ShuffleWord __word) {
        return __shfl_sync(GroupMask{__lanes}, __word, __from, 32 __SE_AND_LINE);
    });
}

}
