// Blocks, grids, and groups within a warp of 32, with their reductions and scans.
//
// The header that includes this one declares, in __streamexec: GroupMask, which the warp operations
// take for 32 lanes, and sync_block, active_lanes, lane_of_rank, is_cooperative and sync_grid.
#pragma once

#define __SE_FN __device__ __forceinline__

namespace __streamexec {

__SE_FN unsigned count(dim3 size) { return size.x * size.y * size.z; }
__SE_FN unsigned rank(dim3 at, dim3 size) { return (at.z * size.y + at.y) * size.x + at.x; }
__SE_FN unsigned lane() { return rank(threadIdx, blockDim) % 32; }
__SE_FN unsigned lanes_below() { return (1u << lane()) - 1; }

// Shuffles a value of any size, a word at a time.
template <class T, class Shuffle> __SE_FN T by_words(T value, Shuffle shuffle) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (unsigned& word : words) word = shuffle(word);
    memcpy(&value, words, sizeof(T));
    return value;
}

}

namespace cooperative_groups {

// A whole block or some lanes of a warp, as told at run time.
class thread_group {
public:
    __SE_FN explicit thread_group(unsigned lanes) : __lanes(lanes) {}
    __SE_FN void sync() const { __lanes ? __syncwarp(__lanes) : __streamexec::sync_block(); }
    __SE_FN unsigned num_threads() const { return __lanes ? __popc(__lanes) : __streamexec::count(blockDim); }
    __SE_FN unsigned size() const { return num_threads(); }
    __SE_FN unsigned thread_rank() const {
        return __lanes ? __popc(__lanes & __streamexec::lanes_below()) : __streamexec::rank(threadIdx, blockDim);
    }

    __SE_FN __streamexec::GroupMask __mask() const { return __streamexec::GroupMask{__lanes}; }

    // Zero stands for the block.
    unsigned __lanes;
};

struct thread_block : thread_group {
    __SE_FN thread_block() : thread_group(0) {}
    static __SE_FN void sync() { __streamexec::sync_block(); }
    static __SE_FN unsigned num_threads() { return __streamexec::count(blockDim); }
    static __SE_FN unsigned size() { return num_threads(); }
    static __SE_FN unsigned thread_rank() { return __streamexec::rank(threadIdx, blockDim); }
    static __SE_FN dim3 group_index() { return blockIdx; }
    static __SE_FN dim3 thread_index() { return threadIdx; }
    static __SE_FN dim3 dim_threads() { return blockDim; }
    static __SE_FN dim3 group_dim() { return blockDim; }
};

struct coalesced_group : thread_group {
    using thread_group::thread_group;
    __SE_FN int any(int vote) const { return __any_sync(__mask(), vote); }
    __SE_FN int all(int vote) const { return __all_sync(__mask(), vote); }
    __SE_FN unsigned ballot(int vote) const { return __by_rank(__ballot_sync(__mask(), vote)); }
    template <class T> __SE_FN unsigned match_any(T value) const { return __by_rank(__match_any_sync(__mask(), value)); }
    template <class T> __SE_FN T shfl(T value, unsigned rank) const {
        auto lanes = __mask();
        unsigned from = __streamexec::lane_of_rank(__lanes, rank % size());
        return __streamexec::by_words(value, [=](unsigned word) { return __shfl_sync(lanes, word, from); });
    }
    template <class T> __SE_FN T shfl_up(T value, unsigned by) const {
        return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0));
    }
    template <class T> __SE_FN T shfl_down(T value, unsigned by) const {
        return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
    }

    __SE_FN unsigned __by_rank(unsigned lanes) const {
        unsigned ranks = 0, rank = 0;
        for (unsigned left = __lanes; left; left &= left - 1) ranks |= unsigned((lanes & left & -left) != 0) << rank++;
        return ranks;
    }
};

