#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

__device__ int last_rank(cg::thread_group group) { return group.sync(), group.size() - 1; }

extern "C" __global__ void partitions(int* out) {
    const int t = threadIdx.x;
    const cg::thread_block block = cg::this_thread_block();
    const auto warp = cg::tiled_partition<32>(block);
    const auto wide = cg::tiled_partition<64>(block);
    const cg::coalesced_group thirds = cg::labeled_partition(warp, t % 3), odds = cg::binary_partition(warp, t % 2);
    const int all[] = {last_rank(block) + last_rank(cg::tiled_partition(block, 4)),
                       cg::reduce(thirds, t, cg::plus<int>()), cg::inclusive_scan(odds, 1),
                       cg::reduce(wide, t, cg::greater<int>()), wide.shfl(t, 35), wide.any(t == 70),
                       cg::exclusive_scan(cg::tiled_partition<8>(warp), 2)};
    for (int i = 0; i < 7; i++) out[7 * t + i] = all[i];
}

// As the kernels of libcudacxx.cu, with the group's copy and each thread's own taking turns.
extern "C" __global__ void copies(int* data) {
    __shared__ int tile[128];
    const auto block = cg::this_thread_block();
    int sum = 0;
    for (int n = 0; n < 5; n++) {
        if (n % 2) {
            cg::memcpy_async(block, tile, data + 128 * n, sizeof tile);
            cg::wait(block);
        } else {
            __pipeline_memcpy_async(tile + threadIdx.x, data + 128 * n + threadIdx.x, sizeof(int));
            __pipeline_commit();
            __pipeline_wait_prior(0);
            block.sync();
        }
        sum += tile[127 - threadIdx.x];
        block.sync();
    }
    data[threadIdx.x] = sum;
}
