// cub::WarpScan and cub::BlockScan.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

template <class _Tp, int _Width = 32, int = 0> class WarpScan {
    typedef __streamexec::Caller _Caller;

public:
    struct TempStorage {};
    __SE_DEVICE WarpScan(TempStorage&) {}

    __SE_DEVICE _Tp Broadcast(_Tp __input, unsigned __from, __SE_CALLER) { return __warp.value_of(__input, __from, __caller); }

    // With no initial value, the first thread's exclusive result is undefined.
    template <class _Op> __SE_DEVICE void Scan(_Tp __input, _Tp& __inclusive, _Tp& __exclusive, _Op __op, __SE_CALLER) {
        __inclusive = __warp.inclusive_scan(__input, __op, __caller);
        __exclusive = __warp.previous(__inclusive, __caller);
    }
    template <class _Op> __SE_DEVICE void Scan(_Tp __input, _Tp& __inclusive, _Tp& __exclusive, _Tp __initial, _Op __op, __SE_CALLER) {
        __inclusive = __op(__initial, __warp.inclusive_scan(__input, __op, __caller));
        __exclusive = __shifted(__inclusive, __initial, __caller);
    }

    template <class _Op> __SE_DEVICE void InclusiveScan(_Tp __input, _Tp& __output, _Op __op, __SE_CALLER) {
        __output = __warp.inclusive_scan(__input, __op, __caller);
    }
    template <class _Op> __SE_DEVICE void InclusiveScan(_Tp __input, _Tp& __output, _Op __op, _Tp& __total, __SE_CALLER) {
        __output = __scan(__input, __op, __total, __caller);
    }
    template <class _Op> __SE_DEVICE void ExclusiveScan(_Tp __input, _Tp& __output, _Op __op, __SE_CALLER) {
        __output = __warp.previous(__warp.inclusive_scan(__input, __op, __caller), __caller);
    }
    template <class _Op> __SE_DEVICE void ExclusiveScan(_Tp __input, _Tp& __output, _Op __op, _Tp& __total, __SE_CALLER) {
        __output = __warp.previous(__scan(__input, __op, __total, __caller), __caller);
    }
    template <class _Op> __SE_DEVICE void ExclusiveScan(_Tp __input, _Tp& __output, _Tp __initial, _Op __op, __SE_CALLER) {
        __output = __shifted(__op(__initial, __warp.inclusive_scan(__input, __op, __caller)), __initial, __caller);
    }
    template <class _Op> __SE_DEVICE void ExclusiveScan(_Tp __input, _Tp& __output, _Tp __initial, _Op __op, _Tp& __total, __SE_CALLER) {
        __output = __shifted(__op(__initial, __scan(__input, __op, __total, __caller)), __initial, __caller);
    }

    __SE_DEVICE void InclusiveSum(_Tp __input, _Tp& __output, __SE_CALLER) { InclusiveScan(__input, __output, Sum(), __caller); }
    __SE_DEVICE void InclusiveSum(_Tp __input, _Tp& __output, _Tp& __total, __SE_CALLER) {
        InclusiveScan(__input, __output, Sum(), __total, __caller);
    }
    __SE_DEVICE void ExclusiveSum(_Tp __input, _Tp& __output, __SE_CALLER) {
        Sum __sum;
        __output = __shifted(__warp.inclusive_scan(__input, __sum, __caller), _Tp{}, __caller);
    }
    __SE_DEVICE void ExclusiveSum(_Tp __input, _Tp& __output, _Tp& __total, __SE_CALLER) {
        __output = __shifted(__scan(__input, Sum(), __total, __caller), _Tp{}, __caller);
    }

private:
    __streamexec::LogicalWarp<_Width> __warp;

    template <class _Op> __SE_DEVICE _Tp __scan(_Tp __input, _Op __op, _Tp& __total, _Caller __caller) {
        __input = __warp.inclusive_scan(__input, __op, __caller);
        __total = __warp.value_of(__input, _Width - 1, __caller);
        return __input;
    }
    __SE_DEVICE _Tp __shifted(_Tp __inclusive, _Tp __initial, _Caller __caller) {
        const _Tp __before = __warp.previous(__inclusive, __caller);
        return __warp.rank ? __before : __initial;
    }
};

