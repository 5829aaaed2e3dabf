#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__device__ unsigned place(cg::thread_group group) {
    group.sync();
    return group.size() * 100 + group.thread_rank();
}

// Writes eight numbers for each thread of one block.
__global__ void tiles(unsigned* out) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    unsigned i = block.thread_rank();
    out += 8 * i;
    out[0] = cg::reduce(tile, i, cg::plus<unsigned>());
    out[1] = cg::exclusive_scan(tile, 2u);
    out[2] = tile.shfl(make_double2(0, i), 3).y;
    out[3] = tile.ballot(i % 16 == 9);
    out[4] = tile.meta_group_size() * 100 + tile.meta_group_rank();
    out[5] = place(block);
    out[6] = place(cg::tiled_partition(block, 4));
    if (i % 3 == 0) {
        cg::coalesced_group some = cg::coalesced_threads();
        out[7] = cg::reduce(some, 1u, cg::plus<unsigned>()) == some.size();
    }
}

// In each round, every thread takes the value of the same thread in the next block.
__global__ void rotate(unsigned* x, unsigned rounds) {
    cg::grid_group grid = cg::this_grid();
    while (rounds--) {
        unsigned next = x[(grid.thread_rank() + blockDim.x) % grid.size()];
        grid.sync();
        x[grid.thread_rank()] = next;
        grid.sync();
    }
}

#if __CUDA_ARCH__ >= 900 && defined(__CUDACC_RTC__)
// Each block reads the shared memory of the next in its cluster.
__global__ void neighbours(unsigned* out) {
    __shared__ unsigned mine;
    cg::cluster_group cluster = cg::this_cluster();
    mine = blockIdx.x;
    cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync();
}
#endif
