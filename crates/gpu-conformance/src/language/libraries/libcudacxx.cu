#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/utility>
namespace cg = cooperative_groups;

extern "C" __global__ void values(int* out) {
    const int t = threadIdx.x;
    cuda::std::array<int, 3> three{t, 2, 3};
    cuda::std::pair<int, float> pair = cuda::std::make_pair(three[0] + three.back(), 0.5f);
    int first, second;
    cuda::std::tie(first, second) = cuda::std::make_tuple(pair.first, int(three.size()));
    const auto [third, fourth] = cuda::std::tuple<int, short>(cuda::std::plus<>()(t, t), 9);
    const cuComplex z = cuCdivf(cuCmulf(make_cuComplex(t, 2), make_cuComplex(3, 4)), make_cuComplex(0, 2));
    const int all[] = {first, second, third + fourth, cuda::std::popcount(unsigned(t)), int(cuda::std::bit_ceil(unsigned(t))),
                       int(2 * cuCrealf(z)), int(2 * cuCimagf(z)), int(rint(cuCabs(make_cuDoubleComplex(3e200, 4e200)) / 1e200))};
    for (int i = 0; i < 8; i++) out[8 * t + i] = all[i];
}

// Thread 0 waits for a message from the block's last thread.
extern "C" __global__ void atomics(int* out) {
    __shared__ int message, flag;
    if (threadIdx.x == 0) flag = 0;
    __syncthreads();
    cuda::atomic_ref<int, cuda::thread_scope_block> is_sent(flag);
    if (threadIdx.x == blockDim.x - 1) message = 42, is_sent.store(1, cuda::memory_order_release);
    if (threadIdx.x == 0) {
        while (!is_sent.load(cuda::std::memory_order_acquire)) {}
        cuda::atomic_ref<int>(out[0]).fetch_add(message);
    }
    ++*(cuda::atomic<int, cuda::thread_scope_device>*)(out + 1);
    cuda::atomic_ref<int, cuda::thread_scope_device>(out[2]).fetch_min(-int(threadIdx.x));
    cuda::atomic_ref<float, cuda::thread_scope_device>(*(float*)(out + 3)).fetch_add(0.5f, cuda::memory_order_relaxed);
    int expected = 0;
    if (cuda::atomic_ref<int>(out[4]).compare_exchange_strong(expected, 5)) atomicAdd(out + 5, 1);
}

// In each of these, 128 threads sum 5 tiles of 128 numbers, each thread reading the mirrored place.
extern "C" __global__ void barrier(int* data) {
    __shared__ int tile[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    const auto block = cg::this_thread_block();
    if (block.thread_rank() == 0) init(&barrier, block.size());
    block.sync();
    int sum = 0;
    for (int n = 0; n < 5; n++) {
        cuda::memcpy_async(block, tile, data + 128 * n, cuda::aligned_size_t<4>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        sum += tile[127 - threadIdx.x];
        barrier.wait(barrier.arrive());
    }
    data[threadIdx.x] = sum;
}

extern "C" __global__ void pipeline(int* data) {
    __shared__ int tiles[2][128];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    const auto block = cg::this_thread_block();
    auto pipe = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int fetched = 0, n = 0; n < 5; n++) {
        for (; fetched < 5 && fetched < n + 2; fetched++) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, tiles[fetched % 2], data + 128 * fetched, sizeof tiles[0], pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        sum += tiles[n % 2][127 - threadIdx.x];
        pipe.consumer_release();
    }
    data[threadIdx.x] = sum;
}
