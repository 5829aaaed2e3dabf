// Cooperative groups' tiles, whose size is known at compile time.
#pragma once
#include <streamexec/memory_order.h>

namespace __streamexec {

// What tiles of several warps exchange their values through.
struct TileScratch {
    // The arrivals at each tile's barrier. Those of the tiles of `n` threads start at `1024 / n`.
    unsigned arrivals[32];
    // One value for each warp.
    alignas(16) char slots[32][32];
};

template <class = void> __SE_DEVICE TileScratch& tile_scratch() {
    __shared__ TileScratch __scratch;
    return __scratch;
}

template <unsigned _Size, bool = (_Size > 32)> struct Tile;

template <unsigned _Size> struct Tile<_Size, false> : cooperative_groups::coalesced_group {
    __SE_DEVICE Tile(unsigned __index, unsigned __siblings)
        : coalesced_group(lanes_from(__first(), _Size), __index, __siblings) {}

    __SE_DEVICE void sync(__SE_CALLER) const { sync_lanes(__lanes, __caller); }
    __SE_DEVICE unsigned ballot(int __vote, __SE_CALLER) const { return ballot_of(__lanes, __vote, __caller) >> __first(); }
    template <class _Tp> __SE_DEVICE unsigned match_any(_Tp __value, __SE_CALLER) const {
        return __match_any_sync(__mask(), __value __SE_AND_LINE) >> __first();
    }
#define __SE_SHUFFLE(name)                                                                  \
    template <class _Tp> __SE_DEVICE _Tp name(_Tp __value, unsigned __which, __SE_CALLER) const { \
        const auto __members = __mask();                                                    \
        return by_words(__value, [=](ShuffleWord __word) {                                  \
            return __##name##_sync(__members, __word, __which, _Size __SE_AND_LINE);        \
        });                                                                                 \
    }
    __SE_SHUFFLE(shfl) __SE_SHUFFLE(shfl_up) __SE_SHUFFLE(shfl_down) __SE_SHUFFLE(shfl_xor)
#undef __SE_SHUFFLE

    template <class _Tp, class _Op> __SE_DEVICE _Tp __reduce(_Tp __value, _Op __op, Caller __caller) const {
#pragma unroll
        for (unsigned __flip = _Size / 2; __flip > 0; __flip /= 2) __value = __op(__value, shfl_xor(__value, __flip, __caller));
        return __value;
    }

    static __SE_DEVICE unsigned __first() { return lane() / _Size * _Size; }
};

template <unsigned _Size> struct Tile<_Size, true> {
    __SE_DEVICE Tile(unsigned __index, unsigned __siblings) : __rank(__index), __count(__siblings) {}
    __SE_DEVICE unsigned meta_group_rank() const { return __rank; }
    __SE_DEVICE unsigned meta_group_size() const { return __count; }

    // The count only grows, so each multiple of the number of warps ends one round.
    __SE_DEVICE void sync(__SE_CALLER) const {
        unsigned* const __arrivals = &tile_scratch().arrivals[(1024 + block_rank()) / _Size];
        fence<BLOCK>();
        sync_lanes(~0u, __caller);
        const unsigned __before = value_of_lane(~0u, lane() ? 0 : add_to_word<BLOCK>(__arrivals, 1u), 0, __caller);
        wait_until([=] { return int(load_word(__arrivals) - (__before | (__warps - 1))) > 0; });
        fence<BLOCK>();
    }
    __SE_DEVICE int any(int __vote, __SE_CALLER) const { return __reduce(int(__vote != 0), cooperative_groups::bit_or<int>(), __caller); }
    __SE_DEVICE int all(int __vote, __SE_CALLER) const { return !any(!__vote, __caller); }

    // Every thread names the same source.
    template <class _Tp> __SE_DEVICE _Tp shfl(_Tp __value, unsigned __from, __SE_CALLER) const {
        if ((block_rank() - __from) % _Size == 0) __slot<_Tp>(0) = __value;
        sync(__caller);
        __value = __slot<_Tp>(0);
        sync(__caller);
        return __value;
    }

    template <class _Tp, class _Op> __SE_DEVICE _Tp __reduce(_Tp __value, _Op __op, Caller __caller) const {
        __value = Tile<32>(0, 1).__reduce(__value, __op, __caller);
        if (lane() == 0) __slot<_Tp>(block_rank() % _Size / 32) = __value;
        sync(__caller);
        __value = __slot<_Tp>(0);
        for (unsigned __warp = 1; __warp < __warps; __warp++) __value = __op(__value, __slot<_Tp>(__warp));
        sync(__caller);
        return __value;
    }

    template <class _Tp> static __SE_DEVICE _Tp& __slot(unsigned __warp) {
        static_assert(sizeof(_Tp) <= 32, "a tile of several warps exchanges values of at most 32 bytes");
        return *(_Tp*)tile_scratch().slots[block_rank() / _Size * __warps + __warp];
    }

    static constexpr unsigned __warps = _Size / 32;
    unsigned __rank, __count;
};

}

namespace cooperative_groups {

template <unsigned _Size, class _Parent = void> struct thread_block_tile : __streamexec::Tile<_Size> {
    static_assert(_Size >= 1 && _Size <= 1024 && (_Size & (_Size - 1)) == 0, "a tile's size is a power of two, up to 1024");

    __SE_DEVICE thread_block_tile(unsigned __rank_in_parent, unsigned __parent_size)
        : __streamexec::Tile<_Size>(__rank_in_parent / _Size, (__parent_size + _Size - 1) / _Size) {}
    template <class _Other>
    __SE_DEVICE thread_block_tile(const thread_block_tile<_Size, _Other>& __tile) : __streamexec::Tile<_Size>(__tile) {}

    static __device__ constexpr unsigned num_threads() { return _Size; }
    static __device__ constexpr unsigned size() { return _Size; }
    static __SE_DEVICE unsigned thread_rank() { return __streamexec::block_rank() % _Size; }
};

// NVIDIA's tiles of several warps need this before sm_80. These bring their own.
template <unsigned = 1024> struct block_tile_memory {};
template <unsigned _Most> __SE_DEVICE thread_block this_thread_block(block_tile_memory<_Most>&) { return {}; }

__SE_DEVICE thread_block_tile<1> this_thread() { return {0, 1}; }

template <unsigned _Size, class _Parent>
__SE_DEVICE thread_block_tile<_Size, _Parent> tiled_partition(const _Parent& __parent, __SE_CALLER) {
    if constexpr (_Size > 32 && __is_base_of(thread_group, _Parent)) {
        __parent.sync(__caller);
        if (__parent.thread_rank() < 32) __streamexec::tile_scratch().arrivals[__parent.thread_rank()] = 0;
        __parent.sync(__caller);
    }
    return {__parent.thread_rank(), __parent.size()};
}

template <unsigned _Size, class _Parent, class _Tp, class _Op>
__SE_DEVICE _Tp reduce(const thread_block_tile<_Size, _Parent>& __tile, _Tp __value, _Op __op, __SE_CALLER) {
    return __tile.__reduce(__value, __op, __caller);
}

}
