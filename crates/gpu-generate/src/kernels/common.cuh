// What all the kernels use. The macros in capitals come from mod.rs.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// The type of the weights and the KV cache. Sums and the residual stream are float.
typedef ELEMENT real;

constexpr bool IS_CPU = LANES == 1;
constexpr int QUERIES = HEADS * HEAD, KEYS = KV_HEADS * HEAD, QKV = QUERIES + 2 * KEYS;

// Where a token's keys for a layer start in the cache. Its values follow them.
__device__ __forceinline__ size_t cache_index(unsigned position, unsigned layer) {
    return ((size_t)position * LAYERS + layer) * 2 * KEYS;
}

__device__ __forceinline__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A decode step's kernels are dependent launches that place their own wait. Each lets its successor
// start at once, and the successor loads weights, which no kernel writes, before it waits. So the
// memory bus stays busy from one kernel to the next.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

// N elements that are loaded together, in pieces of 16 bytes where their size allows it.
template <class T, int N> struct alignas(sizeof(T) * N % 16 ? sizeof(T) : 16) Pack {
    T at[N];
    __device__ __forceinline__ float operator[](int i) const { return (float)at[i]; }
};

template <int N, class T> __device__ __forceinline__ Pack<T, N> load(const T* from) {
    return *(const Pack<T, N>*)from;
}

struct Sum { __device__ float operator()(float a, float b) const { return a + b; } };
struct Max { __device__ float operator()(float a, float b) const { return fmaxf(a, b); } };

// Each of N neighbouring threads gets the result. N is a power of two, up to 32.
template <int N, class T, class Op> __device__ __forceinline__ T reduce_lanes(T value, Op op) {
#pragma unroll
    for (int step = N / 2; step > 0; step /= 2) value = op(value, __shfl_xor_sync(~0u, value, step));
    return value;
}

// The same for a block of N threads, up to 1024.
template <int N, class T, class Op> __device__ __forceinline__ T reduce_block(T value, Op op) {
    if constexpr (N > 32) {
        __shared__ T of_warp[N / 32];
        value = reduce_lanes<32>(value, op);
        __syncthreads();
        if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
        __syncthreads();
        return reduce_lanes<N / 32>(of_warp[threadIdx.x % (N / 32)], op);
    } else {
        return reduce_lanes<N>(value, op);
    }
}

__device__ __forceinline__ float swiglu(float gate, float up) { return gate / (1 + expf(-gate)) * up; }

// RoPE turns element i of a head together with element i + HEAD / 2. This is the first of the two,
// among a token's queries, keys and values.
__device__ __forceinline__ int first_of_pair(int pair) {
    return pair / (HEAD / 2) * HEAD + pair % (HEAD / 2);
}

// Turns a pair of queries or keys, and stores it or a pair of values. Keys and values go to `cached`.
// Queries are scaled for attention, and go to `queries`, where heads are `head_stride` apart.
__device__ __forceinline__ void store_pair(float* queries, size_t head_stride, real* cached, int first,
                                           float2 pair, float angle) {
    if (first < QUERIES + KEYS) {
        const float sine = sinf(angle), cosine = cosf(angle);
        pair = make_float2(pair.x * cosine - pair.y * sine, pair.y * cosine + pair.x * sine);
    }
    if (first < QUERIES) {
        float* to = queries + first / HEAD * head_stride + first % HEAD;
        to[0] = pair.x * rsqrtf((float)HEAD);
        to[HEAD / 2] = pair.y * rsqrtf((float)HEAD);
    } else {
        cached[first - QUERIES] = (real)pair.x;
        cached[first - QUERIES + HEAD / 2] = (real)pair.y;
    }
}

// One row of the grid for each token.
__global__ void embed(float* x, const real* embeddings, const unsigned* tokens) {
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (thread() >= HIDDEN) return;
    x[blockIdx.y * HIDDEN + thread()] = (float)embeddings[(size_t)tokens[blockIdx.y] * HIDDEN + thread()];
}
