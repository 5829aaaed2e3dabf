// Kernels that come close to a fault and have none. They are launched as those in faults.cu are,
// and each leaves 1 in every element of `out`, given 1 in every element of `in`.

#include <cooperative_groups.h>

#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, float* fresh)
#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(neighbouring_bytes) {
    __shared__ unsigned char bytes[64];
    bytes[threadIdx.x] = 1;
    __syncthreads();
    out[INDEX] = ((unsigned*)bytes)[threadIdx.x % 16] == 0x01010101;
}

KERNEL(warp_barriers) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];
    __syncwarp();
    out[INDEX] = tile[threadIdx.x ^ 31];
}

KERNEL(order_handed_on_through_masks) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[INDEX];
    __syncwarp(3u << (threadIdx.x & 30));
    __syncwarp(5u << (threadIdx.x & 29));
    out[INDEX] = tile[threadIdx.x ^ 3];
}

KERNEL(tiles) {
    __shared__ float tile[64];
    const auto group = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    tile[threadIdx.x] = in[INDEX];
    group.sync();
    out[INDEX] = tile[threadIdx.x ^ 7];
}

KERNEL(a_lock) {
    __shared__ int lock, count;
    if (threadIdx.x == 0) lock = count = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) __nanosleep(1);
    count++;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[INDEX] = count == 64;
}

KERNEL(early_return) {
    out[INDEX] = 1;
    if (threadIdx.x >= 40) return;
    __syncthreads();
}

KERNEL(a_barrier_that_the_compiler_copies) {
    const bool is_odd = threadIdx.x & 1;
    if (is_odd) out[INDEX] = 1;
    __syncthreads();
    if (!is_odd) out[INDEX] = in[INDEX];
}

extern __shared__ float everywhere[];

KERNEL(dynamic_shared_outside_a_function) {
    everywhere[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = everywhere[63 - threadIdx.x];
}

KERNEL(written_by_the_library) {
    float* own = fresh + INDEX;
    if (INDEX % 4 == 0) memset(own, 0, 4);
    if (INDEX % 4 == 1) memcpy(own, in, 4);
    if (INDEX % 4 == 2) modff(in[0], own);
    if (INDEX % 4 == 3) sincosf(in[0], own, out + INDEX);
    __syncthreads();
    out[INDEX] = fresh[INDEX ^ 1] <= 1;
}

struct Padded {
    char tag;
    float values[2];
};

KERNEL(a_copy_of_padding) {
    Padded* all = (Padded*)(fresh + 100) + 2 * blockIdx.x;
    if (threadIdx.x == 0) all->tag = 1, all->values[0] = all->values[1] = 1;
    __syncthreads();
    if (threadIdx.x == 1) all[1] = all[0];
    __syncthreads();
    out[INDEX] = all[1].values[1];
}

__device__ float table[2] = {1, 1};

__device__ __noinline__ float sum(const float* values, const char* text) {
    return values[0] + values[1] + (text[1] - 'b');
}

KERNEL(locals_variables_strings_and_the_heap) {
    const float local[2] = {in[0], -1};
    float* block = (float*)malloc(8);
    block[0] = block[1] = table[INDEX % 2];
    __syncthreads();
    out[INDEX] = sum(local, "ab") + sum(block, "ab") - 1;
    free(block);
}

KERNEL(a_reduction_among_some_lanes) {
    const bool takes_part = threadIdx.x % 32 < 16;
    const unsigned mask = __ballot_sync(~0u, takes_part);
    float sum = in[INDEX];
    if (takes_part)
        for (int by = 8; by > 0; by /= 2) sum += __shfl_down_sync(mask, sum, by);
    out[INDEX] = threadIdx.x % 32 != 0 || sum == 16;
}

KERNEL(arithmetic_that_is_defined) {
    const unsigned wrapped = 0xffffffffu + threadIdx.x + 1;
    out[INDEX] = wrapped == threadIdx.x && __float2int_rz(in[0] * 1e20f) == 2147483647 && (-1 << wrapped % 32) < 0;
}
