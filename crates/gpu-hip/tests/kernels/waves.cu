// Asks for the width, so its masks are of whole waves. CUDA's groups still lie within 32 lanes.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

__global__ void waves(unsigned long long* out) {
    const unsigned i = threadIdx.x, all = 0xffffffff;
    out += 6 * i;
    unsigned sum = i;
    for (int by = warpSize / 2; by; by /= 2) sum += __shfl_xor_sync(all, sum, by);
    out[0] = sum;
    out[1] = __ballot_sync(all, i % 2);
    out[2] = __reduce_max_sync(all, i);
    out[3] = __match_any_sync(all, i / 4);
    out[4] = __activemask();
    if (i % 32 < 3) out[5] = __reduce_add_sync(7, 1);
}

__global__ void tiles(unsigned long long* out) {
    const unsigned i = threadIdx.x;
    const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    out += 3 * i;
    out[0] = cg::reduce(tile, i, cg::plus<unsigned>());
    out[1] = tile.ballot(i == 33);
    if (i % 2) out[2] = cg::coalesced_threads().shfl(i, 1);
}
