// Cooperative groups: the grid, the block, and any lanes of a warp of 32.
//
// The header that includes this one declares `is_cooperative` and `sync_grid` in __streamexec.
#pragma once
#include <streamexec/lanes.h>

namespace cooperative_groups {

// A whole block or some lanes of a warp, as told at run time.
class thread_group {
public:
    __SE_DEVICE explicit thread_group(unsigned __members) : __lanes(__members) {}
    __SE_DEVICE void sync(__SE_CALLER) const {
        __lanes ? __streamexec::sync_lanes(__lanes, __caller) : __streamexec::sync_block(__caller);
    }
    __SE_DEVICE unsigned num_threads() const { return __lanes ? __popc(__lanes) : __streamexec::block_threads(); }
    __SE_DEVICE unsigned size() const { return num_threads(); }
    __SE_DEVICE unsigned thread_rank() const {
        return __lanes ? __popc(__lanes & __streamexec::lanes_below()) : __streamexec::block_rank();
    }

    __SE_DEVICE __streamexec::GroupMask __mask() const { return __streamexec::GroupMask{__lanes}; }

    // Zero stands for the block.
    unsigned __lanes;
};

struct thread_block : thread_group {
    __SE_DEVICE thread_block() : thread_group(0) {}
    static __SE_DEVICE void sync(__SE_CALLER) { __streamexec::sync_block(__caller); }
    static __SE_DEVICE unsigned num_threads() { return __streamexec::block_threads(); }
    static __SE_DEVICE unsigned size() { return num_threads(); }
    static __SE_DEVICE unsigned thread_rank() { return __streamexec::block_rank(); }
    static __SE_DEVICE dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static __SE_DEVICE dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    static __SE_DEVICE dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    static __SE_DEVICE dim3 group_dim() { return dim_threads(); }
};

// Some of a warp's lanes, ranked in their order.
struct coalesced_group : thread_group {
    __SE_DEVICE explicit coalesced_group(unsigned __members, unsigned __index = 0, unsigned __siblings = 1)
        : thread_group(__members), __rank(__index), __count(__siblings) {}
    __SE_DEVICE unsigned meta_group_rank() const { return __rank; }
    __SE_DEVICE unsigned meta_group_size() const { return __count; }
    __SE_DEVICE int any(int __vote, __SE_CALLER) const { return __any_sync(__mask(), __vote __SE_AND_LINE); }
    __SE_DEVICE int all(int __vote, __SE_CALLER) const { return __all_sync(__mask(), __vote __SE_AND_LINE); }
    __SE_DEVICE unsigned ballot(int __vote, __SE_CALLER) const {
        return __by_rank(__streamexec::ballot_of(__lanes, __vote, __caller));
    }
    template <class _Tp> __SE_DEVICE unsigned match_any(_Tp __value, __SE_CALLER) const {
        return __by_rank(__match_any_sync(__mask(), __value __SE_AND_LINE));
    }
    template <class _Tp> __SE_DEVICE unsigned match_all(_Tp __value, int& __same, __SE_CALLER) const {
        return __by_rank(__match_all_sync(__mask(), __value, &__same __SE_AND_LINE));
    }
    template <class _Tp> __SE_DEVICE _Tp shfl(_Tp __value, unsigned __from, __SE_CALLER) const {
        return __streamexec::value_of_lane(__lanes, __value, __streamexec::lane_of_rank(__lanes, __from % size()), __caller);
    }
    template <class _Tp> __SE_DEVICE _Tp shfl_up(_Tp __value, unsigned __by, __SE_CALLER) const {
        return shfl(__value, thread_rank() - (__by <= thread_rank() ? __by : 0), __caller);
    }
    template <class _Tp> __SE_DEVICE _Tp shfl_down(_Tp __value, unsigned __by, __SE_CALLER) const {
        return shfl(__value, thread_rank() + (__by < size() - thread_rank() ? __by : 0), __caller);
    }

    // Turns a mask of lanes into one of ranks.
    __SE_DEVICE unsigned __by_rank(unsigned __chosen) const {
        unsigned __ranks = 0, __next = 0;
        for (unsigned __left = __lanes; __left; __left &= __left - 1)
            __ranks |= unsigned((__chosen & __left & -__left) != 0) << __next++;
        return __ranks;
    }

