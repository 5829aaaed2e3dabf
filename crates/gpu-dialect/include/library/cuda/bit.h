// cuda::std's functions on the bits of unsigned integers.
#pragma once
#include <streamexec/cuda_std.h>

namespace cuda {
namespace std {

template <class _To, class _From> __device__ _To bit_cast(const _From& __from) {
    static_assert(sizeof(_To) == sizeof(_From), "bit_cast keeps the size");
    _To __to;
    memcpy((void*)&__to, &__from, sizeof __to);
    return __to;
}

template <class _Tp> __device__ constexpr int popcount(_Tp __x) {
    int __ones = 0;
    for (; __x; __x &= __x - 1) __ones++;
    return __ones;
}
template <class _Tp> __device__ constexpr int bit_width(_Tp __x) {
    int __width = 0;
    for (; __x; __x >>= 1) __width++;
    return __width;
}
template <class _Tp> __device__ constexpr int countl_zero(_Tp __x) { return 8 * sizeof __x - bit_width(__x); }
template <class _Tp> __device__ constexpr int countr_zero(_Tp __x) { return popcount(_Tp(~__x & (__x - 1))); }
template <class _Tp> __device__ constexpr int countl_one(_Tp __x) { return countl_zero(_Tp(~__x)); }
template <class _Tp> __device__ constexpr int countr_one(_Tp __x) { return countr_zero(_Tp(~__x)); }
template <class _Tp> __device__ constexpr bool has_single_bit(_Tp __x) { return __x && !(__x & (__x - 1)); }
template <class _Tp> __device__ constexpr _Tp bit_floor(_Tp __x) { return __x ? _Tp(1) << (bit_width(__x) - 1) : 0; }
template <class _Tp> __device__ constexpr _Tp bit_ceil(_Tp __x) { return __x ? _Tp(1) << bit_width(_Tp(__x - 1)) : 1; }
template <class _Tp> __device__ constexpr _Tp rotl(_Tp __x, int __by) {
    return __x << (unsigned(__by) % (8 * sizeof __x)) | __x >> (-unsigned(__by) % (8 * sizeof __x));
}
template <class _Tp> __device__ constexpr _Tp rotr(_Tp __x, int __by) { return rotl(__x, -__by); }

}
}
