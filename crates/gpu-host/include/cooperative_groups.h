// Cooperative groups: the grid, the block, tiles of a warp, and the active threads.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {
struct thread_block {
    static void sync(__SE_LINE) { __syncthreads(__line); }
    static unsigned thread_rank() { return __se::thread_rank(); }
    static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
    static dim3 group_dim() { return dim_threads(); }
};

struct grid_group {
    static __se::u64 block_rank() {
        return blockIdx.x + gridDim.x * (blockIdx.y + (__se::u64)gridDim.y * blockIdx.z);
    }
    static __se::u64 num_blocks() { return (__se::u64)gridDim.x * gridDim.y * gridDim.z; }
    static __se::u64 thread_rank() { return block_rank() * thread_block::size() + __se::thread_rank(); }
    static __se::u64 num_threads() { return num_blocks() * thread_block::size(); }
    static __se::u64 size() { return num_threads(); }
    static void sync(__SE_LINE) { __se::suspend(__se::GRID_BARRIER, 0, 0, __line); }
};

// Some of a warp's lanes, ranked in their order.
class coalesced_group {
public:
    explicit coalesced_group(unsigned __lanes) : __mask(__lanes) {}
    void sync(__SE_LINE) const { __syncwarp(__mask, __line); }
    unsigned thread_rank() const { return __popc(__mask & ((1u << __lane_id()) - 1)); }
    unsigned num_threads() const { return __popc(__mask); }
    unsigned size() const { return num_threads(); }
    int any(int __p, __SE_LINE) const { return __any_sync(__mask, __p, __line); }
    int all(int __p, __SE_LINE) const { return __all_sync(__mask, __p, __line); }
    unsigned ballot(int __p, __SE_LINE) const { return __by_rank(__ballot_sync(__mask, __p, __line)); }
    template <class _Tp> unsigned match_any(_Tp __v, __SE_LINE) const {
        return __by_rank(__match_any_sync(__mask, __v, __line));
    }
    template <class _Tp> _Tp shfl(_Tp __v, unsigned __rank, __SE_LINE) const {
        unsigned __rest = __mask;
        for (__rank %= size(); __rank; __rank--) __rest &= __rest - 1;
        // A group shuffles values of any size, eight bytes at a time.
        for (size_t __at = 0; __at < sizeof __v; __at += 8) {
            const size_t __len = sizeof __v - __at < 8 ? sizeof __v - __at : 8;
            __se::u64 __word = 0;
            __builtin_memcpy(&__word, (char*)&__v + __at, __len);
            __word = __shfl_sync(__mask, __word, __builtin_ctz(__rest), 32, __line);
            __builtin_memcpy((char*)&__v + __at, &__word, __len);
        }
        return __v;
    }
    template <class _Tp> _Tp shfl_up(_Tp __v, unsigned __by, __SE_LINE) const {
        return shfl(__v, thread_rank() >= __by ? thread_rank() - __by : thread_rank(), __line);
    }
    template <class _Tp> _Tp shfl_down(_Tp __v, unsigned __by, __SE_LINE) const {
        return shfl(__v, thread_rank() + __by < size() ? thread_rank() + __by : thread_rank(), __line);
    }

private:
    unsigned __mask;

    unsigned __by_rank(unsigned __lanes) const {
        unsigned __ranks = 0, __bit = 1;
        for (unsigned __rest = __mask; __rest; __rest &= __rest - 1, __bit <<= 1)
            if (__lanes & __rest & -__rest) __ranks |= __bit;
        return __ranks;
    }
};

template <unsigned _Size, class _Parent = void> class thread_block_tile : public coalesced_group {
    static_assert(_Size >= 1 && _Size <= 32 && (_Size & (_Size - 1)) == 0,
                  "a tile on the host has 1, 2, 4, 8, 16 or 32 threads");

public:
    thread_block_tile(unsigned __parent_rank, unsigned __parent_size)
        : coalesced_group(~0u >> (32 - _Size) << (__lane_id() & ~(_Size - 1))),
          __index(__parent_rank / _Size), __count((__parent_size + _Size - 1) / _Size) {}
    template <class _Other> thread_block_tile(const thread_block_tile<_Size, _Other>& __tile)
        : coalesced_group(__tile), __index(__tile.meta_group_rank()), __count(__tile.meta_group_size()) {}
    static constexpr unsigned num_threads() { return _Size; }
    static constexpr unsigned size() { return _Size; }
    unsigned meta_group_rank() const { return __index; }
    unsigned meta_group_size() const { return __count; }
    template <class _Tp> _Tp shfl_xor(_Tp __v, unsigned __flip, __SE_LINE) const {
        return shfl(__v, thread_rank() ^ __flip, __line);
    }

private:
    unsigned __index, __count;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline coalesced_group coalesced_threads(__SE_LINE) { return coalesced_group(__activemask(__line)); }

template <unsigned _Size, class _Parent>
inline thread_block_tile<_Size, _Parent> tiled_partition(const _Parent& __parent) {
    return {__parent.thread_rank(), __parent.size()};
}

template <class _Group> inline void sync(const _Group& __group) { __group.sync(); }

template <class _Tp> struct plus { _Tp operator()(_Tp __a, _Tp __b) const { return __a + __b; } };
template <class _Tp> struct less { _Tp operator()(_Tp __a, _Tp __b) const { return __b < __a ? __b : __a; } };
template <class _Tp> struct greater { _Tp operator()(_Tp __a, _Tp __b) const { return __a < __b ? __b : __a; } };
template <class _Tp> struct bit_and { _Tp operator()(_Tp __a, _Tp __b) const { return __a & __b; } };
template <class _Tp> struct bit_or { _Tp operator()(_Tp __a, _Tp __b) const { return __a | __b; } };
template <class _Tp> struct bit_xor { _Tp operator()(_Tp __a, _Tp __b) const { return __a ^ __b; } };

template <class _Tp, class _Op = plus<_Tp>>
inline _Tp inclusive_scan(const coalesced_group& __group, _Tp __v, _Op __op = {}, __SE_LINE) {
    for (unsigned __by = 1; __by < __group.size(); __by *= 2) {
        const _Tp __before = __group.shfl_up(__v, __by, __line);
        if (__group.thread_rank() >= __by) __v = __op(__before, __v);
    }
    return __v;
}

template <class _Tp, class _Op = plus<_Tp>>
inline _Tp exclusive_scan(const coalesced_group& __group, _Tp __v, _Op __op = {}, __SE_LINE) {
    const _Tp __before = __group.shfl_up(inclusive_scan(__group, __v, __op, __line), 1, __line);
    return __group.thread_rank() ? __before : _Tp{};
}

template <class _Tp, class _Op>
inline _Tp reduce(const coalesced_group& __group, _Tp __v, _Op __op, __SE_LINE) {
    return __group.shfl(inclusive_scan(__group, __v, __op, __line), __group.size() - 1, __line);
}
}
