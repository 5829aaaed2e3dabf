// y = x w' + bias, and then perhaps GELU. A row of x and a row of w have k elements, and one of y has
// n. Both are multiples of 128.

#define LINEAR_PARAMETERS                                                                    \
    real *__restrict__ y, const real *__restrict__ x, const real *__restrict__ w,            \
        const float *__restrict__ bias, unsigned n, unsigned k, bool gelu
#define BIAS_PARAMETERS real *__restrict__ y, const float *__restrict__ bias

__device__ __forceinline__ float activate(float value, bool gelu) {
    return gelu ? 0.5f * value * (1 + erff(value * 0.70710678f)) : value;
}

#ifdef BINDINGS

// build.rs needs the types of every kernel below, from a compiler that may not know PTX.
extern "C" __global__ void linear_wide(LINEAR_PARAMETERS) {}
extern "C" __global__ void linear_deep(LINEAR_PARAMETERS) {}
extern "C" __global__ void linear(LINEAR_PARAMETERS) {}
extern "C" __global__ void add_bias(BIAS_PARAMETERS) {}
extern "C" __global__ void add_bias_and_gelu(BIAS_PARAMETERS) {}

#elif TENSOR_CORES

__device__ __forceinline__ void mma(float* sums, unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                                    unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

// A warp adds up M by N tiles of 16 by 8 over `depth` columns. A dot product does not care about the
// order of its terms, so each lane takes 16 adjacent bytes of x and of w straight from memory.
template <int M, int N>
__device__ __forceinline__ void multiply(float (&sums)[M][N][4], const real* x, const real* w,
                                         unsigned k, unsigned depth) {
    const unsigned own = threadIdx.x % 32 / 4 * k + threadIdx.x % 4 * 8;
#pragma unroll(M * N > 2 ? 2 : 6)
    for (unsigned at = own; at < own + depth; at += 32) {
        uint4 a[2 * M], b[N];
#pragma unroll
        for (int i = 0; i < 2 * M; i++) a[i] = *(const uint4*)(x + 8 * i * k + at);
#pragma unroll
        for (int j = 0; j < N; j++) b[j] = *(const uint4*)(w + 8 * j * k + at);
#pragma unroll
        for (int i = 0; i < M; i++)
#pragma unroll
            for (int j = 0; j < N; j++) {
                const uint4 upper = a[2 * i], lower = a[2 * i + 1];
                mma(sums[i][j], upper.x, lower.x, upper.y, lower.y, b[j].x, b[j].y);
                mma(sums[i][j], upper.z, lower.z, upper.w, lower.w, b[j].z, b[j].w);
            }
    }
}

// Writes a lane's pair of sums, for the 8 by 8 part of y that starts at this row and column.
__device__ __forceinline__ void write(real* y, const float* pair, const float* bias, size_t row,
                                      unsigned column, unsigned n, bool gelu) {
    column += threadIdx.x % 4 * 2;
    *(__half2*)(y + (row + threadIdx.x % 32 / 4) * n + column) = __floats2half2_rn(
        activate(pair[0] + bias[column], gelu), activate(pair[1] + bias[column + 1], gelu));
}

// For many rows: a block of four warps makes 64 by 128.
extern "C" __global__ void __launch_bounds__(128) linear_wide(LINEAR_PARAMETERS) {
    const size_t row = blockIdx.y * 64, column = blockIdx.x * 128 + threadIdx.x / 32 * 32;
    float sums[4][4][4] = {};
    multiply(sums, x + row * k, w + column * k, k, k);
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) write(y, sums[i / 2][j] + i % 2 * 2, bias, row + 8 * i, column + 8 * j, n, gelu);
}

// For few rows: a block makes only 32 by 8, and each of its four warps takes a quarter of k.
extern "C" __global__ void __launch_bounds__(128) linear_deep(LINEAR_PARAMETERS) {
    __shared__ float parts[4][8][32];
    const size_t row = blockIdx.y * 32, column = blockIdx.x * 8;
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32, start = warp * (k / 4);
    float sums[2][1][4] = {}, pair[2] = {};
    multiply(sums, x + row * k + start, w + column * k + start, k, k / 4);
#pragma unroll
    for (int i = 0; i < 8; i++) parts[warp][i][lane] = sums[i / 4][0][i % 4];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 8; i++) pair[i % 2] += parts[i / 2][2 * warp + i % 2][lane];
    write(y, pair, bias, row + 8 * warp, column, n, gelu);
}

#elif defined(__STREAMEXEC_HOST__)

// gpu-math multiplies, and this finishes its result. The grid has one thread for each element.
template <bool gelu> __device__ __forceinline__ void finish(BIAS_PARAMETERS) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    real* row = y + (size_t)blockIdx.y * gridDim.x * blockDim.x;
    row[column] = activate(row[column] + bias[column], gelu);
}
extern "C" __global__ void add_bias(BIAS_PARAMETERS) { finish<false>(y, bias); }
extern "C" __global__ void add_bias_and_gelu(BIAS_PARAMETERS) { finish<true>(y, bias); }

#else

// A block of 16 by 8 threads makes 32 by 32. Each sum is kept in eight parts.
extern "C" __global__ void linear(LINEAR_PARAMETERS) {
    const size_t row = blockIdx.y * 32 + threadIdx.y * 4, column = blockIdx.x * 32 + threadIdx.x * 2;
    float parts[8][8] = {};
    for (unsigned at = 0; at < k; at += 8)
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const real *a = x + (row + i / 2) * k + at, *b = w + (column + i % 2) * k + at;
            for (int j = 0; j < 8; j++) parts[i][j] += a[j] * b[j];
        }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        float sum = bias[column + i % 2];
        for (int j = 0; j < 8; j++) sum += parts[i][j];
        y[(row + i / 2) * n + column + i % 2] = activate(sum, gelu);
    }
}

#endif
