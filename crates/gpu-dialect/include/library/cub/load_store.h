// CUB's loads and stores of a tile, by a block or a warp.
//
// The algorithms differ only in speed, except that the striped ones leave the items striped. Each
// thread here reads or writes its own items directly.
#pragma once
#include <cub/util_type.cuh>

namespace __streamexec {

// Thread `__rank` has the items `__first + n * __step`. Those from `__valid` on do not exist.
struct Arrangement {
    int __first, __step;

    template <class _Iterator, class _Tp, int _Items>
    __SE_DEVICE void load(_Iterator __from, _Tp (&__items)[_Items], int __valid = 0x7fffffff) const {
#pragma unroll
        for (int __n = 0; __n < _Items; __n++)
            if (__first + __n * __step < __valid) __items[__n] = __from[__first + __n * __step];
    }
    template <class _Iterator, class _Tp, int _Items, class _Default>
    __SE_DEVICE void load(_Iterator __from, _Tp (&__items)[_Items], int __valid, _Default __otherwise) const {
#pragma unroll
        for (_Tp& __item : __items) __item = __otherwise;
        load(__from, __items, __valid);
    }
    template <class _Iterator, class _Tp, int _Items>
    __SE_DEVICE void store(_Iterator __to, _Tp (&__items)[_Items], int __valid = 0x7fffffff) const {
#pragma unroll
        for (int __n = 0; __n < _Items; __n++)
            if (__first + __n * __step < __valid) __to[__first + __n * __step] = __items[__n];
    }
};

__SE_DEVICE Arrangement blocked(int __rank, int __items) { return {__rank * __items, 1}; }
__SE_DEVICE Arrangement striped(int __rank, int __threads) { return {__rank, __threads}; }
__SE_DEVICE Arrangement warp_striped(int __rank, int __items) { return {__rank / 32 * 32 * __items + __rank % 32, 32}; }

// What the four classes are made of. `_Width` is a logical warp's, or 0 for a block.
template <int _Items, int _Threads, int _Width, bool _Striped, bool _Transposes> struct TileAccess {
    struct TempStorage {};
    TileAccess() = default;
    __SE_DEVICE TileAccess(TempStorage&) {}

protected:
    static __SE_DEVICE Arrangement __arrangement() {
        const int __rank = _Width ? lane() % _Threads : block_rank();
        return _Striped ? striped(__rank, _Threads) : blocked(__rank, _Items);
    }
    // CUB's transposes wait for the other threads, and a kernel that works in place relies on that.
    static __SE_DEVICE void __meet(Caller __caller) {
        if (_Transposes) _Width ? sync_lanes(LogicalWarp<_Width ? _Width : 1>().lanes, __caller) : sync_block(__caller);
    }
};

template <class _Tp, int _Items, int _Threads, int _Width, bool _Striped, bool _Transposes>
struct TileLoad : TileAccess<_Items, _Threads, _Width, _Striped, _Transposes> {
    using TileAccess<_Items, _Threads, _Width, _Striped, _Transposes>::TileAccess;
    template <class _Iterator> __SE_DEVICE void Load(_Iterator __from, _Tp (&__items)[_Items], int __valid = 0x7fffffff, __SE_CALLER) {
        this->__arrangement().load(__from, __items, __valid);
        this->__meet(__caller);
    }
    template <class _Iterator, class _Default>
    __SE_DEVICE void Load(_Iterator __from, _Tp (&__items)[_Items], int __valid, _Default __otherwise, __SE_CALLER) {
        this->__arrangement().load(__from, __items, __valid, __otherwise);
        this->__meet(__caller);
    }
};

template <class _Tp, int _Items, int _Threads, int _Width, bool _Striped, bool _Transposes>
struct TileStore : TileAccess<_Items, _Threads, _Width, _Striped, _Transposes> {
    using TileAccess<_Items, _Threads, _Width, _Striped, _Transposes>::TileAccess;
    template <class _Iterator> __SE_DEVICE void Store(_Iterator __to, _Tp (&__items)[_Items], int __valid = 0x7fffffff, __SE_CALLER) {
        this->__meet(__caller);
        this->__arrangement().store(__to, __items, __valid);
    }
};

}

namespace cub {

#define __SE_DIRECT(Name, member)                                                                           \
    template <class _Iterator, class _Tp, int _Items, class... _Rest>                                       \
    __SE_DEVICE void Name##DirectBlocked(int __rank, _Iterator __at, _Tp (&__items)[_Items], _Rest... __rest) { \
        __streamexec::blocked(__rank, _Items).member(__at, __items, __rest...);                             \
    }                                                                                                       \
    template <int _Threads, class _Iterator, class _Tp, int _Items, class... _Rest>                         \
    __SE_DEVICE void Name##DirectStriped(int __rank, _Iterator __at, _Tp (&__items)[_Items], _Rest... __rest) { \
        __streamexec::striped(__rank, _Threads).member(__at, __items, __rest...);                           \
    }                                                                                                       \
    template <class _Iterator, class _Tp, int _Items, class... _Rest>                                       \
    __SE_DEVICE void Name##DirectWarpStriped(int __rank, _Iterator __at, _Tp (&__items)[_Items], _Rest... __rest) { \
        __streamexec::warp_striped(__rank, _Items).member(__at, __items, __rest...);                        \
    }                                                                                                       \
    template <class _Pointer, class _Tp, int _Items>                                                        \
    __SE_DEVICE void Name##DirectBlockedVectorized(int __rank, _Pointer __at, _Tp (&__items)[_Items]) {     \
        Name##DirectBlocked(__rank, __at, __items);                                                         \
    }

#define __SE_CLASSES(Name, NAME)                                                                            \
    enum Block##Name##Algorithm {                                                                           \
        BLOCK_##NAME##_DIRECT, BLOCK_##NAME##_STRIPED, BLOCK_##NAME##_VECTORIZE, BLOCK_##NAME##_TRANSPOSE,  \
        BLOCK_##NAME##_WARP_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE_TIMESLICED                             \
    };                                                                                                      \
    enum Warp##Name##Algorithm {                                                                            \
        WARP_##NAME##_DIRECT, WARP_##NAME##_STRIPED, WARP_##NAME##_VECTORIZE, WARP_##NAME##_TRANSPOSE       \
    };                                                                                                      \
    template <class _Tp, int _DimX, int _Items, Block##Name##Algorithm _How = BLOCK_##NAME##_DIRECT,        \
              int _DimY = 1, int _DimZ = 1, int = 0>                                                        \
    using Block##Name = __streamexec::Tile##Name<_Tp, _Items, _DimX * _DimY * _DimZ, 0,                     \
                                                 _How == BLOCK_##NAME##_STRIPED, (_How > BLOCK_##NAME##_VECTORIZE)>; \
    template <class _Tp, int _Items, Warp##Name##Algorithm _How = WARP_##NAME##_DIRECT, int _Width = 32, int = 0> \
    using Warp##Name = __streamexec::Tile##Name<_Tp, _Items, _Width, _Width,                                \
                                                _How == WARP_##NAME##_STRIPED, _How == WARP_##NAME##_TRANSPOSE>;

__SE_DIRECT(Load, load) __SE_CLASSES(Load, LOAD)
__SE_DIRECT(Store, store) __SE_CLASSES(Store, STORE)
#undef __SE_CLASSES
#undef __SE_DIRECT

}
