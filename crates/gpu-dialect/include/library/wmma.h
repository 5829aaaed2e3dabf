// nvcuda::wmma: a warp's product of small matrices.
//
// A fragment is laid out as on sm_80 and later. The matrix is cut into bands of 8 rows, or of 8
// columns for matrix_b. Four neighbouring lanes share a line of each band, and take turns along it.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <streamexec/lanes.h>
#include <type_traits>

namespace nvcuda {
namespace wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

// Rounds to 10 bits of fraction, with ties away from zero.
__SE_DEVICE float __float_to_tf32(float __x) {
    const unsigned __word = __float_as_uint(__x);
    return __uint_as_float(((__word & 0x7f800000) == 0x7f800000 ? __word : __word + 0x1000) & 0xffffe000);
}

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout = void> struct fragment {
    static constexpr bool __is_a = std::is_same<_Use, matrix_a>::value, __is_b = std::is_same<_Use, matrix_b>::value;
    static constexpr bool __is_tf32 = std::is_same<_Tp, precision::tf32>::value;
    static constexpr int __height = __is_b ? _Depth : _Rows, __width = __is_a ? _Depth : _Columns;
    static constexpr int __bands = (__is_b ? _Columns : _Rows) / 8, __held = __height * __width / 32;

    typedef std::conditional_t<__is_tf32, float, _Tp> storage_element_type;
    typedef _Tp element_type;
    // How many neighbours in a line one lane holds.
    static constexpr int __run = !__is_a && !__is_b ? 2 : sizeof(storage_element_type) >= 4 ? 1 : 4 / sizeof(storage_element_type);
    static_assert(_Depth == 16 ? _Rows * _Columns == 256 && _Rows % 8 == 0 && _Columns % 8 == 0
                               : (_Rows == 2 * _Depth && _Columns == _Rows && (_Depth == 8 || _Depth == 4)),
                  "the built-in wmma has the shapes 16x16x16, 32x8x16, 8x32x16, 16x16x8 and 8x8x4");

    // An operand of halves has 16 elements whatever its shape, and repeats them to get there.
    enum {
        num_elements = (__is_a || __is_b) && std::is_same<_Tp, __half>::value ? 16 : __held,
        num_storage_elements = num_elements
    };
    storage_element_type x[num_elements];

    // The element that is the lane's `__nth` in a band.
    static __device__ constexpr int __element(int __band, int __nth) {
        return __is_b ? __band * (__held / __bands) + __nth : (__nth / __run * __bands + __band) * __run + __nth % __run;
    }

    // Calls `__visit` with each element that the lane holds, and its offset in the matrix.
    template <class _Visit> static __SE_DEVICE void __each(bool __by_rows, size_t __stride, _Visit __visit) {
        const unsigned __lane = __streamexec::lane();
#pragma unroll
        for (int __n = 0; __n < __held; __n++) {
            const int __band = __n % __bands, __nth = __n / __bands;
            const size_t __line = __band * 8 + __lane / 4, __along = (__nth / __run * 4 + __lane % 4) * __run + __nth % __run;
            __visit(__element(__band, __nth), __by_rows != __is_b ? __line * __stride + __along : __along * __stride + __line);
        }
    }

    __SE_DEVICE void __load(const storage_element_type* __from, unsigned __stride, bool __by_rows, __streamexec::Caller __caller) {
        __streamexec::sync_lanes(~0u, __caller);
        __each(__by_rows, __stride, [&](int __n, size_t __offset) { x[__n] = __from[__offset]; });
#pragma unroll
        for (int __n = __held; __n < num_elements; __n++) x[__n] = x[__n - __held];
        __streamexec::sync_lanes(~0u, __caller);
    }

    // What one lane holds of an operand's line, as the type that products are summed in.
    template <class _Sum> __SE_DEVICE void __fetch(_Sum (&__to)[_Depth / 4], int __band, unsigned __lane, __streamexec::Caller __caller) const {
        struct { storage_element_type __values[_Depth / 4]; } __part;
#pragma unroll
        for (int __n = 0; __n < _Depth / 4; __n++) __part.__values[__n] = x[__element(__band, __n)];
        __part = __streamexec::value_of_lane(~0u, __part, __lane, __caller);
#pragma unroll
        for (int __n = 0; __n < _Depth / 4; __n++) __to[__n] = __widen(__part.__values[__n]);
    }

    static __SE_DEVICE float __widen(__half __value) { return __half2float(__value); }
    static __SE_DEVICE float __widen(__nv_bfloat16 __value) { return __bfloat162float(__value); }
    // Tensor cores ignore the bits that tf32 lacks.
    static __SE_DEVICE float __widen(float __value) { return __is_tf32 ? __uint_as_float(__float_as_uint(__value) & 0xffffe000) : __value; }
    template <class _Up> static __SE_DEVICE _Up __widen(_Up __value) { return __value; }
};

#define __SE_SHAPE int _Rows, int _Columns, int _Depth
#define __SE_FRAGMENT(use, ...) fragment<use, _Rows, _Columns, _Depth, __VA_ARGS__>

template <class _Use, __SE_SHAPE, class _Tp, class _Layout>
__SE_DEVICE void fill_fragment(__SE_FRAGMENT(_Use, _Tp, _Layout)& __fragment,
                               const typename __SE_FRAGMENT(_Use, _Tp, _Layout)::storage_element_type& __value) {
#pragma unroll
    for (auto& __element : __fragment.x) __element = __value;
}

template <class _Use, __SE_SHAPE, class _Tp, class _Layout>
__SE_DEVICE void load_matrix_sync(__SE_FRAGMENT(_Use, _Tp, _Layout)& __fragment,
                                  const typename __SE_FRAGMENT(_Use, _Tp, _Layout)::storage_element_type* __from,
                                  unsigned __stride, __SE_CALLER) {
    static_assert(!std::is_same<_Layout, void>::value, "loading an accumulator needs mem_row_major or mem_col_major");
    __fragment.__load(__from, __stride, std::is_same<_Layout, row_major>::value, __caller);
}

template <__SE_SHAPE, class _Tp>
__SE_DEVICE void load_matrix_sync(__SE_FRAGMENT(accumulator, _Tp)& __fragment, const _Tp* __from, unsigned __stride,
                                  layout_t __layout, __SE_CALLER) {
    __fragment.__load(__from, __stride, __layout == mem_row_major, __caller);
}

template <__SE_SHAPE, class _Tp>
__SE_DEVICE void store_matrix_sync(_Tp* __to, const __SE_FRAGMENT(accumulator, _Tp)& __fragment, unsigned __stride,
                                   layout_t __layout, __SE_CALLER) {
    __streamexec::sync_lanes(~0u, __caller);
    __fragment.__each(__layout == mem_row_major, __stride, [&](int __n, size_t __offset) { __to[__offset] = __fragment.x[__n]; });
    __streamexec::sync_lanes(~0u, __caller);
}

// Adds the product of `__a` and `__b` to `__sums`, which are laid out as an accumulator.
template <__SE_SHAPE, class _Sum, class _Tp, class _LayoutA, class _LayoutB>
__SE_DEVICE void __multiply(_Sum* __sums, const __SE_FRAGMENT(matrix_a, _Tp, _LayoutA)& __a,
                            const __SE_FRAGMENT(matrix_b, _Tp, _LayoutB)& __b, __streamexec::Caller __caller) {
#if !defined(__STREAMEXEC_HOST__) && !defined(__HIPCC_RTC__) && __CUDA_ARCH__ >= 800
    // This layout is that of the tensor cores' own instruction, for each band of columns.
    if constexpr (_Rows == 16 && _Depth == 16 && sizeof(__a.x[0]) == 2) {
        unsigned __left[4], __right[4];
        memcpy(__left, __a.x, 16), memcpy(__right, __b.x, 16);
#define __SE_MMA(type)                                                                                          \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                 \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                       \
        : "+f"(__sums[4 * __band]), "+f"(__sums[4 * __band + 1]), "+f"(__sums[4 * __band + 2]), "+f"(__sums[4 * __band + 3]) \
        : "r"(__left[0]), "r"(__left[1]), "r"(__left[2]), "r"(__left[3]), "r"(__right[2 * __band]), "r"(__right[2 * __band + 1]))
#pragma unroll
        for (int __band = 0; __band < 2; __band++) {
            if constexpr (std::is_same<_Tp, __half>::value) __SE_MMA("f16");
            else __SE_MMA("bf16");
        }
#undef __SE_MMA
    } else
#endif
    {
        const unsigned __lane = __streamexec::lane();
#pragma unroll 1
        for (unsigned __quarter = 0; __quarter < 4; __quarter++) {
            _Sum __rows[_Rows / 8][_Depth / 4], __column[_Depth / 4];
#pragma unroll
            for (int __band = 0; __band < _Rows / 8; __band++) __a.__fetch(__rows[__band], __band, __lane / 4 * 4 + __quarter, __caller);
#pragma unroll
            for (int __nth = 0; __nth < _Columns / 4; __nth++) {
                __b.__fetch(__column, __nth / 2, (__lane % 4 * 2 + __nth % 2) * 4 + __quarter, __caller);
#pragma unroll
                for (int __band = 0; __band < _Rows / 8; __band++)
#pragma unroll
                    for (int __n = 0; __n < _Depth / 4; __n++)
                        __sums[__SE_FRAGMENT(accumulator, float)::__element(__band, __nth)] += __rows[__band][__n] * __column[__n];
            }
        }
    }
}

