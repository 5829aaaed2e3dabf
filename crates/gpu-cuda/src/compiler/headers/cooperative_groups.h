// NVIDIA's part of cooperative groups: what the shared part rests on, and clusters.
#pragma once
#include <streamexec/lanes.h>

namespace __streamexec {

// A cooperative launch leaves the address of its workspace in two registers.
__SE_DEVICE unsigned* workspace() {
    unsigned high, low;
    asm("mov.u32 %0, %%envreg1;" : "=r"(high));
    asm("mov.u32 %0, %%envreg2;" : "=r"(low));
    return (unsigned*)((unsigned long long)high << 32 | low);
}
template <class = void> __SE_DEVICE bool is_cooperative() { return workspace() != nullptr; }

// The workspace's second word counts arrivals. Together the blocks add 2^31 to it, which turns
// its top bit over and leaves the others clear for the next barrier.
__SE_DEVICE void sync_grid(Caller caller) {
    if (!is_cooperative()) __trap();
    sync_block(caller);
    if (block_rank() == 0) {
        unsigned* counter = workspace() + 1;
        unsigned share = blockIdx.x | blockIdx.y | blockIdx.z ? 1 : 0x80000001u - gridDim.x * gridDim.y * gridDim.z;
        __threadfence();
        unsigned round = atomicAdd(counter, share) >> 31;
        while (*(volatile unsigned*)counter >> 31 == round) {}
        __threadfence();
    }
    sync_block(caller);
}

}

#include <streamexec/groups.h>

namespace cooperative_groups {

#if __CUDA_ARCH__ >= 900
struct cluster_group {
    static __SE_DEVICE void barrier_arrive() { __cluster_barrier_arrive(); }
    static __SE_DEVICE void barrier_wait() { __cluster_barrier_wait(); }
    static __SE_DEVICE void sync() { barrier_arrive(), barrier_wait(); }
    static __SE_DEVICE unsigned num_blocks() { return __clusterSizeInBlocks(); }
    static __SE_DEVICE unsigned block_rank() { return __clusterRelativeBlockRank(); }
    static __SE_DEVICE dim3 dim_blocks() { return __clusterDim(); }
    static __SE_DEVICE dim3 block_index() { return __clusterRelativeBlockIdx(); }
    static __SE_DEVICE unsigned num_threads() { return num_blocks() * thread_block::size(); }
    static __SE_DEVICE unsigned size() { return num_threads(); }
    static __SE_DEVICE unsigned thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static __SE_DEVICE unsigned query_shared_rank(const void* address) { return __cluster_query_shared_rank(address); }
    template <class T> static __SE_DEVICE T* map_shared_rank(T* address, int rank) {
        return (T*)__cluster_map_shared_rank(address, rank);
    }
};
__SE_DEVICE cluster_group this_cluster() { return {}; }
#endif

}
