// cub::WarpReduce and cub::BlockReduce. The result is valid in the first thread.
#pragma once
#include <cub/util_type.cuh>

namespace cub {

template <class _Tp, int _Width = 32, int = 0> class WarpReduce {
public:
    struct TempStorage {};
    __SE_DEVICE WarpReduce(TempStorage&) {}

    template <class _Op> __SE_DEVICE _Tp Reduce(_Tp __input, _Op __op, int __valid = _Width, __SE_CALLER) {
        return __warp.reduce(__input, __op, __valid, __caller);
    }
    __SE_DEVICE _Tp Sum(_Tp __input, int __valid = _Width, __SE_CALLER) { return Reduce(__input, cub::Sum(), __valid, __caller); }
    __SE_DEVICE _Tp Max(_Tp __input, int __valid = _Width, __SE_CALLER) { return Reduce(__input, cub::Max(), __valid, __caller); }
    __SE_DEVICE _Tp Min(_Tp __input, int __valid = _Width, __SE_CALLER) { return Reduce(__input, cub::Min(), __valid, __caller); }

    // Each segment's result is valid in its first thread.
    template <class _Op, class _Flag> __SE_DEVICE _Tp HeadSegmentedReduce(_Tp __input, _Flag __is_head, _Op __op, __SE_CALLER) {
        return __segmented(__input, __flags(__is_head, __caller) >> 1, __op, __caller);
    }
    template <class _Op, class _Flag> __SE_DEVICE _Tp TailSegmentedReduce(_Tp __input, _Flag __is_tail, _Op __op, __SE_CALLER) {
        return __segmented(__input, __flags(__is_tail, __caller), __op, __caller);
    }
    template <class _Flag> __SE_DEVICE _Tp HeadSegmentedSum(_Tp __input, _Flag __is_head, __SE_CALLER) {
        return HeadSegmentedReduce(__input, __is_head, cub::Sum(), __caller);
    }
    template <class _Flag> __SE_DEVICE _Tp TailSegmentedSum(_Tp __input, _Flag __is_tail, __SE_CALLER) {
        return TailSegmentedReduce(__input, __is_tail, cub::Sum(), __caller);
    }

private:
    __streamexec::LogicalWarp<_Width> __warp;

    // The flags of this thread and the later ones, with its own as the lowest bit.
    __SE_DEVICE unsigned __flags(bool __flag, __streamexec::Caller __caller) {
        return __streamexec::ballot_of(__warp.lanes, __flag, __caller) >> LaneId();
    }
    template <class _Op> __SE_DEVICE _Tp __segmented(_Tp __input, unsigned __tails, _Op& __op, __streamexec::Caller __caller) {
        return __warp.reduce(__input, __op, __tails ? __warp.rank + __ffs(int(__tails)) : _Width, __caller);
    }
};

// Every algorithm is done as CUB's default one: within each warp, and then across them.
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

template <class _Tp, int _DimX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int _DimY = 1, int _DimZ = 1, int = 0>
class BlockReduce {
    static constexpr int __threads = _DimX * _DimY * _DimZ, __warps = (__threads + 31) / 32;

public:
    struct TempStorage : Uninitialized<_Tp[__warps]> {};
    __SE_DEVICE BlockReduce() : __storage(__streamexec::private_storage<TempStorage>()) {}
    __SE_DEVICE BlockReduce(TempStorage& __given) : __storage(__given) {}

    template <class _Op> __SE_DEVICE _Tp Reduce(_Tp __input, _Op __op, int __valid = __threads, __SE_CALLER) {
        const int __rank = __streamexec::block_rank();
        if (__valid > __threads) __valid = __threads;
        __input = __streamexec::LogicalWarp<32>().reduce(__input, __op, __valid - __rank / 32 * 32, __caller);
        if (__rank % 32 == 0) __storage.Alias()[__rank / 32] = __input;
        __streamexec::sync_block(__caller);
        if (__rank == 0) {
#pragma unroll
            for (int __warp = 1; __warp < __warps; __warp++)
                if (__warp * 32 < __valid) __input = __op(__input, __storage.Alias()[__warp]);
        }
        return __input;
    }
    template <int _Items, class _Op> __SE_DEVICE _Tp Reduce(_Tp (&__inputs)[_Items], _Op __op, __SE_CALLER) {
        return Reduce(__streamexec::fold(__inputs, __op), __op, __threads, __caller);
    }
    __SE_DEVICE _Tp Sum(_Tp __input, int __valid = __threads, __SE_CALLER) { return Reduce(__input, cub::Sum(), __valid, __caller); }
    template <int _Items> __SE_DEVICE _Tp Sum(_Tp (&__inputs)[_Items], __SE_CALLER) { return Reduce(__inputs, cub::Sum(), __caller); }

private:
    TempStorage& __storage;
};

}
