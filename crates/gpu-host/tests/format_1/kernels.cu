// The source of `kernels.so`. Between them, the kernels use every part of the library format: each
// request to the scheduler, each field of the launch context, and each kind of parameter.
#include <cooperative_groups.h>

__device__ unsigned counter = 7;
__constant__ int table[4] = {1, 2, 3, 4};

// No thread waits for another. Each writes its own coordinates.
extern "C" __global__ void coordinates(unsigned* out) {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
        threadIdx.x | threadIdx.y << 4 | threadIdx.z << 8 | blockIdx.x << 12 | blockIdx.y << 16 | blockIdx.z << 20;
}

struct Pair {
    int a, b;
};

__global__ void __launch_bounds__(128) parameters(double* out, char small, double wide, Pair pair, float single) {
    *out = small + wide + pair.a * pair.b + single;
}

// Reverses each block's elements through static shared memory, and rotates them through dynamic.
// Threads past `len` return before the barriers.
extern "C" __global__ void barriers(int* x, unsigned len) {
    __shared__ int fixed[96];
    extern __shared__ int dynamic[];
    unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    if (t >= len) return;
    x += blockIdx.x * len;
    fixed[t] = x[t];
    __syncthreads();
    dynamic[t] = fixed[len - 1 - t];
    int voters = __syncthreads_count(t % 3 == 0);
    x[t] = dynamic[(t + 1) % len] + 1000 * voters;
}

extern "C" __global__ void warps(unsigned* out) {
    unsigned t = threadIdx.x, sum = t;
    out += 5 * t;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
    out[0] = sum;
    out[1] = __ballot_sync(0xffffffff, t % 4 == 0);
    out[2] = __match_any_sync(0xffffffff, t / 8);
    out[3] = t % 2 ? __shfl_sync(0xaaaaaaaa, t, 3) : __shfl_sync(0x55555555, t, 4);
    __syncwarp();
    if (t % 32 < 5) out[4] = __activemask();
}

extern "C" __global__ void variables(float* sum) {
    atomicAdd(&counter, table[threadIdx.x % 4]);
    atomicAdd(sum, 0.5f);
}

// The first thread sleeps until the last has run.
extern "C" __global__ void sleeps(volatile int* flag) {
    if (threadIdx.x == blockDim.x - 1) flag[0] = 41;
    if (threadIdx.x != 0) return;
    while (flag[0] == 0) __nanosleep(100);
    flag[1] = flag[0] + 1;
}

// Rotates the whole grid's elements left by one block.
extern "C" __global__ void cooperative(unsigned* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned next = x[(i + blockDim.x) % (gridDim.x * blockDim.x)];
    cooperative_groups::this_grid().sync();
    x[i] = next;
}

extern "C" __global__ void prints(int value) { printf("format 1 prints %d\n", value); }

extern "C" __global__ void fails(int* out, int how) {
    if (blockIdx.x != 1 || threadIdx.x != 5) return;
    if (how == 1) __trap();
    assert(how != 2);
    *out = 100 / how;
}

template <class T> __global__ void twice(T* x) { x[threadIdx.x] *= 2; }
