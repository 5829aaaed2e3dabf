#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

// Each thread reads what the one opposite it in the block has written to both arrays.
__global__ void mirror(unsigned* out) {
    __shared__ unsigned fixed[96];
    extern __shared__ unsigned sized[];
    const unsigned i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    fixed[i] = i;
    sized[i] = 1000 * blockIdx.x;
    __syncthreads();
    out[blockIdx.x * 96 + i] = fixed[95 - i] + sized[95 - i];
}

// A running sum among the first 70 threads, after the others have left.
__global__ void scan(unsigned* x) {
    __shared__ unsigned sums[70];
    const unsigned i = threadIdx.x;
    if (i >= 70) return;
    sums[i] = x[i];
    for (unsigned step = 1; step < 70; step *= 2) {
        __syncthreads();
        const unsigned earlier = i >= step ? sums[i - step] : 0;
        __syncthreads();
        sums[i] += earlier;
    }
    x[i] = sums[i];
}

__global__ void count(int* out) {
    const unsigned i = threadIdx.x;
    out += 5 * i;
    out[0] = __syncthreads_count(i % 3 == 0);
    out[1] = __syncthreads_and(i != 77) != 0;
    out[2] = __syncthreads_and(true) != 0;
    out[3] = __syncthreads_or(i == 77) != 0;
    out[4] = __syncthreads_or(false) != 0;
}

__global__ void warps(unsigned* out) {
    const unsigned i = threadIdx.x, all = 0xffffffff;
    out += 10 * i;
    out[0] = __shfl_sync(all, i, 5);
    out[1] = __shfl_up_sync(all, i, 3);
    out[2] = __shfl_down_sync(all, i, 3);
    out[3] = __shfl_xor_sync(all, (double)i, 17);
    out[4] = __shfl_sync(all, i, 1, 8);
    out[5] = __ballot_sync(all, i % 5 == 0);
    out[6] = __any_sync(all, i == 40) != 0;
    out[7] = __all_sync(all, i != 40) != 0;
    unsigned sum = i;
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(all, sum, step);
    out[8] = sum;
    __syncwarp();
    if (i % 32 < 16) out[9] = __shfl_xor_sync(0xffff, i, 1);
}

__global__ void tiles(unsigned* out) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    const unsigned i = block.thread_rank();
    out += 3 * i;
    out[0] = cg::reduce(tile, i, cg::plus<unsigned>());
    out[1] = tile.shfl(i, 3);
    block.sync();
    out[2] = tile.meta_group_rank() * 100 + tile.thread_rank();
}

struct Tally {
    int sum, least, most;
    unsigned bits, flips, ring, swaps;
    float quarters;
    unsigned long long wide;
    double halves;
};

__global__ void tally(Tally* all) {
    __shared__ int in_block;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) in_block = 0;
    __syncthreads();
    atomicAdd(&in_block, i);
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(&all->sum, in_block);
        unsigned seen = 0, expected;
        do expected = seen, seen = atomicCAS(&all->swaps, expected, expected + 1);
        while (seen != expected);
    }
    atomicMin(&all->least, -i);
    atomicMax(&all->most, i);
    atomicOr(&all->bits, 1u << i % 20);
    atomicXor(&all->flips, (unsigned)i * i);
    atomicInc(&all->ring, 6);
    atomicAdd(&all->quarters, 0.25f);
    atomicAdd(&all->wide, 1ull << 32);
    atomicAdd(&all->halves, 0.5);
}