// Every algorithm is done as BLOCK_SCAN_WARP_SCANS.
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class _Tp, int _DimX, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int _DimY = 1, int _DimZ = 1, int = 0> class BlockScan {
    static constexpr int __threads = _DimX * _DimY * _DimZ, __warps = (__threads + 31) / 32;
    typedef __streamexec::Caller _Caller;

    // What comes before a thread's first item. The first thread may have nothing there.
    struct _Prefix {
        bool __exists;
        _Tp __value;
        template <class _Op> __SE_DEVICE _Prefix __then(const _Prefix& __later, _Op& __op) const {
            return !__later.__exists ? *this : !__exists ? __later : _Prefix{true, _Tp(__op(__value, __later.__value))};
        }
    };

public:
    // Each warp's total, and then the callback's result.
    struct TempStorage : Uninitialized<_Tp[__warps + 1]> {};
    __SE_DEVICE BlockScan() : __storage(__streamexec::private_storage<TempStorage>()) {}
    __SE_DEVICE BlockScan(TempStorage& __given) : __storage(__given) {}

    // Each function takes one item or an array of them. Its last argument, if any, either receives
    // the block's total, or is a callback that the first warp calls with the total to get a prefix.
#define __SE_SCANS(ITEMS, INPUT, OUTPUT)                                                                        \
    template <ITEMS class _Op> __SE_DEVICE void InclusiveScan(INPUT, OUTPUT, _Op __op, __SE_CALLER) {           \
        __scan<true>(__input, __output, nullptr, __op, NullType(), __caller);                                   \
    }                                                                                                           \
    template <ITEMS class _Op, class _Last>                                                                     \
    __SE_DEVICE void InclusiveScan(INPUT, OUTPUT, _Op __op, _Last& __last, __SE_CALLER) {                       \
        __scan<true>(__input, __output, nullptr, __op, __last, __caller);                                       \
    }                                                                                                           \
    template <ITEMS class _Op> __SE_DEVICE void ExclusiveScan(INPUT, OUTPUT, _Tp __initial, _Op __op, __SE_CALLER) { \
        __scan<false>(__input, __output, &__initial, __op, NullType(), __caller);                               \
    }                                                                                                           \
    template <ITEMS class _Op>                                                                                  \
    __SE_DEVICE void ExclusiveScan(INPUT, OUTPUT, _Tp __initial, _Op __op, _Tp& __total, __SE_CALLER) {         \
        __scan<false>(__input, __output, &__initial, __op, __total, __caller);                                  \
    }                                                                                                           \
    template <ITEMS class _Op, class _Last, class = std::enable_if_t<!std::is_convertible<_Op, _Tp>::value>>    \
    __SE_DEVICE void ExclusiveScan(INPUT, OUTPUT, _Op __op, _Last& __last, __SE_CALLER) {                       \
        __scan<false>(__input, __output, nullptr, __op, __last, __caller);                                      \
    }                                                                                                           \
    template <ITEMS class = void> __SE_DEVICE void InclusiveSum(INPUT, OUTPUT, __SE_CALLER) {                   \
        __scan<true>(__input, __output, nullptr, Sum(), NullType(), __caller);                                  \
    }                                                                                                           \
    template <ITEMS class _Last> __SE_DEVICE void InclusiveSum(INPUT, OUTPUT, _Last& __last, __SE_CALLER) {     \
        __scan<true>(__input, __output, nullptr, Sum(), __last, __caller);                                      \
    }                                                                                                           \
    template <ITEMS class = void> __SE_DEVICE void ExclusiveSum(INPUT, OUTPUT, __SE_CALLER) {                   \
        const _Tp __zero{};                                                                                     \
        __scan<false>(__input, __output, &__zero, Sum(), NullType(), __caller);                                 \
    }                                                                                                           \
    template <ITEMS class _Last> __SE_DEVICE void ExclusiveSum(INPUT, OUTPUT, _Last& __last, __SE_CALLER) {     \
        const _Tp __zero{};                                                                                     \
        __scan<false>(__input, __output, &__zero, Sum(), __last, __caller);                                     \
    }
#define __SE_ITEMS int _Items,
    __SE_SCANS(, _Tp __input, _Tp& __output)
    __SE_SCANS(__SE_ITEMS, _Tp (&__input)[_Items], _Tp (&__output)[_Items])
#undef __SE_ITEMS
#undef __SE_SCANS

private:
    TempStorage& __storage;

    template <bool _Inclusive, class _Op, class _Last>
    __SE_DEVICE void __scan(_Tp __input, _Tp& __output, const _Tp* __initial, _Op __op, _Last&& __last, _Caller __caller) {
        _Tp __items[1] = {__input};
        __scan<_Inclusive>(__items, __items, __initial, __op, __last, __caller);
        __output = __items[0];
    }

    template <bool _Inclusive, int _Items, class _Op, class _Last>
    __SE_DEVICE void __scan(_Tp (&__input)[_Items], _Tp (&__output)[_Items], const _Tp* __initial, _Op __op,
                            _Last&& __last, _Caller __caller) {
        const int __rank = __streamexec::block_rank();
        const __streamexec::LogicalWarp<32> __warp{};
        const _Tp __within = __warp.inclusive_scan(__streamexec::fold(__input, __op), __op, __caller);
        _Prefix __prefix{__warp.rank != 0, __warp.previous(__within, __caller)};

        _Tp* const __totals = __storage.Alias();
        if (__warp.rank == 31 || __rank == __threads - 1) __totals[__rank / 32] = __within;
        __streamexec::sync_block(__caller);
        _Tp __total = __totals[0];
#pragma unroll
        for (int __next = 1; __next < __warps; __next++) {
            if (__next == __rank / 32) __prefix = _Prefix{true, __total}.__then(__prefix, __op);
            __total = __op(__total, __totals[__next]);
        }

        if constexpr (std::is_same<std::decay_t<_Last>, _Tp>::value) {
            __last = __total;
        } else if constexpr (!std::is_same<std::decay_t<_Last>, NullType>::value) {
            if (__rank < 32) {
                const _Tp __given = __last(__total);
                if (__rank == 0) __totals[__warps] = __given;
            }
            __streamexec::sync_block(__caller);
            __initial = &__totals[__warps];
        }
        if (__initial) __prefix = _Prefix{true, *__initial}.__then(__prefix, __op);
#pragma unroll
        for (int __at = 0; __at < _Items; __at++) {
            const _Prefix __next = __prefix.__then(_Prefix{true, __input[__at]}, __op);
            __output[__at] = _Inclusive ? __next.__value : __prefix.__value;
            __prefix = __next;
        }
    }
};

}
