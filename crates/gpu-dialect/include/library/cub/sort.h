// cub::BlockRadixSort: a stable sort of a block's keys, with or without values, one bit at a time.
#pragma once
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_scan.cuh>

namespace cub {

template <class _Key, int _DimX, int _Items, class _Value = NullType, int = 4, bool = true,
          BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS, int = 0, int _DimY = 1, int _DimZ = 1, int = 0>
class BlockRadixSort {
    static_assert(std::is_arithmetic<_Key>::value, "the built-in BlockRadixSort takes integers, floats and doubles as keys");
    typedef BlockScan<int, _DimX, BLOCK_SCAN_WARP_SCANS, _DimY, _DimZ> _Scan;
    typedef BlockExchange<_Key, _DimX, _Items, false, _DimY, _DimZ> _Keys;
    typedef BlockExchange<_Value, _DimX, _Items, false, _DimY, _DimZ> _Values;
    static constexpr int __bits = 8 * sizeof(_Key);

public:
    union TempStorage {
        typename _Scan::TempStorage __scan;
        typename _Keys::TempStorage __keys;
        typename _Values::TempStorage __values;
    };
    __SE_DEVICE BlockRadixSort() : __storage(__streamexec::private_storage<TempStorage>()) {}
    __SE_DEVICE BlockRadixSort(TempStorage& __given) : __storage(__given) {}

#define __SE_SORT(name, descending, striped)                                                                    \
    __SE_DEVICE void name(_Key (&__keys)[_Items], int __begin = 0, int __end = __bits, __SE_CALLER) {           \
        __sort(__keys, nullptr, __begin, __end, descending, striped, __caller);                                 \
    }                                                                                                           \
    __SE_DEVICE void name(_Key (&__keys)[_Items], _Value (&__values)[_Items], int __begin = 0, int __end = __bits, __SE_CALLER) { \
        __sort(__keys, &__values, __begin, __end, descending, striped, __caller);                               \
    }
    __SE_SORT(Sort, false, false) __SE_SORT(SortBlockedToStriped, false, true)
    __SE_SORT(SortDescending, true, false) __SE_SORT(SortDescendingBlockedToStriped, true, true)
#undef __SE_SORT

private:
    TempStorage& __storage;

    // Bits whose unsigned order is the keys' own. Both zeros count as equal.
    static __SE_DEVICE unsigned long long __ordered(_Key __key) {
        const unsigned long long __sign = 1ULL << (__bits - 1);
        unsigned long long __word = 0;
        memcpy(&__word, &__key, sizeof __key);
        if (std::is_floating_point<_Key>::value && __word > __sign) return ~__word;
        return std::is_floating_point<_Key>::value ? __word | __sign : std::is_signed<_Key>::value ? __word ^ __sign : __word;
    }

    __SE_DEVICE void __sort(_Key (&__keys)[_Items], _Value (*__values)[_Items], int __begin, int __end,
                            bool __descending, bool __striped, __streamexec::Caller __caller) {
        for (int __bit = __begin; __bit < __end; __bit++) {
            int __goes_first[_Items], __ranks[_Items], __firsts;
            for (int __n = 0; __n < _Items; __n++) __goes_first[__n] = (__ordered(__keys[__n]) >> __bit & 1) == __descending;
            _Scan(__storage.__scan).ExclusiveSum(__goes_first, __ranks, __firsts, __caller);
            for (int __n = 0; __n < _Items; __n++)
                if (!__goes_first[__n]) __ranks[__n] = __firsts + __streamexec::block_rank() * _Items + __n - __ranks[__n];
            const bool __stripes = __striped && __bit + 1 == __end;
            __scatter(_Keys(__storage.__keys), __keys, __ranks, __stripes, __caller);
            if (__values) __scatter(_Values(__storage.__values), *__values, __ranks, __stripes, __caller);
            __streamexec::sync_block(__caller);
        }
    }

    template <class _Exchange, class _Tp>
    static __SE_DEVICE void __scatter(_Exchange __exchange, _Tp (&__items)[_Items], int (&__ranks)[_Items],
                                      bool __stripes, __streamexec::Caller __caller) {
        __streamexec::sync_block(__caller);
        __stripes ? __exchange.ScatterToStriped(__items, __ranks, __caller) : __exchange.ScatterToBlocked(__items, __ranks, __caller);
    }
};

}
