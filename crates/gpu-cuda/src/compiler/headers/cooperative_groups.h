// NVIDIA's part of cooperative groups: what the shared part rests on, and clusters.
#pragma once

namespace __streamexec {
typedef unsigned GroupMask;
__device__ __forceinline__ void sync_block() { __barrier_sync(0); }
__device__ __forceinline__ unsigned active_lanes() { return __activemask(); }
__device__ __forceinline__ unsigned lane_of_rank(unsigned lanes, unsigned rank) { return __fns(lanes, 0, rank + 1); }
__device__ __forceinline__ bool is_cooperative();
__device__ __forceinline__ void sync_grid();
}

#include <streamexec/groups.h>

#define __SE_FN __device__ __forceinline__

namespace __streamexec {

// A cooperative launch leaves the address of its workspace in two registers.
__SE_FN unsigned* workspace() {
    unsigned high, low;
    asm("mov.u32 %0, %%envreg1;" : "=r"(high));
    asm("mov.u32 %0, %%envreg2;" : "=r"(low));
    return (unsigned*)((unsigned long long)high << 32 | low);
}
__SE_FN bool is_cooperative() { return workspace() != nullptr; }

// The workspace's second word counts arrivals. Together the blocks add 2^31 to it, which turns
// its top bit over and leaves the others clear for the next barrier.
__SE_FN void sync_grid() {
    using namespace cooperative_groups;
    thread_block::sync();
    if (thread_block::thread_rank() == 0) {
        unsigned* counter = workspace() + 1;
        unsigned share = grid_group::block_rank() == 0 ? 0x80000001u - (unsigned)grid_group::num_blocks() : 1;
        __threadfence();
        unsigned round = atomicAdd(counter, share) >> 31;
        while (*(volatile unsigned*)counter >> 31 == round) {}
        __threadfence();
    }
    thread_block::sync();
}

}

namespace cooperative_groups {

#if __CUDA_ARCH__ >= 900
struct cluster_group {
    static __SE_FN void barrier_arrive() { __cluster_barrier_arrive(); }
    static __SE_FN void barrier_wait() { __cluster_barrier_wait(); }
    static __SE_FN void sync() { barrier_arrive(), barrier_wait(); }
    static __SE_FN unsigned num_blocks() { return __clusterSizeInBlocks(); }
    static __SE_FN unsigned block_rank() { return __clusterRelativeBlockRank(); }
    static __SE_FN dim3 dim_blocks() { return __clusterDim(); }
    static __SE_FN dim3 block_index() { return __clusterRelativeBlockIdx(); }
    static __SE_FN unsigned num_threads() { return num_blocks() * thread_block::size(); }
    static __SE_FN unsigned size() { return num_threads(); }
    static __SE_FN unsigned thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static __SE_FN unsigned query_shared_rank(const void* address) { return __cluster_query_shared_rank(address); }
    template <class T> static __SE_FN T* map_shared_rank(T* address, int rank) {
        return (T*)__cluster_map_shared_rank(address, rank);
    }
};
__SE_FN cluster_group this_cluster() { return {}; }
#endif

}

#undef __SE_FN
