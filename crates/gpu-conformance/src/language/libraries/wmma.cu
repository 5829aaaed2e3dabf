#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;

template <bool ByRows> struct Layouts { typedef row_major A; typedef col_major B; };
template <> struct Layouts<false> { typedef col_major A; typedef row_major B; };

// Each of two warps computes 2 * (A B + C), with A stored by rows and B by columns, or the reverse.
template <int M, int N, int K, class Operand, class Stored, class Sum, bool ByRows>
__device__ void multiply(int* out) {
    __shared__ __align__(32) unsigned char memory[2][3][2048];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    Stored *a = (Stored*)memory[warp][0], *b = (Stored*)memory[warp][1];
    Sum* c = (Sum*)memory[warp][2];
    for (int i = lane; i < M * K; i += 32) a[ByRows ? i : i % K * M + i / K] = Stored(float((i + warp) % 7 - 3));
    for (int i = lane; i < K * N; i += 32) b[ByRows ? i % N * K + i / N : i] = Stored(float(i % 5 - 2));
    for (int i = lane; i < M * N; i += 32) c[i % N * M + i / N] = Sum(float(i % 3));
    __syncwarp();

    fragment<matrix_a, M, N, K, Operand, typename Layouts<ByRows>::A> left;
    fragment<matrix_b, M, N, K, Operand, typename Layouts<ByRows>::B> right;
    fragment<accumulator, M, N, K, Sum> sum;
    load_matrix_sync(left, a, ByRows ? K : M);
    load_matrix_sync(right, b, ByRows ? K : N);
    load_matrix_sync(sum, c, M, mem_col_major);
    mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; i++) sum.x[i] = sum.x[i] + sum.x[i];
    store_matrix_sync(c, sum, N, mem_row_major);
    __syncwarp();
    for (int i = lane; i < M * N; i += 32) out[warp * M * N + i] = int(float(c[i]));
}

extern "C" {
__global__ void halves(int* out) { multiply<16, 16, 16, half, half, float, true>(out); }
__global__ void tall_halves(int* out) { multiply<32, 8, 16, half, half, half, false>(out); }
__global__ void wide_bfloats(int* out) { multiply<8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, true>(out); }
__global__ void bfloats(int* out) { multiply<16, 16, 16, __nv_bfloat16, __nv_bfloat16, float, false>(out); }
__global__ void bytes(int* out) { multiply<16, 16, 16, signed char, signed char, int, true>(out); }
__global__ void tf32(int* out) { multiply<16, 16, 8, precision::tf32, float, float, true>(out); }
__global__ void doubles(int* out) { multiply<8, 8, 4, double, double, double, false>(out); }

// Which element of a matrix each lane holds. NVIDIA does not promise it, but kernels rely on it.
__global__ void layout(int* out) {
    __shared__ __align__(32) float indices[256];
    for (int i = threadIdx.x; i < 256; i += 32) indices[i] = i;
    __syncwarp();
    fragment<accumulator, 16, 16, 16, float> held;
    load_matrix_sync(held, indices, 16, mem_row_major);
    for (int i = 0; i < 8; i++) out[8 * threadIdx.x + i] = held.x[i];
}
}
