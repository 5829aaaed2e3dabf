// cub::BlockExchange, which rearranges a tile among a block's threads through shared memory.
#pragma once
#include <cub/block/block_load.cuh>

namespace cub {

template <class _Tp, int _DimX, int _Items, bool = false, int _DimY = 1, int _DimZ = 1, int = 0> class BlockExchange {
    static constexpr int __threads = _DimX * _DimY * _DimZ;

public:
    struct TempStorage : Uninitialized<_Tp[__threads * _Items]> {};
    __SE_DEVICE BlockExchange() : __storage(__streamexec::private_storage<TempStorage>()) {}
    __SE_DEVICE BlockExchange(TempStorage& __given) : __storage(__given) {}

#define __SE_MOVE(name, from, to)                                                                               \
    template <class _Up> __SE_DEVICE void name(_Tp (&__input)[_Items], _Up (&__output)[_Items], __SE_CALLER) {  \
        from.store(__storage.Alias(), __input);                                                                 \
        __streamexec::sync_block(__caller);                                                                     \
        to.load(__storage.Alias(), __output);                                                                   \
    }                                                                                                           \
    __SE_DEVICE void name(_Tp (&__items)[_Items], __SE_CALLER) { name(__items, __items, __caller); }
    __SE_MOVE(StripedToBlocked, __striped(), __blocked()) __SE_MOVE(BlockedToStriped, __blocked(), __striped())
    __SE_MOVE(WarpStripedToBlocked, __warp_striped(), __blocked()) __SE_MOVE(BlockedToWarpStriped, __blocked(), __warp_striped())
#undef __SE_MOVE

#define __SE_SCATTER(name, to)                                                                                  \
    template <class _Up, class _Rank>                                                                           \
    __SE_DEVICE void name(_Tp (&__input)[_Items], _Up (&__output)[_Items], _Rank (&__ranks)[_Items], __SE_CALLER) { \
        for (int __n = 0; __n < _Items; __n++) __storage.Alias()[__ranks[__n]] = __input[__n];                  \
        __streamexec::sync_block(__caller);                                                                     \
        to.load(__storage.Alias(), __output);                                                                   \
    }                                                                                                           \
    template <class _Rank> __SE_DEVICE void name(_Tp (&__items)[_Items], _Rank (&__ranks)[_Items], __SE_CALLER) { \
        name(__items, __items, __ranks, __caller);                                                              \
    }
    __SE_SCATTER(ScatterToBlocked, __blocked()) __SE_SCATTER(ScatterToStriped, __striped())
#undef __SE_SCATTER

private:
    TempStorage& __storage;

    static __SE_DEVICE __streamexec::Arrangement __blocked() { return __streamexec::blocked(__streamexec::block_rank(), _Items); }
    static __SE_DEVICE __streamexec::Arrangement __striped() { return __streamexec::striped(__streamexec::block_rank(), __threads); }
    static __SE_DEVICE __streamexec::Arrangement __warp_striped() { return __streamexec::warp_striped(__streamexec::block_rank(), _Items); }
};

}