// `__saturates` keeps an integer result within its type, where it would otherwise wrap.
template <__SE_SHAPE, class _Result, class _Tp, class _LayoutA, class _LayoutB, class _Addend>
__SE_DEVICE void mma_sync(__SE_FRAGMENT(accumulator, _Result)& __d, const __SE_FRAGMENT(matrix_a, _Tp, _LayoutA)& __a,
                          const __SE_FRAGMENT(matrix_b, _Tp, _LayoutB)& __b, const __SE_FRAGMENT(accumulator, _Addend)& __c,
                          bool __saturates = false, __SE_CALLER) {
    typedef std::conditional_t<std::is_same<_Result, int>::value, long long, decltype(__c.__widen(__c.x[0]))> _Sum;
    constexpr int __count = _Rows * _Columns / 32;
    _Sum __sums[__count];
#pragma unroll
    for (int __n = 0; __n < __count; __n++) __sums[__n] = __c.__widen(__c.x[__n]);
    __multiply(__sums, __a, __b, __caller);
#pragma unroll
    for (int __n = 0; __n < __count; __n++) {
        const _Sum __sum = __sums[__n];
        if constexpr (std::is_same<_Result, __half>::value) __d.x[__n] = __float2half(__sum);
        else if constexpr (std::is_same<_Result, int>::value) __d.x[__n] = __saturates && __sum != int(__sum) ? 0x7fffffffu + (__sum < 0) : unsigned(__sum);
        else __d.x[__n] = __sum;
    }
}

#undef __SE_FRAGMENT
#undef __SE_SHAPE

}
}