    unsigned __rank, __count;
};

struct grid_group {
    static __SE_DEVICE unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
    static __SE_DEVICE unsigned long long block_rank() {
        return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static __SE_DEVICE unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static __SE_DEVICE unsigned long long size() { return num_threads(); }
    static __SE_DEVICE unsigned long long thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static __SE_DEVICE dim3 block_index() { return thread_block::group_index(); }
    static __SE_DEVICE dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    static __SE_DEVICE dim3 group_dim() { return dim_blocks(); }
    static __SE_DEVICE dim3 dim_threads() {
        return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
    }
    static __SE_DEVICE dim3 thread_index() {
        return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                    blockIdx.z * blockDim.z + threadIdx.z);
    }
    template <class _Tp = void> static __SE_DEVICE bool is_valid() { return __streamexec::is_cooperative<_Tp>(); }
    static __SE_DEVICE void sync(__SE_CALLER) { __streamexec::sync_grid(__caller); }
};

__SE_DEVICE thread_block this_thread_block() { return {}; }
__SE_DEVICE grid_group this_grid() { return {}; }
__SE_DEVICE coalesced_group coalesced_threads(__SE_CALLER) {
    return coalesced_group(__streamexec::active_lanes(__caller));
}

template <class _Group> __SE_DEVICE void sync(const _Group& __group) { __group.sync(); }
template <class _Group> __SE_DEVICE void synchronize(const _Group& __group) { __group.sync(); }
template <class _Group> __SE_DEVICE auto thread_rank(const _Group& __group) { return __group.thread_rank(); }
template <class _Group> __SE_DEVICE auto group_size(const _Group& __group) { return __group.size(); }

// `__size` is a power of two, up to 32.
__SE_DEVICE coalesced_group tiled_partition(const thread_group& __parent, unsigned __size) {
    unsigned __among = __parent.__lanes ? __parent.__lanes : __streamexec::present_lanes(), __lanes = 0;
    const unsigned __tile = __popc(__among & __streamexec::lanes_below()) / __size;
    for (unsigned __rank = 0; __among; __among &= __among - 1) __lanes |= __rank++ / __size == __tile ? __among & -__among : 0;
    return coalesced_group(__lanes, __parent.thread_rank() / __size, (__parent.size() + __size - 1) / __size);
}

__SE_DEVICE coalesced_group binary_partition(const coalesced_group& __parent, bool __side, __SE_CALLER) {
    const unsigned __true = __streamexec::ballot_of(__parent.__lanes, __side, __caller);
    if (__true == 0 || __true == __parent.__lanes) return coalesced_group(__parent.__lanes);
    return coalesced_group(__side ? __true : __parent.__lanes & ~__true, __side, 2);
}

template <class _Label>
__SE_DEVICE coalesced_group labeled_partition(const coalesced_group& __parent, _Label __label, __SE_CALLER) {
    const unsigned __alike = __match_any_sync(__parent.__mask(), __label __SE_AND_LINE), __first = __alike & -__alike;
    const unsigned __firsts = __streamexec::ballot_of(__parent.__lanes, __first >> __streamexec::lane() & 1, __caller);
    return coalesced_group(__alike, __popc(__firsts & (__first - 1)), __popc(__firsts));
}

template <class _Group, class _Function, class... _Arguments>
__SE_DEVICE void invoke_one(const _Group& __group, _Function&& __function, _Arguments&&... __arguments) {
    if (__group.thread_rank() == 0) __function(static_cast<_Arguments&&>(__arguments)...);
}

template <class _Group, class _Function, class... _Arguments>
__SE_DEVICE auto invoke_one_broadcast(const _Group& __group, _Function&& __function, _Arguments&&... __arguments) {
    decltype(__function(static_cast<_Arguments&&>(__arguments)...)) __result{};
    if (__group.thread_rank() == 0) __result = __function(static_cast<_Arguments&&>(__arguments)...);
    return __group.shfl(__result, 0);
}

#define __SE_OPERATION(name, ...) \
    template <class _Tp> struct name { __SE_DEVICE _Tp operator()(_Tp __a, _Tp __b) const { return __VA_ARGS__; } };
__SE_OPERATION(plus, __a + __b) __SE_OPERATION(less, __b < __a ? __b : __a) __SE_OPERATION(greater, __a < __b ? __b : __a)
__SE_OPERATION(bit_and, __a & __b) __SE_OPERATION(bit_or, __a | __b) __SE_OPERATION(bit_xor, __a ^ __b)
#undef __SE_OPERATION

template <class _Group, class _Tp, class _Op = plus<_Tp>>
__SE_DEVICE _Tp inclusive_scan(const _Group& __group, _Tp __value, _Op __op = {}, __SE_CALLER) {
    for (unsigned __by = 1; __by < __group.size(); __by *= 2) {
        const _Tp __earlier = __group.shfl_up(__value, __by, __caller);
        if (__group.thread_rank() >= __by) __value = __op(__earlier, __value);
    }
    return __value;
}

template <class _Group, class _Tp, class _Op = plus<_Tp>>
__SE_DEVICE _Tp exclusive_scan(const _Group& __group, _Tp __value, _Op __op = {}, __SE_CALLER) {
    const _Tp __earlier = __group.shfl_up(inclusive_scan(__group, __value, __op, __caller), 1, __caller);
    return __group.thread_rank() == 0 ? _Tp{} : __earlier;
}

template <class _Tp, class _Op> __SE_DEVICE _Tp reduce(const coalesced_group& __group, _Tp __value, _Op __op, __SE_CALLER) {
    return __group.shfl(inclusive_scan(__group, __value, __op, __caller), __group.size() - 1, __caller);
}

}

#include <streamexec/group_tiles.h>
