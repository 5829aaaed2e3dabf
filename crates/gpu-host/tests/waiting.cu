// Kernels whose threads wait for each other. waiting.rs has the launch and the result of each.

#define KERNEL(name) extern "C" __global__ void name(int* out, int* flags)
#define RANK int(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define THREADS int(blockDim.x * blockDim.y * blockDim.z)
#define BLOCK int(blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z))
#define OWN out[BLOCK * THREADS + RANK]

__device__ __noinline__ int index_in_a_callee() { return BLOCK * THREADS + RANK; }
__device__ __noinline__ void barrier_in_a_callee() { __syncthreads(); }

KERNEL(indices_after_barriers) {
    __shared__ int mirror[1024];
    mirror[THREADS - 1 - RANK] = index_in_a_callee();
    barrier_in_a_callee();
    const int other = mirror[RANK];
    __syncthreads();
    OWN = other + 2 * RANK - (THREADS - 1) == index_in_a_callee() ? index_in_a_callee() : -1;
}

// Which threads wait changes from block to block, and in every third block none does.
KERNEL(some_threads_wait) {
    __shared__ int last;
    OWN = BLOCK * THREADS + RANK;
    if (BLOCK % 3 == 0 || (RANK + BLOCK) % 5 > 1) return;
    last = BLOCK;
    const int count = __syncthreads_count(1);
    int expected = 0;
    for (int rank = 0; rank < THREADS; rank++) expected += (rank + BLOCK) % 5 <= 1;
    if (count != expected || last != BLOCK) OWN = -1;
}

KERNEL(grid_stride) {
    const int stride = blockDim.x * gridDim.x;
    int turns = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 10000; i += stride) out[i] = i, turns++;
    atomicAdd(flags, turns);
}

KERNEL(shuffles_of_width_64) {
    OWN = __shfl_sync(~0u, RANK, 37, 64) + 100 * __shfl_down_sync(~0u, RANK, 1, 64);
}

KERNEL(last_warp_reduction) {
    __shared__ int sums[64];
    const int t = threadIdx.x;
    sums[t] = t + BLOCK;
    __syncthreads();
    if (t < 32) {
        volatile int* v = sums;
        v[t] += v[t + 32]; v[t] += v[t + 16]; v[t] += v[t + 8];
        v[t] += v[t + 4]; v[t] += v[t + 2]; v[t] += v[t + 1];
    }
    OWN = t == 0 ? sums[0] : 0;
}

// Each lane reads a lower one, so running the lanes one after the other would give other sums.
__device__ int warp_scan(volatile int* v, int lane) {
    for (int by = 1; by < 32; by *= 2)
        if (lane >= by) v[threadIdx.x] += v[threadIdx.x - by];
    return v[threadIdx.x];
}

KERNEL(warp_synchronous_scan) {
    __shared__ int sums[64];
    sums[threadIdx.x] = 1;
    __syncthreads();
    OWN = warp_scan(sums, threadIdx.x % 32);
}

__device__ int peek(volatile int* at) { return *at; }

// The lanes that skip the branch wait for the one that takes it.
KERNEL(broadcast_from_the_last_lane) {
    __shared__ volatile int box[2];
    if (threadIdx.x % 32 == 31) {
        box[threadIdx.x / 32] = 7;
        box[threadIdx.x / 32] += BLOCK;
    }
    OWN = peek(&box[threadIdx.x / 32]);
}

// Thread 0 waits for a later thread, whose rank is flags[2].
#define POLLS(name, waiting)                                                                    \
    KERNEL(name) {                                                                              \
        if (RANK == 0) {                                                                        \
            waiting;                                                                            \
            __threadfence();                                                                    \
            out[0] = flags[1];                                                                  \
        } else if (RANK == flags[2]) {                                                          \
            *(volatile int*)(flags + 1) = 42;                                                   \
            __threadfence();                                                                    \
            atomicAdd(flags, 1);                                                                \
        }                                                                                       \
    }
POLLS(polls_by_volatile, while (!*(volatile int*)flags) {})
POLLS(polls_two_flags, while (!*(volatile int*)flags && !*(volatile int*)(flags + 3)) {})
POLLS(polls_by_atomic, while (!atomicAdd(flags, 0)) {})
POLLS(polls_by_swap, while (atomicCAS(flags, 1, 2) != 1) {})
POLLS(polls_by_semaphore, while (atomicSub(flags, 1) < 1) atomicAdd(flags, 1))
POLLS(polls_with_a_fence, while (!*flags) __threadfence())
POLLS(polls_with_sleep, while (!atomicOr(flags, 0)) __nanosleep(20))

// A barrier across the grid with no cooperative launch, which works on a GPU that holds all blocks.
KERNEL(polls_for_later_blocks) {
    if (RANK == 0) {
        atomicAdd(flags, 1);
        while (*(volatile int*)flags < gridDim.x) {}
    }
    __syncthreads();
    OWN = atomicAdd(flags, 0);
}