template <unsigned Size, class Parent = void> struct thread_block_tile : thread_group {
    static_assert(Size >= 1 && Size <= 32 && (Size & (Size - 1)) == 0,
                  "the built-in tiles have 1, 2, 4, 8, 16 or 32 threads");

    __SE_FN thread_block_tile(unsigned rank_in_parent, unsigned parent_size)
        : thread_group(~0u >> (32 - Size) << __first()),
          __rank(rank_in_parent / Size), __count((parent_size + Size - 1) / Size) {}
    template <class Other> __SE_FN thread_block_tile(const thread_block_tile<Size, Other>& tile)
        : thread_group(tile), __rank(tile.__rank), __count(tile.__count) {}

    __SE_FN void sync() const { __syncwarp(__lanes); }
    static __device__ constexpr unsigned num_threads() { return Size; }
    static __device__ constexpr unsigned size() { return Size; }
    static __SE_FN unsigned thread_rank() { return __streamexec::lane() % Size; }
    __SE_FN unsigned meta_group_rank() const { return __rank; }
    __SE_FN unsigned meta_group_size() const { return __count; }
    __SE_FN int any(int vote) const { return __any_sync(__mask(), vote); }
    __SE_FN int all(int vote) const { return __all_sync(__mask(), vote); }
    __SE_FN unsigned ballot(int vote) const { return (__ballot_sync(__mask(), vote) & __lanes) >> __first(); }
    template <class T> __SE_FN unsigned match_any(T value) const { return __match_any_sync(__mask(), value) >> __first(); }
    template <class T> __SE_FN unsigned match_all(T value, int& same) const {
        return __match_all_sync(__mask(), value, &same) >> __first();
    }
#define __SE_SHUFFLE(name)                                                                \
    template <class T> __SE_FN T name(T value, unsigned which) const {                    \
        auto lanes = __mask();                                                            \
        return __streamexec::by_words(                                                    \
            value, [=](unsigned word) { return __##name##_sync(lanes, word, which, Size); }); \
    }
    __SE_SHUFFLE(shfl) __SE_SHUFFLE(shfl_up) __SE_SHUFFLE(shfl_down) __SE_SHUFFLE(shfl_xor)
#undef __SE_SHUFFLE

    static __SE_FN unsigned __first() { return __streamexec::lane() / Size * Size; }
    unsigned __rank, __count;
};

struct grid_group {
    static __SE_FN unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
    static __SE_FN unsigned long long block_rank() {
        return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static __SE_FN unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static __SE_FN unsigned long long size() { return num_threads(); }
    static __SE_FN unsigned long long thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static __SE_FN dim3 block_index() { return blockIdx; }
    static __SE_FN dim3 dim_blocks() { return gridDim; }
    static __SE_FN dim3 group_dim() { return gridDim; }
    __SE_FN bool is_valid() const { return __streamexec::is_cooperative(); }
    __SE_FN void sync() const {
        if (!is_valid()) __trap();
        __streamexec::sync_grid();
    }
};

__SE_FN thread_block this_thread_block() { return {}; }
__SE_FN grid_group this_grid() { return {}; }
__SE_FN coalesced_group coalesced_threads() { return coalesced_group(__streamexec::active_lanes()); }
__SE_FN thread_block_tile<1> this_thread() { return {0, 1}; }
template <class Group> __SE_FN void sync(const Group& group) { group.sync(); }

template <unsigned Size, class Parent>
__SE_FN thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return {parent.thread_rank(), parent.size()};
}

// `size` is a power of two, up to 32.
__SE_FN coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
    unsigned present = thread_block::size() - thread_block::thread_rank() / 32 * 32;
    unsigned among = parent.__lanes ? parent.__lanes : ~0u >> (32 - min(present, 32u));
    unsigned tile = __popc(among & __streamexec::lanes_below()) / size, lanes = 0;
    for (unsigned rank = 0; among; among &= among - 1) lanes |= rank++ / size == tile ? among & -among : 0;
    return coalesced_group(lanes);
}

#define __SE_OPERATION(name, ...) \
    template <class T> struct name { __SE_FN T operator()(T a, T b) const { return __VA_ARGS__; } };
__SE_OPERATION(plus, a + b) __SE_OPERATION(less, b < a ? b : a) __SE_OPERATION(greater, a < b ? b : a)
__SE_OPERATION(bit_and, a & b) __SE_OPERATION(bit_or, a | b) __SE_OPERATION(bit_xor, a ^ b)
#undef __SE_OPERATION

template <class Group, class T, class Op = plus<T>>
__SE_FN T inclusive_scan(const Group& group, T value, Op op = {}) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        T earlier = group.shfl_up(value, by);
        if (group.thread_rank() >= by) value = op(earlier, value);
    }
    return value;
}

template <class Group, class T, class Op = plus<T>>
__SE_FN T exclusive_scan(const Group& group, T value, Op op = {}) {
    T earlier = group.shfl_up(inclusive_scan(group, value, op), 1);
    return group.thread_rank() == 0 ? T{} : earlier;
}

template <class T, class Op> __SE_FN T reduce(const coalesced_group& group, T value, Op op) {
    return group.shfl(inclusive_scan(group, value, op), group.size() - 1);
}

template <unsigned Size, class Parent, class T, class Op>
__SE_FN T reduce(const thread_block_tile<Size, Parent>& tile, T value, Op op) {
#pragma unroll
    for (unsigned flip = Size / 2; flip > 0; flip /= 2) value = op(value, tile.shfl_xor(value, flip));
    return value;
}

}

#undef __SE_FN
